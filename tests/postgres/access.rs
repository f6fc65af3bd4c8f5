//! Roles, passwords and TLS.

use std::os::unix::fs::PermissionsExt;

use batonlog::command::Start;
use batonlog::{Error, History, Ledger};
use serde_json::{Value, json};

use crate::postgres::eventually;
use crate::support::process::{HostProcess, batonlog};

#[test]
fn read_only_commands_work_with_a_read_only_role() {
    let database = database!();
    assert!(matches!(History::open(database.place("a")), Err(Error::NotFound(_))));
    assert!(matches!(Ledger::options().create(false).open(database.place("a")), Err(Error::NotFound(_))));
    assert_eq!(database.number("SELECT count(*) FROM pg_namespace WHERE nspname = 'batonlog'"), 0);

    let [_alive, mut dead] = ["P", "Q"].map(|task| {
        let mut host = HostProcess::start(database.place("a"), task);
        host.ok(json!({"op": "start", "task": task}));
        host
    });
    dead.kill();
    eventually(|| database.connections("true") == 1);
    database.run(
        "CREATE ROLE viewer LOGIN;
        ALTER ROLE viewer SET default_transaction_read_only = on;
        GRANT USAGE ON SCHEMA batonlog TO viewer;
        GRANT SELECT ON ALL TABLES IN SCHEMA batonlog TO viewer",
    );
    let place = database.place("a").replace("postgres@", "viewer@");
    let run = |line: &str| {
        let output = batonlog().args(["--json", "--ledger", &place]).args(line.split(' ')).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    for line in
        ["log", "tree", "tasks", "handoffs", "profiles", "why P", "replay", "diff 1 2", "verify", "export"]
    {
        run(line);
    }
    let status = |line| run(line).parse::<Value>().unwrap()["status"].clone();
    assert_eq!([status("show P"), status("show Q")], ["active", "interrupted"]);
    assert_eq!(database.number("SELECT count(*) FROM batonlog.commits"), 2);
}

#[test]
fn a_host_needs_only_the_documented_rights() {
    let database = database!();
    Ledger::open(database.place("first")).unwrap();
    database.run(
        "CREATE ROLE worker LOGIN;
        GRANT USAGE ON SCHEMA batonlog TO worker;
        GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA batonlog TO worker;
        GRANT DELETE ON batonlog.checkpoint_files TO worker",
    );
    let host = Ledger::open(database.place("a").replace("postgres@", "worker@")).unwrap();
    host.send(Start::new()).unwrap();
    host.mend().unwrap();
    host.close().unwrap();
}

#[test]
fn a_newer_format_or_layout_is_refused() {
    let database = database!();
    Ledger::open(database.place("a")).unwrap();
    for (newer, named) in [
        ("UPDATE batonlog.ledgers SET format = 99", "format 99"),
        ("CREATE OR REPLACE VIEW batonlog.layout AS SELECT 99 AS version", "layout"),
    ] {
        database.run(newer);
        let refused = Ledger::open(database.place("a"));
        assert!(matches!(&refused, Err(Error::Incompatible(why)) if why.contains(named)), "{refused:?}");
    }
}

#[test]
fn tls_and_passwords_work_as_in_libpq() {
    let (database, home) = (database!(), tempfile::tempdir().unwrap());
    database
        .run("CREATE ROLE secure SUPERUSER LOGIN PASSWORD 's3cret:/'; CREATE ROLE holder SUPERUSER LOGIN");
    let (port, name, files) = (database.port, &database.name, database.files.display());
    let passfile = home.path().join("passwords");
    std::fs::write(&passfile, format!("*:*:*:other:no\n127.0.0.1:{port}:*:secure:s3cret\\:/\r\n")).unwrap();
    std::fs::set_permissions(&passfile, PermissionsExt::from_mode(0o600)).unwrap();

    let password = "PGPASSWORD=s3cret:/";
    let (root, stranger) =
        (format!("sslrootcert={files}/server.crt"), format!("sslrootcert={files}/holder.crt"));
    let (by_number, by_name) = (format!("127.0.0.1:{port}/{name}"), format!("localhost:{port}/{name}"));
    let by_name = format!("{by_name}?hostaddr=127.0.0.1");
    for (url, variables, failure) in [
        (format!("secure:s3cret%3A%2F@{by_number}"), "", ""),
        (format!("secure@{by_number}?sslmode=require&channel_binding=require"), password, ""),
        (format!("secure@{by_number}"), &format!("PGPASSFILE={}", passfile.display()), ""),
        (
            String::new(),
            &format!("PGHOST=127.0.0.1 PGPORT={port} PGDATABASE={name} PGUSER=secure {password}"),
            "",
        ),
        (format!("secure@{by_number}?sslmode=verify-ca&{root}"), password, ""),
        (format!("secure@{by_name}&sslmode=verify-full&{root}"), password, ""),
        (
            format!("secure@{by_name}&sslrootcert=system"),
            &format!("{password} SSL_CERT_FILE={files}/server.crt"),
            "",
        ),
        (format!("holder@{by_number}?sslcert={files}/holder.crt&sslkey={files}/holder.key"), "", ""),
        (format!("postgres@/{name}?host={files}&port={port}&sslmode=require"), "", ""),
        (format!("secure@{by_number}?sslmode=require&sslrootcert={files}/absent"), password, ""),
        (
            format!("secure@{by_number}?sslmode=require&sslcert={files}/absent&sslkey={files}/absent"),
            password,
            "",
        ),
        (
            format!("secure@{by_number}?sslmode=verify-ca&sslrootcert={files}/absent"),
            password,
            "needs sslrootcert",
        ),
        (format!("secure@{by_number}?sslpassword=s3cret"), password, "`sslpassword`"),
        (format!("secure:s3cret-not@{by_number}"), password, "password authentication failed"),
        (format!("secure@{by_number}"), "", "password missing"),
        (format!("secure@{by_number}"), &format!("{password} PGSSLMODE=disable"), "pg_hba.conf rejects"),
        (format!("secure@{by_number}?sslmode=verify-full&{root}"), password, "not valid for name"),
        (format!("secure@{by_number}?sslmode=verify-ca&{stranger}"), password, "invalid peer certificate"),
        (format!("secure@{by_number}?sslmode=require&{stranger}"), password, "invalid peer certificate"),
        (format!("secure@{by_name}&sslrootcert=system"), password, "invalid peer certificate"),
        (format!("secure@{by_number}?sslmode=verify-full"), password, "needs sslrootcert"),
    ] {
        let mut host = batonlog();
        host.env_clear()
            .env("HOME", home.path())
            .envs(variables.split(' ').filter_map(|pair| pair.split_once('=')));
        let output = host.args(["host", "--ledger", &format!("postgres://{url}#a")]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.success(), failure.is_empty(), "{url}: {said}");
        assert!(said.contains(failure) && !said.contains("s3cret"), "{url}: {said}");
    }
}
