//! Many hosts, on one ledger and on many.

use std::sync::Barrier;
use std::time::Duration;

use batonlog::command::{Charge, Complete, Delegate, Start};
use batonlog::{History, Ledger, Wake};
use postgres::fallible_iterator::FallibleIterator;

use crate::postgres::server::Server;
use crate::postgres::{eventually, occupy};

/// The first key of the locks for the turn to write.
const TURN: i32 = i32::from_be_bytes(*b"batn");
/// The same for the writer whose turn comes next.
const NEXT: i32 = TURN + 4;

/// The hosts' places in the queue for the turn.
fn queue(client: &mut postgres::Client) -> Vec<String> {
    let sql = format!(
        "SELECT CASE WHEN granted THEN 'has ' ELSE 'awaits ' END || CASE classid WHEN {TURN} THEN 'turn' ELSE 'next' END
        FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE datname = current_database()
            AND application_name = 'batonlog' AND objsubid = 2 AND classid IN ({TURN}, {NEXT}) ORDER BY 1"
    );
    client.query(&sql, &[]).unwrap().iter().map(|row| row.get(0)).collect()
}

#[test]
fn hosts_make_the_tables_at_once_and_write_in_one_order() {
    let (database, together) = (database!(), Barrier::new(8));
    std::thread::scope(|scope| {
        for number in 0..8 {
            let (place, together) = (database.place(["a", "b"][number % 2]), &together);
            scope.spawn(move || {
                together.wait();
                let host = Ledger::open(place).unwrap();
                host.send(Start::new().task("P").key("start")).unwrap();
                let charge = || Charge::new("P").tokens_in(1u64);
                for _ in 0..10 {
                    host.send(charge()).unwrap();
                    host.send_all([charge().into(), charge().into()])
                        .into_iter()
                        .for_each(|sent| drop(sent.unwrap()));
                }
            });
        }
    });
    for ledger in ["a", "b"] {
        let history = History::open(database.place(ledger)).unwrap();
        assert!(history.verify().unwrap().is_ok());
        assert_eq!(history.snapshot().unwrap().task("P").unwrap().spent.tokens_in, 4 * 30);
    }
}

#[test]
fn a_host_that_is_paused_in_its_turn_stops_nobody() {
    let database = database!();
    let host = Ledger::open(database.place("a")).unwrap();
    let mut paused = database.client();
    paused.execute("SELECT pg_advisory_lock($1, 1)", &[&TURN]).unwrap();
    assert_eq!(host.send(Start::new()).unwrap().position, 1);
    let second = host.another_host("second").unwrap();
    assert_eq!(second.send(Start::new()).unwrap().position, 2);
    assert_eq!(host.send(Start::new()).unwrap().position, 3);
}

#[test]
fn a_short_statement_timeout_does_not_keep_a_host_behind_a_paused_one() {
    let database = database!();
    let mut paused = database.client();
    paused.execute("SELECT pg_advisory_lock($1, 1)", &[&TURN]).unwrap();
    database.run(&format!("ALTER DATABASE {} SET statement_timeout = 500", database.name));
    assert_eq!(Ledger::open(database.place("a")).unwrap().send(Start::new()).unwrap().position, 1);
}

#[test]
fn the_turn_is_given_back_after_a_conflict_with_a_commit_or_with_none() {
    let database = database!();
    let [first, second] = [(); 2].map(|()| Ledger::open(database.place("a")).unwrap());
    let is_free = || -> bool {
        database.client().query_one("SELECT pg_try_advisory_xact_lock($1, 1)", &[&TURN]).unwrap().get(0)
    };
    first.send(Start::new().key("once")).unwrap();
    assert!(second.send(Start::new().key("once")).unwrap().replayed && is_free());
    for (position, host) in (2..).zip([&second, &first, &second, &second, &second]) {
        assert_eq!((host.send(Start::new()).unwrap().position, is_free()), (position, true));
    }
}

#[test]
fn one_writer_is_next_and_the_others_queue_behind_it() {
    let database = database!();
    let mut writing = database.client();
    // Hosts queue for only a second, which a slow machine may miss.
    eventually(|| {
        let hosts = [(); 3].map(|()| Ledger::open(database.place("a")).unwrap());
        Ledger::open(database.place("a")).unwrap().send(Start::new()).unwrap();
        writing.execute("SELECT pg_advisory_lock($1, 1)", &[&TURN]).unwrap();
        let queued = std::thread::scope(|scope| {
            let sends = hosts.each_ref().map(|host| scope.spawn(|| host.send(Start::new()).unwrap()));
            let mut queued = false;
            eventually(|| {
                queued = queue(&mut writing) == ["awaits next", "awaits next", "awaits turn", "has next"];
                queued || sends.iter().any(|send| send.is_finished())
            });
            writing.execute("SELECT pg_advisory_unlock($1, 1)", &[&TURN]).unwrap();
            queued
        });
        assert_eq!(queue(&mut writing), [""; 0]);
        queued
    });
}

