//! Stands between a host and the tests' server, and cuts the connection at a chosen commit.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The commit that holds this text is the one.
pub const MARK: &str = "cut-the-line-here";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cut {
    /// The server never gets the statement.
    Before,
    /// The server gets it, and both sides are cut at once.
    InFlight,
    /// The server answers, and the host never hears.
    After,
    /// The statement is lost, and only the host's side is cut.
    HalfOpen,
    /// The server answers, the host never hears, and neither side is cut.
    Silence,
}

/// Gives the port that it listens on. It cuts once.
pub fn start(server: u16, cut: Cut) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, armed) = (listener.local_addr().unwrap().port(), Arc::new(AtomicBool::new(true)));
    std::thread::spawn(move || {
        for host in listener.incoming() {
            let (host, armed) = (host.unwrap(), armed.clone());
            let server = TcpStream::connect(("127.0.0.1", server)).unwrap();
            std::thread::spawn(move || relay(&host, &server, cut, &armed));
        }
    });
    port
}

fn relay(host: &TcpStream, server: &TcpStream, cut: Cut, armed: &AtomicBool) {
    let marked = AtomicBool::new(false);
    let close = |sides: &[&TcpStream]| sides.iter().for_each(|side| drop(side.shutdown(Shutdown::Both)));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            pass(server, host, |_| !marked.load(Ordering::SeqCst));
            if cut != Cut::Silence || !marked.load(Ordering::SeqCst) {
                close(&[host, server]);
            }
        });
        pass(host, server, |bytes| {
            let is_it = bytes.windows(MARK.len()).any(|window| window == MARK.as_bytes());
            if !(is_it && armed.swap(false, Ordering::SeqCst)) {
                return true;
            }
            marked.store(true, Ordering::SeqCst);
            if cut == Cut::InFlight {
                (&*server).write_all(bytes).unwrap();
            }
            matches!(cut, Cut::After | Cut::Silence)
        });
        let half_open = marked.load(Ordering::SeqCst) && cut == Cut::HalfOpen;
        close(&[host, server][..if half_open { 1 } else { 2 }]);
    });
}

/// Copies until a side closes, or `admit` holds something back.
fn pass(mut from: &TcpStream, mut to: &TcpStream, mut admit: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; 1 << 16];
    let _ = to.set_nodelay(true);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if !admit(&buffer[..length]) || to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
}
