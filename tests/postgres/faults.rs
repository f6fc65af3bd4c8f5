//! Lost replies, lost connections, a killed server, and a database that has gone back in time.

use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use batonlog::command::{Annotate, Complete, Resume, Start};
use batonlog::{Cause, Error, History, Ledger, Status};

use crate::postgres::proxy::{self, Cut, MARK};
use crate::postgres::server::{Database, Server};
use crate::postgres::{eventually, occupy};

#[track_caller]
fn expect_ended<T: std::fmt::Debug>(result: batonlog::Result<T>, reason: &str) {
    assert!(matches!(&result, Err(Error::HostEnded(why)) if why.contains(reason)), "{result:?}");
}

/// Sends a command through a cut, and expects one story from the reply, the log and the recorded verdict.
fn cut_a_commit(database: &Database, cut: Cut, lands: bool, meanwhile: impl FnOnce() + Send) {
    let timeout = Duration::from_secs(if cut == Cut::Silence { 3 } else { 30 });
    let other = Ledger::open(database.place("a")).unwrap();
    let through = database.place_through(proxy::start(database.port, cut), "a");
    let host = Ledger::options().timeout(timeout).open(through).unwrap();
    host.send(Start::new().task("P")).unwrap();

    let command = Start::new().task("Q").title(MARK).key("once");
    let sent = std::thread::scope(|scope| {
        scope.spawn(meanwhile);
        host.send(command.clone())
    });
    let landed = "SELECT position::text FROM batonlog.events WHERE kind = 'started' AND task = 'Q'";
    let verdicts = "SELECT concat_ws(' ', event ->> 'verdict', event ->> 'found') FROM batonlog.events
        WHERE kind = 'append-classified'";
    if lands {
        let position = sent.unwrap().position;
        assert_eq!(database.texts(landed), [position.to_string()]);
        assert_eq!(database.texts(verdicts), [format!("exact {position}")]);
    } else {
        expect_ended(sent, "lock");
        assert_eq!(database.texts(landed), [""; 0]);
        assert_eq!(database.texts(verdicts), ["unchanged"]);
    }
    expect_ended(host.send(Complete::new("P")), "");
    assert_eq!(other.task("P").unwrap().cause, Some(Cause::HostDied));
    assert_eq!(other.send(command).unwrap().replayed, lands);
    assert_eq!(database.texts(landed).len(), 1);
}

#[test]
fn a_cut_before_a_commit_is_unchanged() {
    cut_a_commit(&database!(), Cut::Before, false, || {});
}

#[test]
fn a_cut_after_a_commit_is_exact() {
    cut_a_commit(&database!(), Cut::After, true, || {});
}

#[test]
fn a_connection_that_the_server_takes_for_open_is_ended() {
    cut_a_commit(&database!(), Cut::HalfOpen, false, || {});
}

#[test]
fn a_reply_that_never_comes_is_settled_after_the_timeout() {
    cut_a_commit(&database!(), Cut::Silence, true, || {});
}

#[test]
fn a_commit_in_flight_is_waited_for() {
    let database = database!();
    Ledger::open(database.place("a")).unwrap();
    // An open transaction at the commit's position holds its statement up.
    let mut holder = database.client();
    holder.batch_execute(&occupy(2)).unwrap();
    cut_a_commit(&database, Cut::InFlight, true, || {
        eventually(|| database.connections("wait_event = 'transactionid'") == 1);
        eventually(|| database.connections("query LIKE '%pg_terminate_backend%'") == 1);
        holder.batch_execute("ROLLBACK").unwrap();
    });
}

#[test]
fn a_host_that_lost_its_lock_is_fenced_and_told() {
    let database = database!();
    let [writer, reader] = ["P", "Q"].map(|task| {
        let host = Ledger::open(database.place("a")).unwrap();
        host.send(Start::new().task(task)).unwrap();
        host
    });
    database.disconnect_hosts();
    expect_ended(writer.send(Complete::new("P")), "lock");
    expect_ended(reader.task("Q"), "connection");

    let again = writer.another_host("again").unwrap();
    assert_eq!(again.tasks(Some(Status::Interrupted)).unwrap(), ["P", "Q"]);
    assert_eq!(again.send(Resume::new("P")).unwrap().run, 2);
    assert_eq!(database.number("SELECT count(*) FROM batonlog.events WHERE kind = 'append-failed'"), 0);
}

#[test]
fn a_database_that_is_behind_stops_the_host() {
    let database = database!();
    for (verdict, failover) in [("missing", false), ("drifted", false), ("missing", true), ("drifted", true)]
    {
        let place = database.place(&format!("{verdict}-{failover}"));
        let host = Ledger::open(&place).unwrap();
        host.send(Start::new().task("P")).unwrap();
        host.send(Annotate::new("P").title("lost")).unwrap();
        database.run(
            "DELETE FROM batonlog.commits WHERE position = 2 AND ledger = (SELECT max(id) FROM batonlog.ledgers)",
        );
        if verdict == "drifted" {
            Ledger::open(&place).unwrap().send(Start::new().task("Q")).unwrap();
        }
        if failover {
            database.disconnect_hosts();
        }
        let head = || History::open(&place).unwrap().verify().unwrap().head;
        let before = head();
        expect_ended(host.send(Complete::new("P")), verdict);
        expect_ended(host.send(Start::new()), verdict);
        host.close().unwrap();
        assert_eq!(head(), before);
    }
}