#[test]
fn a_host_that_gives_up_at_either_step_of_the_queue_commits_and_keeps_no_place() {
    let database = database!();
    let mut paused = database.client();
    let hosts = [(); 2].map(|()| Ledger::open(database.place("a")).unwrap());
    for ((position, lock), host) in [(1, TURN), (2, NEXT)].into_iter().zip(&hosts) {
        paused.execute("SELECT pg_advisory_lock($1, 1)", &[&lock]).unwrap();
        assert_eq!(host.send(Start::new()).unwrap().position, position);
        assert_eq!(queue(&mut paused), [""; 0]);
    }
}

#[test]
fn a_writer_catches_up_over_long_gaps_and_large_commits() {
    let database = database!();
    let [behind, ahead] = [(); 2].map(|()| Ledger::open(database.place("a")).unwrap());
    behind.send(Start::new()).unwrap();
    for (starts, bytes) in [(125, 1), (126, 1), (127, 1), (0, 20_000), (2, 20_000)] {
        let task = format!("after-{starts}");
        ahead.send(Start::new().task(&*task)).unwrap();
        ahead
            .send_all((0..starts).map(|_| Start::new().into()))
            .into_iter()
            .for_each(|sent| drop(sent.unwrap()));
        let position = ahead.send(Complete::new(&*task).result("x".repeat(bytes))).unwrap().position;
        assert_eq!(behind.send(Start::new()).unwrap().position, position + 1);
        assert_eq!(behind.task(&*task).unwrap().result.map(|result| result.len()), Some(bytes));
    }
}

#[test]
fn no_answer_rests_on_a_commit_that_waits_for_a_standby() {
    let Some(mut server) = Server::new() else { return };
    let database = server.database();
    Ledger::open(database.place("a")).unwrap().send(Start::new()).unwrap();
    database.run("CHECKPOINT");
    database.run("ALTER SYSTEM SET synchronous_standby_names = 'absent'");
    server.kill();
    server.start();
    let open = || Ledger::options().timeout(Duration::from_secs(120)).open(database.place("a")).unwrap();
    let ([first, second, asker], command) = ([(); 3].map(|()| open()), Start::new().task("P").key("once"));
    std::thread::scope(|scope| {
        let sent = scope.spawn(|| first.send(command.clone()).unwrap());
        eventually(|| database.connections("wait_event = 'SyncRep'") == 1);
        // The second host goes through the queue, gives up, and waits for the position without having seen the commit.
        let again = scope.spawn(|| second.send(command.clone()).unwrap());
        eventually(|| database.connections("wait_event = 'transactionid'") == 1);
        let seen = (asker.task("P").is_ok(), sent.is_finished(), again.is_finished());
        database.run("ALTER SYSTEM RESET synchronous_standby_names");
        database.run("SELECT pg_reload_conf()");
        assert_eq!(seen, (false, false, false));
        assert_eq!([sent, again].map(|send| send.join().unwrap().replayed), [false, true]);
    });
}

#[test]
fn a_ledger_does_not_wait_for_another() {
    let database = database!();
    let [stuck, free] = ["stuck", "free"].map(|ledger| Ledger::open(database.place(ledger)).unwrap());
    let mut holder = database.client();
    holder.batch_execute(&occupy(1)).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| stuck.send(Start::new()).unwrap());
        eventually(|| database.connections("wait_event = 'transactionid'") == 1);
        assert_eq!(free.send(Start::new()).unwrap().position, 1);
        holder.batch_execute("ROLLBACK").unwrap();
    });
}

#[test]
fn commits_are_announced_once_a_host_waits() {
    let database = database!();
    let [parent, worker] = [(); 2].map(|()| Ledger::open(database.place("a")).unwrap());
    let mut onlooker = database.client();
    onlooker.batch_execute("LISTEN batonlog_1").unwrap();
    parent.send(Start::new().task("P")).unwrap();
    parent.send(Delegate::new("P").child("C")).unwrap();
    worker.send(batonlog::command::Resume::new("C").take(true)).unwrap();
    let mut heard = |wait| onlooker.notifications().timeout_iter(wait).next().unwrap().is_some();
    assert!(!heard(Duration::from_millis(100)));

    std::thread::scope(|scope| {
        let woken = scope.spawn(|| parent.wait("P", 1, Duration::from_secs(60)).unwrap());
        eventually(|| database.connections("state = 'idle' AND query LIKE '%advisory_lock_shared($1%'") == 1);
        worker.send(Complete::new("C").result("42")).unwrap();
        assert!(matches!(woken.join().unwrap(), Some(Wake::Woken { .. })));
    });
    assert!(heard(Duration::from_secs(60)));
    let mut commits = worker.subscribe(1);
    assert_eq!([(); 3].map(|()| commits.next().unwrap().unwrap().position), [2, 3, 4]);

    parent.close().unwrap();
    worker.close().unwrap();
    eventually(|| database.connections("true") == 0);
}

#[test]
fn a_host_may_call_from_its_own_async_runtime() {
    let place = database!().place("a");
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        assert_eq!(Ledger::open(place).unwrap().send(Start::new()).unwrap().position, 1);
    });
}

#[test]
fn a_closed_ledger_keeps_no_connection() {
    let database = database!();
    let ledger = Ledger::open(database.place("a")).unwrap();
    ledger.send(Start::new()).unwrap();
    ledger.spend(batonlog::Spend::new()).unwrap();
    assert!(database.connections("true") >= 2);
    ledger.close().unwrap();
    crate::postgres::eventually(|| database.connections("true") == 0);
}
