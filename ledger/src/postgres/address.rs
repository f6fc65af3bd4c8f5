//! What a `postgres://` URL and libpq's variables say: which server, how to reach it, and which ledger.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use batonlog_core::Name;
use batonlog_core::command::Bounded;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::explain;
use super::{passfile, tls};
use crate::{Error, Place, Result};

/// The parameters that a URL may have, each with the variable that stands in for it.
const PARAMETERS: &[(&str, Option<&str>)] = &[
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("port", Some("PGPORT")),
    ("dbname", Some("PGDATABASE")),
    ("user", Some("PGUSER")),
    ("password", Some("PGPASSWORD")),
    ("passfile", Some("PGPASSFILE")),
    ("options", Some("PGOPTIONS")),
    ("application_name", Some("PGAPPNAME")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("keepalives", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("keepalives_count", None),
    ("tcp_user_timeout", None),
];

pub(super) type Parameters = BTreeMap<&'static str, String>;

/// It prints without any password.
pub(crate) struct Address {
    place: Place,
    pub(super) ledger: String,
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    pub fn new(url: &str) -> Result<Self> {
        let place = Place::from(url);
        let read = || {
            let (mut parameters, ledger) = split(url)?;
            for (name, variable) in PARAMETERS {
                let value = variable.and_then(|variable| std::env::var(variable).ok());
                if let Some(value) = value.filter(|value| !value.is_empty()) {
                    parameters.entry(name).or_insert(value);
                }
            }
            complete(&mut parameters);
            let (mode, tls) = tls::connector(&mut parameters)?;
            let mut config = configure(parameters)?;
            config.ssl_mode(mode);
            Ok(Self { place: place.clone(), ledger, config, tls })
        };
        read().map_err(|reason: String| Error::NotALedger(format!("cannot use {place}: {reason}")))
    }

    /// The user's own bound on connecting, which as in libpq is for each server in turn.
    pub(super) fn connect_timeout(&self) -> Option<Duration> {
        self.config.get_connect_timeout().map(|each| each.saturating_mul(self.servers()))
    }

    pub(super) fn servers(&self) -> u32 {
        self.config.get_hosts().len().max(1) as u32
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.fmt(f)
    }
}

/// The parameters and the ledger's name. No error quotes the URL, since any part may be a stray piece of a password.
fn split(url: &str) -> Result<(Parameters, String), String> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (login, rest) = match rest[..rest.find('/').unwrap_or(rest.len())].rfind('@') {
        Some(at) => (&rest[..at], &rest[at + 1..]),
        None => ("", rest),
    };
    let (rest, ledger) = rest.rsplit_once('#').ok_or("it must end in `#NAME`, the name of the ledger")?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    if database.contains('@') || ledger.contains('@') {
        return Err("write `/` in a password as %2F, and `@` in a name as %40".into());
    }
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers
        .split(',')
        .map(|server| server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, "")))
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let mut given = vec![
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", database),
    ];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let known = pair.split_once('=').and_then(|(name, value)| {
            PARAMETERS.iter().find(|(known, _)| *known == name).map(|(name, _)| (*name, value))
        });
        given.push(known.ok_or_else(|| {
            let names: Vec<_> = PARAMETERS.iter().map(|(name, _)| *name).collect();
            format!("it has a parameter that is not one of {}", names.join(", "))
        })?);
    }
    let given = given.into_iter().filter(|(_, value)| !value.is_empty());
    let parameters = given.map(|(name, value)| Ok((name, decode(value)?))).collect::<Result<_, String>>()?;
    let ledger = decode(ledger)?;
    Name::from(&*ledger)
        .check("name")
        .map_err(|_| "a ledger's name has 1 to 256 bytes, and no control characters")?;
    Ok((parameters, ledger))
}

fn decode(text: &str) -> Result<String, String> {
    percent_decode_str(text).decode_utf8().map(Into::into).map_err(|_| "a %-escape is not UTF-8".into())
}

/// Fills in libpq's defaults, and keepalives that notice a vanished server in about 25 s.
fn complete(parameters: &mut Parameters) {
    let sockets =
        ["/var/run/postgresql", "/tmp"].into_iter().find(|path| cfg!(unix) && Path::new(path).is_dir());
    let host = parameters.get("hostaddr").map(String::as_str).or(sockets).unwrap_or("localhost").to_owned();
    let user = ["USER", "USERNAME"].into_iter().find_map(|variable| std::env::var(variable).ok());
    let defaults = [
        ("host", &*host),
        ("application_name", "batonlog"),
        ("keepalives_idle", "10"),
        ("keepalives_interval", "5"),
        ("keepalives_count", "3"),
    ];
    for (name, value) in defaults.into_iter().chain(user.as_deref().map(|user| ("user", user))) {
        parameters.entry(name).or_insert_with(|| value.into());
    }
    let file = parameters.remove("passfile").map(PathBuf::from).or_else(passfile::usual);
    if !parameters.contains_key("password") {
        let password = file.and_then(|file| passfile::look_up(&file, parameters));
        parameters.extend(password.map(|password| ("password", password)));
    }
}

fn configure(parameters: Parameters) -> Result<Config, String> {
    let pairs = parameters.iter().map(|(&name, value)| {
        let name = if name == "keepalives_count" { "keepalives_retries" } else { name };
        format!("{name}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"))
    });
    pairs.collect::<String>().parse().map_err(|error| explain(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(url: &str) -> Result<String, String> {
        let (parameters, ledger) = split(url)?;
        Ok(parameters.iter().map(|(name, value)| format!("{name}={value} ")).collect::<String>() + &ledger)
    }

    #[test]
    fn a_url_is_split_as_libpq_splits_it() {
        for (url, expected) in [
            ("postgres://app@db/work#a", "dbname=work host=db user=app a"),
            ("postgres://#a%20%23b", "a #b"),
            (
                "postgres://app:p%2F@s#s?@db:6/work#a",
                "dbname=work host=db password=p/@s#s? port=6 user=app a",
            ),
            ("postgresql://[::1],two:6?sslmode=require#a", "host=::1,two port=,6 sslmode=require a"),
            ("postgres:///work?host=/run/pg&user=me@x#a", "dbname=work host=/run/pg user=me@x a"),
        ] {
            assert_eq!(parts(url).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for (url, reason) in [
            ("postgres://app:s3cret@db/work", "#NAME"),
            ("postgres://app:s3#cret@db/work", "#NAME"),
            ("postgres://app:s3cret@db/work#", "1 to 256 bytes"),
            ("postgres://app:1/s3cret@db/work#a", "%2F"),
            ("postgres://db/work?password=x&s3cret=y#a", "not one of"),
            ("postgres://app:s3cret@db:port/work?sslmode=disable#a", "`port`"),
            ("postgres://app:s3cret@db/work?sslmode=maybe#a", "sslmode"),
        ] {
            let message = Address::new(url).err().unwrap().to_string();
            assert!(message.contains(reason) && !message.contains("cret"), "{message}");
        }
    }
}
