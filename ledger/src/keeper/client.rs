//! A host that another keeps the folder for. Each of its threads talks on a connection of its own.

use std::io::{self, BufReader, ErrorKind, Write};
use std::sync::Mutex;
use std::time::Duration;

use batonlog_core::Host;

use super::socket::{self, UnixStream};
use super::wire::{self, REQUEST_BYTES_MAX, RESPONSE_BYTES_MAX};
use crate::folder::layout::Layout;
use crate::keeper::courier::Route;
use crate::keeper::request::{Request, Response, Trouble};
use crate::threads::lock;
use crate::{Error, Result};

type Connection = BufReader<UnixStream>;

pub(super) struct Client {
    layout: Layout,
    timeout: Duration,
    /// Names the keeper that this client was made for. A later one must be checked before it is used.
    keeper: u128,
    idle: Mutex<Vec<Connection>>,
}

impl Client {
    pub fn connect(layout: &Layout, host: &Host, timeout: Duration) -> Result<Self, Trouble> {
        let (connection, keeper) = dial(layout, host, timeout)?;
        Ok(Self { layout: layout.clone(), timeout, keeper, idle: Mutex::new(vec![connection]) })
    }
}

fn dial(layout: &Layout, host: &Host, timeout: Duration) -> Result<(Connection, u128), Trouble> {
    let unsent = |error| unsent(&error, layout, timeout);
    let mut stream = socket::connect(layout.folder()).map_err(unsent)?;
    stream.set_read_timeout(Some(timeout)).and(stream.set_write_timeout(Some(timeout))).map_err(unsent)?;
    wire::greet(&mut stream).map_err(unsent)?;
    let mut connection = BufReader::new(stream);
    let version = wire::hear_greeting(&mut connection).map_err(unsent)?;
    if version != wire::VERSION {
        let (keeper, ours) = (keeper(layout), wire::VERSION);
        let why =
            format!("{keeper} speaks version {version} of the hosts' protocol, and this host speaks {ours}");
        return Err(Error::Incompatible(why).into());
    }
    let host = wire::frame(host, REQUEST_BYTES_MAX).ok_or(Trouble::TooLarge)?;
    connection.get_mut().write_all(&host).map_err(unsent)?;
    let keeper = wire::receive(&mut connection, RESPONSE_BYTES_MAX).map_err(unsent)?;
    Ok((connection, keeper))
}

impl Route for Client {
    fn call(&self, caller: &Host, request: &Request) -> Result<Response, Trouble> {
        let frame = wire::frame(request, REQUEST_BYTES_MAX).ok_or(Trouble::TooLarge)?;
        let idle = lock(&self.idle).pop();
        let mut connection = match idle {
            Some(connection) => connection,
            None => match dial(&self.layout, caller, self.timeout)? {
                (connection, keeper) if keeper == self.keeper => connection,
                _ => return Err(Trouble::Gone),
            },
        };
        // The keeper acts only on a whole frame, so a failed write leaves no doubt.
        connection.get_mut().write_all(&frame).map_err(|error| unsent(&error, &self.layout, self.timeout))?;
        match wire::receive(&mut connection, RESPONSE_BYTES_MAX) {
            Ok(served) => {
                lock(&self.idle).push(connection);
                served
            }
            Err(error) if timed_out(&error) => Err(Trouble::Silent(silence(&self.layout, self.timeout))),
            Err(_) => Err(Trouble::Lost("the keeper ended before it replied".into())),
        }
    }
}

fn timed_out(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

fn unsent(error: &io::Error, layout: &Layout, timeout: Duration) -> Trouble {
    use ErrorKind::{
        BrokenPipe, ConnectionAborted, ConnectionRefused, ConnectionReset, NotConnected, NotFound,
        UnexpectedEof,
    };
    match error.kind() {
        _ if timed_out(error) => Error::Timeout(silence(layout, timeout)).into(),
        NotFound | ConnectionRefused | ConnectionReset | ConnectionAborted | NotConnected | BrokenPipe
        | UnexpectedEof => Trouble::Gone,
        _ => Error::Storage(format!("cannot reach {}: {error}", keeper(layout))).into(),
    }
}

fn keeper(layout: &Layout) -> String {
    let pid = std::fs::read_to_string(layout.keeper_pid()).ok().and_then(|pid| pid.parse::<u32>().ok());
    let process = pid.map(|pid| format!(", process {pid},")).unwrap_or_default();
    format!("the keeper of {}{process}", layout.folder().display())
}

pub(super) fn silence(layout: &Layout, timeout: Duration) -> String {
    format!("{} has not answered in {timeout:?}", keeper(layout))
}
