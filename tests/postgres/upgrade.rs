//! A database that an earlier release wrote, and may still be using.

use batonlog::command::Start;
use batonlog::{Cause, Error, FORMAT, History, Ledger, copy};
use postgres::Client;
use postgres::error::SqlState;

use crate::postgres::eventually;
use crate::postgres::server::Database;
use crate::support::process::batonlog;

const DUMP: &str = include_str!("../fixtures/format-1.sql");
const HEADS: [(&str, &str); 2] = [
    ("closed", "63a46b17f2e25176eb323a592dd4469f5df6382f533b89f9a7ef80747c1d5451"),
    ("killed", "fc3d614530b163286e14984c503a66f8690c0e055113cae4e79b293a1bfd19b3"),
];
const FORMAT_2_HEADS: [(&str, &str); 2] = [
    ("closed", "003b719914ead7d591b9b3b7423c93d55cf747b056985e551b7dc67a62f5878f"),
    ("killed", "27fd195f53357a394cb4a49ea4cd797eeb985ac3d4233d66e88785b4e28671e1"),
];
/// Takes the lock that the host of `killed` held while it lived.
const REVIVE: &str = "SELECT pg_advisory_lock(967509293027343820)";

/// The older release's two ways to commit, each of which repeats the last commit of ledger `$1`.
const OLD_INSERT: &str = "INSERT INTO batonlog.commits
    SELECT ledger, position + 1, time, host, hash, record, events FROM batonlog.commits
    WHERE ledger = $1 ORDER BY position DESC LIMIT 1";
const OLD_ADVANCE: &str = "SELECT batonlog.advance($1, pg_backend_pid(), position, hash, '{}', 1000, false,
        ARRAY[time], ARRAY[host], ARRAY[record], ARRAY[events])
    FROM (SELECT * FROM batonlog.commits WHERE ledger = $1 ORDER BY position DESC LIMIT 1) AS last";

fn restored(database: Database) -> Database {
    database.run(DUMP);
    database
}

fn formats(database: &Database) -> Vec<u32> {
    let formats = database.texts("SELECT format::text FROM batonlog.ledgers ORDER BY id");
    formats.iter().map(|format| format.parse().unwrap()).collect()
}

fn schema(database: &Database) -> Vec<String> {
    database.texts(
        r"SELECT concat_ws(' ', relname, attname, atttypid::regtype, attnotnull, attstorage)
            FROM pg_class JOIN pg_attribute ON attrelid = oid WHERE relnamespace = 'batonlog'::regnamespace
        UNION SELECT regexp_replace(pg_get_functiondef(oid), '\s+', ' ', 'g')
            FROM pg_proc WHERE pronamespace = 'batonlog'::regnamespace
        UNION SELECT pg_get_triggerdef(oid) FROM pg_trigger ORDER BY 1",
    )
}

/// A new database differs only in lacking format 1's checkpoint tables, and the code that empties them.
fn expect_the_schema_of(fresh: &Database, upgraded: &Database) {
    upgraded.run(
        "DROP TABLE batonlog.checkpoints, batonlog.finished, batonlog.fingerprints;
        CREATE OR REPLACE FUNCTION batonlog.forget() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN DELETE FROM batonlog.commits WHERE ledger = OLD.id; RETURN NULL; END $$",
    );
    assert_eq!(schema(upgraded), schema(fresh));
}

#[track_caller]
fn expect_incompatible(opened: batonlog::Result<Ledger>, reason: &str) {
    assert!(matches!(&opened, Err(Error::Incompatible(why)) if why.contains(reason)), "{opened:?}");
}

