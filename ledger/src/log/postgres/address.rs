//! A parsed `postgres://` URL: which servers to try, how to connect to each, and which ledger to open.

use std::fmt;
use std::path::{Path, PathBuf};

use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::sql_error::explain;
use super::url::{self, Parameters};
use super::{passfile, tls};
use crate::{Error, Place, Result};

/// Where a ledger is. An address prints without any password or parameter.
pub(crate) struct Address {
    place: Place,
    pub(super) ledger: String,
    /// The servers to try, in order. There is at least one.
    pub(super) servers: Vec<ServerConfig>,
    /// The kinds of server to accept. Every server is tried for the first kind, and then for the next.
    pub(super) targets: &'static [Target],
    pub(super) tls: MakeRustlsConnect,
}

pub(super) struct ServerConfig {
    pub config: Config,
    /// The host name to look up. `None` for a Unix socket, or if `hostaddr` was given.
    pub name: Option<String>,
}

/// A kind of server that `target_session_attrs` asks for: a condition in SQL, and what to say of a server that fails
/// it. `None` accepts any server.
pub(super) type Target = Option<(&'static str, &'static str)>;

pub(super) const READ_WRITE: Target =
    Some(("current_setting('transaction_read_only') = 'off'", "takes no writes"));
const READ_ONLY: Target = Some(("current_setting('transaction_read_only') = 'on'", "is not read-only"));
const PRIMARY: Target = Some(("NOT pg_is_in_recovery()", "is a standby"));
const STANDBY: Target = Some(("pg_is_in_recovery()", "is not a standby"));

impl Address {
    pub fn new(url: &str) -> Result<Self> {
        let place = Place::from(url);
        let read = || {
            let (mut parameters, ledger) = url::read(url)?;
            complete(&mut parameters);
            let targets = targets(parameters.remove("target_session_attrs").as_deref())?;
            let (mode, tls) = tls::connector(&mut parameters)?;
            let servers = servers(parameters, mode)?;
            Ok(Self { place: place.clone(), ledger, servers, targets, tls })
        };
        read().map_err(|reason: String| Error::NotALedger(format!("cannot use {place}: {reason}")))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.fmt(f)
    }
}

fn usual_host() -> &'static str {
    let mut sockets = ["/var/run/postgresql", "/tmp"].into_iter();
    sockets.find(|path| cfg!(unix) && Path::new(path).is_dir()).unwrap_or("localhost")
}

/// Fills in libpq's defaults, and keepalives that notice a vanished server in about 25 s.
fn complete(parameters: &mut Parameters) {
    let host = parameters.get("hostaddr").map_or(usual_host(), String::as_str).to_owned();
    let defaults = [
        ("host", &*host),
        ("application_name", "batonlog"),
        ("keepalives_idle", "10"),
        ("keepalives_interval", "5"),
        ("keepalives_count", "3"),
    ];
    for (name, value) in defaults {
        parameters.entry(name).or_insert_with(|| value.into());
    }
    if !parameters.contains_key("user") {
        // A container's user may have no account.
        let user = whoami::username().ok().or_else(|| std::env::var("USER").ok());
        parameters.extend(user.map(|user| ("user", user)));
    }
}

fn targets(given: Option<&str>) -> Result<&'static [Target], &'static str> {
    match given.unwrap_or("any") {
        "any" => Ok(&[None]),
        "read-write" => Ok(&[READ_WRITE]),
        "read-only" => Ok(&[READ_ONLY]),
        "primary" => Ok(&[PRIMARY]),
        "standby" => Ok(&[STANDBY]),
        "prefer-standby" => Ok(&[STANDBY, None]),
        _ => Err("target_session_attrs is any, read-write, read-only, primary, standby or prefer-standby"),
    }
}

fn servers(mut parameters: Parameters, mode: SslMode) -> Result<Vec<ServerConfig>, String> {
    let file = parameters.remove("passfile").map(PathBuf::from).or_else(passfile::usual);
    let lists = ["host", "hostaddr", "port"].map(|name| parameters.remove(name).unwrap_or_default());
    let [hosts, numbers, ports] = lists.each_ref().map(|list| list.split(',').collect::<Vec<_>>());
    if ![1, hosts.len()].contains(&ports.len()) || (numbers != [""] && numbers.len() != hosts.len()) {
        return Err("`port` has one value or one for each host, and `hostaddr` has one for each".into());
    }
    let server = |at: usize| {
        let nth = |list: &[&str]| {
            list.get(at).or(list.first()).filter(|one| !one.is_empty()).map(|&one| one.into())
        };
        let (number, port): (Option<String>, _) = (nth(&numbers), nth(&ports).unwrap_or("5432".into()));
        let host = nth(&hosts).or(number.clone()).unwrap_or(usual_host().into());
        let mut own = parameters.clone();
        own.extend([("host", host.clone()), ("port", port.clone())]);
        own.extend(number.clone().map(|number| ("hostaddr", number)));
        let mut config = configure(own)?;

        let user = config.get_user().unwrap_or_default();
        let entry = [&host, &port, config.get_dbname().unwrap_or(user), user];
        let file = file.as_ref().filter(|_| config.get_password().is_none());
        if let Some(password) = file.and_then(|file| passfile::look_up(file, entry)) {
            config.password(password);
        }
        let socket = host.starts_with('/') && number.is_none();
        config.ssl_mode(if socket { SslMode::Disable } else { mode });
        Ok(ServerConfig { config, name: (!socket && number.is_none()).then_some(host) })
    };
    (0..hosts.len()).map(server).collect()
}

fn configure(parameters: Parameters) -> Result<Config, String> {
    let pairs = parameters.iter().map(|(&name, value)| {
        let name = if name == "keepalives_count" { "keepalives_retries" } else { name };
        format!("{name}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"))
    });
    pairs.collect::<String>().parse().map_err(explain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_url_is_refused_without_a_password_or_a_value() {
        for (url, reason) in [
            ("postgres://app:s3cret@db/work", "#NAME"),
            ("postgres://app:s3#cret@db/work", "#NAME"),
            ("postgres://app:s3cret@db/work#", "1 to 256 bytes"),
            ("postgres://app:1/s3cret@db/work#a", "%2F"),
            ("postgres://db/work?password=x&s3cret=y#a", "after `password`"),
            ("postgres://db/work?password=x&s3cret#a", "%26"),
            ("postgres://db/work?sslpassword=s3cret#a", "`sslpassword` is not one of"),
            ("postgres://db/work?user=me@x&token=s3cret#a", "`token` is not one of"),
            ("postgres://db/work?sslmode=verify-ca&sslrootcert=/s3cret#a", "sslrootcert"),
            ("postgres://db/work?target_session_attrs=s3cret#a", "target_session_attrs"),
            ("postgres://db/work?connect_timeout=s3cret#a", "`connect_timeout`"),
            ("postgres://db/work?sslnegotiation=direct#a", "needs sslmode=require"),
            ("postgres://db/work?gssencmode=require#a", "GSSAPI"),
            ("postgres://one,two/work?port=1,2,3#a", "one for each host"),
            ("postgres://app:s3cret@db:port/work?sslmode=disable#a", "`port`"),
            ("postgres://app:s3cret@db/work?sslmode=maybe#a", "sslmode"),
        ] {
            let message = Address::new(url).err().unwrap().to_string();
            assert!(message.contains(reason) && !message.contains("cret"), "{message}");
        }
    }
}