#[test]
fn a_statement_that_the_server_refuses_costs_the_host_nothing() {
    let database = database!();
    let host = Ledger::open(database.place("a")).unwrap();
    host.send(Start::new().task("P")).unwrap();
    database.run("ALTER TABLE batonlog.commits ADD CONSTRAINT full_up CHECK (position < 2)");
    let failed = host.send_all([Start::new().task("Q").into(), Complete::new("P").into()]);
    assert!(
        failed.iter().all(|result| matches!(result, Err(Error::Storage(why)) if why.contains("full_up")))
    );
    assert_eq!(host.tasks(Some(Status::Active)).unwrap(), ["P"]);
    database.run("ALTER TABLE batonlog.commits DROP CONSTRAINT full_up");
    assert_eq!(host.send(Complete::new("P")).unwrap().position, 2);
}

#[test]
fn a_host_whose_session_is_swapped_ends() {
    let database = database!();
    let host = Ledger::open(database.place("a")).unwrap();
    host.send(Start::new().task("P")).unwrap();
    // What a pooler in transaction mode does: the next statement runs in another process of the server.
    let function = &database.texts("SELECT pg_get_functiondef('batonlog.advance'::regproc)")[0];
    database.run(&function.replace("pg_backend_pid()", "0"));
    expect_ended(host.task("P"), "pool by session");
}

#[test]
fn a_server_that_never_speaks_is_given_up_on() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let place = format!("postgres://app@{}/work#a", silent.local_addr().unwrap());
    let failed = Ledger::options().timeout(Duration::from_millis(100)).open(place).unwrap_err();
    assert!(failed.to_string().contains("did not answer in 100ms"), "{failed}");
}

#[test]
fn a_killed_server_loses_nothing_that_was_acknowledged() {
    let Some(mut server) = Server::new() else { return };
    let (database, sent) = (server.database(), AtomicUsize::new(0));
    let places = ["a", "a", "a", "b"].map(|ledger| database.place(ledger));
    for _ in 0..2 {
        let hosts =
            places.each_ref().map(|place| Ledger::options().timeout(Duration::from_secs(60)).open(place));
        let work = |host: Ledger| {
            let mut acknowledged = Vec::new();
            loop {
                let task = format!("t{}", sent.fetch_add(1, Ordering::Relaxed));
                match host.send(Start::new().task(&*task)) {
                    Ok(_) => acknowledged.push(task),
                    Err(error) => return (acknowledged, task, error),
                }
            }
        };
        let enough = sent.load(Ordering::Relaxed) + 200;
        let heard = std::thread::scope(|scope| {
            let workers = hosts.map(|host| scope.spawn(|| work(host.unwrap())));
            eventually(|| sent.load(Ordering::Relaxed) > enough);
            server.kill();
            server.start();
            workers.map(|worker| worker.join().unwrap())
        });
        for (place, (acknowledged, last, error)) in places.iter().zip(heard) {
            assert!(matches!(error, Error::HostEnded(_)), "{error:?}");
            let ledger = Ledger::open(place).unwrap();
            let kept = ledger.tasks(Some(Status::Interrupted)).unwrap();
            assert!(acknowledged.iter().all(|task| kept.iter().any(|kept| **kept == **task)));
            assert!(ledger.task(&*last).is_err(), "{last} happened, and its host was told that it had not");
            assert!(History::open(place).unwrap().verify().unwrap().is_ok());
        }
    }
}

#[test]
fn a_host_waits_for_standbys_though_the_server_says_local() {
    let database = database!();
    Ledger::open(database.place("a")).unwrap();
    database.run(&format!(
        "ALTER DATABASE {} SET synchronous_commit = local;
        ALTER TABLE batonlog.commits ADD setting text DEFAULT current_setting('synchronous_commit')",
        database.name
    ));
    Ledger::open(database.place("a")).unwrap().send(Start::new()).unwrap();
    assert_eq!(database.texts("SELECT DISTINCT setting FROM batonlog.commits"), ["on"]);
}

#[test]
fn a_long_text_is_compressed_in_the_quickest_way_that_the_server_has() {
    let database = database!();
    Ledger::open(database.place("a")).unwrap().send(Start::new().title("long ".repeat(10_000))).unwrap();
    let quickest =
        "SELECT enumvals[cardinality(enumvals)] FROM pg_settings WHERE name = 'default_toast_compression'";
    let used = "SELECT pg_column_compression(record) FROM batonlog.commits WHERE position = 1";
    assert_eq!(database.texts(used), database.texts(quickest));
}