fn expect_old_head(place: &str, head: &str) {
    let output = batonlog().args(["verify", "--head", head, "--ledger", place]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn it_is_read_as_it_is_and_upgraded_by_its_first_host() {
    let (database, fresh) = (restored(database!()), database!());
    let before = schema(&database);
    for (ledger, head) in HEADS {
        expect_old_head(&database.place(ledger), head);
    }
    let snapshot = History::open(database.place("closed")).unwrap().snapshot().unwrap();
    assert_eq!(snapshot.task("C").unwrap().result.as_deref(), Some("42"));
    assert!(matches!(copy(database.place("closed"), database.place("killed")), Err(Error::NotEmpty(_))));
    assert_eq!((schema(&database), formats(&database)), (before, vec![1, 1]));

    let [closed, killed] = HEADS.map(|(ledger, head)| {
        let host = Ledger::open(database.place(ledger)).unwrap();
        host.send(Start::new()).unwrap();
        expect_old_head(&database.place(ledger), head);
        host
    });
    assert!(closed.send(Start::new().task("P").title("Ship 🦀").key("once")).unwrap().replayed);
    assert_eq!(killed.task("K").unwrap().cause, Some(Cause::HostDied));
    assert_eq!(formats(&database), [FORMAT; 2]);

    copy(database.place("closed"), fresh.place("a")).unwrap();
    expect_old_head(&fresh.place("a"), HEADS[0].1);

    expect_the_schema_of(&fresh, &database);
}

#[test]
fn a_ledger_that_the_older_release_added_to_a_new_database_is_upgraded() {
    let database = database!();
    Ledger::open(database.place("new")).unwrap();
    database.run("INSERT INTO batonlog.ledgers (name, format) VALUES ('old', 1)");
    Ledger::open(database.place("old")).unwrap().send(Start::new()).unwrap();
    assert_eq!(formats(&database), [FORMAT; 2]);
}

#[test]
fn the_older_release_loses_only_the_ledger_that_is_upgraded() {
    let database = restored(database!());
    database.run(
        "INSERT INTO batonlog.checkpoints (ledger, fold, position, hash, live) VALUES (1, 0, 1, '', ''), (2, 0, 1, '', '');
        INSERT INTO batonlog.finished SELECT series, '', 1, '' FROM batonlog.checkpoints;
        INSERT INTO batonlog.fingerprints SELECT series, 1, '' FROM batonlog.checkpoints",
    );
    let mut old = database.client();
    old.batch_execute(REVIVE).unwrap();
    let statements = [OLD_INSERT, OLD_ADVANCE].map(|sql| old.prepare(sql).unwrap());
    Ledger::open(database.place("closed")).unwrap();

    for statement in &statements {
        let refused = old.execute(statement, &[&1]).unwrap_err();
        assert!(
            refused.as_db_error().unwrap().message().contains(&format!("now has format {FORMAT}")),
            "{refused:?}"
        );
        old.execute(statement, &[&2]).unwrap();
    }
    assert_eq!(database.number("SELECT count(*) FROM batonlog.commits WHERE ledger = 2"), 3);
    assert_eq!(database.number("SELECT version::bigint FROM batonlog.layout"), 1);
    for table in ["checkpoints", "finished", "fingerprints"] {
        assert_eq!(database.texts(&format!("SELECT series::text FROM batonlog.{table}")), ["2"]);
    }
}

#[test]
fn it_waits_for_the_hosts_of_the_older_release_to_go() {
    let database = restored(database!());
    let (before, mut old) = (schema(&database), database.client());
    old.batch_execute(REVIVE).unwrap();
    expect_incompatible(Ledger::open(database.place("killed")), "a host of an older batonlog is alive");
    assert_eq!((schema(&database), formats(&database)), (before, vec![1, 1]));

    old.batch_execute("SELECT pg_advisory_unlock_all()").unwrap();
    let place = database.place("killed");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| Ledger::open(&place).unwrap().send(Start::new()).unwrap());
        }
    });
    assert_eq!(formats(&database), [1, FORMAT]);
}

#[test]
fn an_older_host_that_joins_during_the_upgrade_stops_it() {
    let database = restored(database!());
    Ledger::open(database.place("closed")).unwrap();
    let mut old = database.client();
    old.batch_execute("BEGIN").unwrap();
    old.execute(OLD_INSERT, &[&2]).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| expect_incompatible(Ledger::open(database.place("killed")), "is alive"));
        eventually(|| database.connections("wait_event = 'advisory'") == 1);
        old.batch_execute(&format!("{REVIVE}; COMMIT")).unwrap();
    });
    assert_eq!(formats(&database), [FORMAT, 1]);
}

