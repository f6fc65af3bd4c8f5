//! Where `psql` connects, so does a ledger.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use batonlog::{Error, History, Ledger};

use crate::support::process::batonlog;

#[test]
fn a_server_that_hangs_or_is_of_the_wrong_kind_is_passed_over() {
    let (database, silent) = (database!(), TcpListener::bind("127.0.0.1:0").unwrap());
    let place = |parameters: &str| database.place("a").replace('?', &format!("?{parameters}&"));
    let second = place("connect_timeout=2").replace('@', &format!("@{},", silent.local_addr().unwrap()));
    Ledger::open(&second).unwrap();
    History::open(&second).unwrap();

    for target in ["any", "read-write", "primary", "prefer-standby"] {
        Ledger::open(place(&format!("gssencmode=disable&target_session_attrs={target}"))).unwrap();
    }
    for (target, reason) in [("standby", "is not a standby"), ("read-only", "is not read-only")] {
        let refused = History::open(place(&format!("target_session_attrs={target}"))).err().unwrap();
        assert!(refused.to_string().contains(reason), "{refused}");
    }
}

#[test]
fn the_password_file_is_read_as_libpq_reads_it() {
    let (database, home) = (database!(), tempfile::tempdir().unwrap());
    let (port, files) = (database.port, database.files.display());
    let me = String::from_utf8(std::process::Command::new("id").arg("-un").output().unwrap().stdout).unwrap();
    let me = me.trim();
    let role = if me == "postgres" { "ALTER" } else { "CREATE" };
    database.run(&format!(r#"{role} ROLE "{me}" SUPERUSER LOGIN PASSWORD 's3cret'"#));
    // A database of this name asks everyone for a password.
    database.run("CREATE DATABASE guarded TEMPLATE template0");
    let gone = home.path().display().to_string().replace('/', "%2F");
    let socket = format!("/guarded?host={files}&port={port}");
    for (url, host) in [
        (format!("127.0.0.1:{port}/guarded"), "127.0.0.1".into()),
        (format!("{gone}:{port},127.0.0.1:{port}/guarded"), "127.0.0.1".into()),
        (socket.clone(), files.to_string()),
        (socket, "localhost".into()),
    ] {
        let (file, entry) = (home.path().join(".pgpass"), format!("{host}:{port}:guarded:{me}:s3cret\n"));
        let connects = |entry: &str| {
            std::fs::write(&file, [b"# caf\xe9\n", entry.as_bytes()].concat()).unwrap();
            std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
            let mut host = batonlog();
            host.env_clear().env("HOME", home.path()).args([
                "host",
                "--ledger",
                &format!("postgres://{url}#a"),
            ]);
            host.output().unwrap().status.success()
        };
        assert_eq!([connects(&entry), connects("")], [true, false], "{url} with {entry}");
    }
}

#[test]
fn tls_can_come_first() {
    let database = database!();
    let place = database.place("a").replace("sslmode=disable", "sslmode=require&sslnegotiation=direct");
    if database.number("SELECT current_setting('server_version_num')::bigint") >= 170_000 {
        return drop(Ledger::open(place).unwrap());
    }
    // An older server does not take it, so this looks at what one would be sent.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let place =
        place.replace(&format!("127.0.0.1:{}", database.port), &listener.local_addr().unwrap().to_string());
    std::thread::scope(|scope| {
        scope.spawn(|| Ledger::open(place).unwrap_err());
        let mut hello = [0; 4096];
        let length = std::io::Read::read(&mut listener.accept().unwrap().0, &mut hello).unwrap();
        assert_eq!(hello[0], 0x16, "not a handshake");
        assert!(hello[..length].windows(10).any(|bytes| bytes == b"postgresql"));
    });
}

#[test]
fn a_database_that_is_not_utf_8_is_refused_at_first_use() {
    let database = database!();
    database.run("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    let place = database.place("a").replace(&format!("/{}?", database.name), "/latin?");
    let refused = Ledger::open(&place);
    assert!(matches!(&refused, Err(Error::NotALedger(why)) if why.contains("LATIN1")), "{refused:?}");
    assert!(matches!(History::open(&place), Err(Error::NotFound(_))));
}
