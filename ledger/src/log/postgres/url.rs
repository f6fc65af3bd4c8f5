//! Parses a `postgres://` URL and libpq's environment variables. No error quotes a value, since any may be a secret.

use std::collections::BTreeMap;

use batonlog_core::Name;
use batonlog_core::command::Bounded;
use percent_encoding::percent_decode_str;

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
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("gssencmode", Some("PGGSSENCMODE")),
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

/// The parameters, with those of the environment that the URL leaves out, and the ledger's name.
pub(super) fn read(url: &str) -> Result<(Parameters, String), String> {
    let (mut parameters, ledger) = split(url)?;
    for (name, variable) in PARAMETERS {
        let value = variable.and_then(|variable| std::env::var(variable).ok());
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            parameters.entry(name).or_insert(value);
        }
    }
    Ok((parameters, ledger))
}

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
    let mut after_password = false;
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) =
            pair.split_once('=').ok_or("a parameter has no `=`. Write `&` in a value as %26")?;
        let (name, _) = PARAMETERS
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| unknown(name, after_password))?;
        after_password = *name == "password";
        given.push((name, value));
    }
    let given = given.into_iter().filter(|(_, value)| !value.is_empty());
    let parameters = given.map(|(name, value)| Ok((name, decode(value)?))).collect::<Result<_, String>>()?;
    let ledger = decode(ledger)?;
    Name::from(&*ledger)
        .check("name")
        .map_err(|_| "a ledger's name has 1 to 256 bytes, and no control characters")?;
    Ok((parameters, ledger))
}

fn unknown(name: &str, after_password: bool) -> String {
    // The unknown name may be the rest of the password, so it is not quoted.
    if after_password {
        return "the parameter after `password` is unknown. Write `&` in a password as %26".into();
    }
    let names: Vec<_> = PARAMETERS.iter().map(|(name, _)| *name).collect();
    format!("the parameter `{}` is not one of {}", name.escape_debug(), names.join(", "))
}

fn decode(text: &str) -> Result<String, String> {
    percent_decode_str(text).decode_utf8().map(Into::into).map_err(|_| "a %-escape is not UTF-8".into())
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
}