#[test]
fn a_role_that_cannot_upgrade_is_told_who_can_and_keeps_its_rights() {
    let database = database!();
    database.run(&format!(
        r#"CREATE ROLE proprietor; CREATE ROLE "old worker" LOGIN; GRANT CREATE ON DATABASE {} TO proprietor;
        SET ROLE proprietor; {DUMP}
        GRANT USAGE ON SCHEMA batonlog TO PUBLIC;
        GRANT SELECT ON ALL TABLES IN SCHEMA batonlog TO PUBLIC;
        GRANT INSERT ON ALL TABLES IN SCHEMA batonlog TO "old worker";
        GRANT UPDATE, DELETE ON batonlog.checkpoints, batonlog.finished, batonlog.fingerprints TO "old worker""#,
        database.name
    ));
    let as_worker = |ledger| database.place(ledger).replace("postgres@", "old%20worker@");
    let upgrade =
        |ledger| batonlog().args(["upgrade", "--ledger", &database.place(ledger)]).output().unwrap();
    expect_incompatible(Ledger::open(as_worker("new")), "`batonlog upgrade --create`");
    assert!(!upgrade("new").status.success());
    for (ledger, _) in HEADS {
        expect_incompatible(Ledger::open(as_worker(ledger)), "`batonlog upgrade` on it as the owner");
        let output = upgrade(ledger);
        assert!(
            output.stdout.ends_with(format!("#{ledger} has format {FORMAT}.\n").as_bytes()),
            "{output:?}"
        );
        Ledger::open(as_worker(ledger)).unwrap().send(Start::new()).unwrap();
    }
    Ledger::open(as_worker("new")).unwrap().send(Start::new()).unwrap();

    let url = as_worker("");
    let mut worker = Client::connect(url.trim_end_matches('#'), postgres::NoTls).unwrap();
    let files =
        "INSERT INTO batonlog.checkpoint_files VALUES (1, 'a', 0, ''), (2, 'a', 0, ''), (3, 'a', 0, '');
        DELETE FROM batonlog.checkpoint_files WHERE ledger = 3";
    worker.batch_execute(files).unwrap();
    let refused = worker.batch_execute("DELETE FROM batonlog.commits").unwrap_err();
    assert_eq!(refused.code(), Some(&SqlState::INSUFFICIENT_PRIVILEGE));
    assert_eq!(
        database.texts("SELECT DISTINCT tableowner::text FROM pg_tables WHERE schemaname = 'batonlog'"),
        ["proprietor"]
    );
    database.run("SET ROLE proprietor; DELETE FROM batonlog.ledgers WHERE id = 1");
    assert_eq!(database.texts("SELECT ledger::text FROM batonlog.checkpoint_files WHERE name = 'a'"), ["2"]);
}

#[test]
fn a_database_of_format_2_is_upgraded_and_then_refuses_that_release() {
    let (database, fresh) = (database!(), database!());
    database.run(include_str!("../fixtures/format-2.sql"));
    for (ledger, head) in FORMAT_2_HEADS {
        expect_old_head(&database.place(ledger), head);
    }
    assert_eq!(formats(&database), [2, 2]);
    let mut old = database.client();
    old.batch_execute("SET batonlog.format = 2").unwrap();

    let closed = Ledger::open(database.place("closed")).unwrap();
    assert!(closed.send(Start::new().task("P").title("The parent").key("first")).unwrap().replayed);
    assert_eq!(closed.task("P").unwrap().inbox[0].result.as_deref(), Some("42"));
    assert_eq!(closed.task("E").unwrap().title, None);
    assert_eq!(closed.task("P").unwrap().spent_tree.unpriced, 0);
    assert!(
        old.execute(OLD_ADVANCE, &[&1])
            .unwrap_err()
            .as_db_error()
            .unwrap()
            .message()
            .contains("use a newer one")
    );
    old.batch_execute("BEGIN").unwrap();
    old.execute(OLD_INSERT, &[&2]).unwrap();
    old.batch_execute("ROLLBACK").unwrap();

    let killed = Ledger::open(database.place("killed")).unwrap();
    assert_eq!(killed.task("B").unwrap().cause, Some(Cause::HostDied));
    for (ledger, head) in FORMAT_2_HEADS {
        expect_old_head(&database.place(ledger), head);
    }
    Ledger::open(fresh.place("a")).unwrap();
    assert_eq!(formats(&database), [FORMAT; 2]);
    expect_the_schema_of(&fresh, &database);
}
