//! Many waits at once, the `wait` op, and the end of a host's program.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use batonlog::command::{Abandon, Cancel, Delegate, Kill, Resume, Start};
use batonlog::{Cause, Join, Ledger, Wake};
use serde_json::{Value, json};

use crate::support::process::{HostProcess, batonlog};

/// Only so that a wait that never ends fails its test.
const LONG: Duration = Duration::from_secs(60);

fn cause(wake: batonlog::Result<Option<Wake>>) -> Option<Cause> {
    let Ok(Some(Wake::Interrupted { cause, .. })) = wake else { panic!("{wake:?}") };
    cause
}

#[test]
fn thousands_of_waits_take_one_connection_and_a_few_threads() {
    const WAITS: usize = 2000;
    let folder = tempfile::tempdir().unwrap();
    let mut keeper = HostProcess::start(folder.path(), "keeper");
    keeper.ok(json!({"op": "hello"}));
    let mut host = HostProcess::start(folder.path(), "waiter");
    let starts =
        Vec::from_iter((0..WAITS).map(|n| json!({"op": "start", "task": format!("t{n}")}).to_string()));
    host.send(starts.join("\n"));
    (0..WAITS).for_each(|_| assert_eq!(host.reply().unwrap()["ok"], true));
    for n in 0..WAITS {
        host.send(json!({"op": "wait", "task": format!("t{n}"), "run": 1, "id": n}).to_string());
    }
    let last = host.ok(json!({"op": "wait", "task": "t0", "run": 1, "timeout_ms": 1, "id": "last"}));
    assert_eq!((&last["id"], last.get("wake")), (&json!("last"), Some(&Value::Null)));

    for n in [1234, 7] {
        keeper.ok(json!({"op": "cancel", "task": format!("t{n}")}));
        let woken = host.reply().unwrap();
        assert_eq!((&woken["id"], &woken["wake"]), (&json!(n), &json!("cancelled")));
    }
    #[cfg(target_os = "linux")]
    for (pid, what) in [keeper.pid(), host.pid()].into_iter().flat_map(|pid| [(pid, "task"), (pid, "fd")]) {
        let count = std::fs::read_dir(format!("/proc/{pid}/{what}")).unwrap().count();
        assert!(count < 40, "{count} in {what}");
    }

    // The waits outlive their keeper, and each has its reply before the host leaves.
    keeper.kill();
    Ledger::open(folder.path()).unwrap().send(Cancel::new("t8")).unwrap();
    assert_eq!(host.reply().unwrap()["id"], 8);
    host.send(r#"{"op": "leave", "id": "leave"}"#);
    let rest = Vec::from_iter(std::iter::from_fn(|| host.reply()));
    assert_eq!((rest.len(), &rest[rest.len() - 1]["id"]), (WAITS - 3 + 1, &json!("leave")));
    assert!(rest.iter().all(|reply| reply["ok"] == true && reply["wake"].is_null()));
}

#[test]
fn threads_that_wait_and_send_share_a_connection() {
    let folder = tempfile::tempdir().unwrap();
    let keeper = Ledger::open(folder.path()).unwrap();
    let ledger = keeper.another_host("threads").unwrap();
    let (started, tasks) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        for _ in 0..64 {
            scope.spawn(|| {
                for _ in 0..5 {
                    let task = ledger.send(Start::new()).unwrap().reply.task;
                    started.send(task.clone()).unwrap();
                    assert_eq!(ledger.wait(&task, 1, LONG), Ok(Some(Wake::Cancelled)));
                }
            });
        }
        (0..64 * 5).for_each(|_| drop(keeper.send(Cancel::new(tasks.recv_timeout(LONG).unwrap())).unwrap()));
    });
}

#[test]
fn a_wait_is_blocked_once_the_last_task_of_its_chain_stops() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = HostProcess::start(folder.path(), "a");
    host.ok(json!({"op": "start", "task": "P"}));
    for (parent, child) in [("P", "A"), ("P", "B"), ("B", "B1")] {
        host.ok(json!({"op": "delegate", "parent": parent, "child": child, "join": "parallel"}));
    }
    host.send(json!({"op": "wait", "task": "P", "run": 1, "blocked": true, "id": "P"}).to_string());
    host.ok(json!({"op": "kill", "task": "A"}));
    host.ok(json!({"op": "delegate", "parent": "B1", "child": "B2"}));
    let brief = |blocked| json!({"op": "wait", "task": "P", "run": 1, "blocked": blocked, "timeout_ms": 20});
    assert_eq!(host.ok(brief(true))["wake"], Value::Null);

    let other = Ledger::open(folder.path()).unwrap();
    let killed = other.send(Kill::new("B2")).unwrap().position;
    assert_eq!(host.reply().unwrap(), json!({"ok": true, "id": "P", "wake": "blocked", "position": killed}));
    assert_eq!(host.ok(brief(false))["wake"], Value::Null);
    assert_eq!(other.wait_or_blocked("P", 1, LONG), Ok(Some(Wake::Blocked)));
    other.send(Resume::new("A")).unwrap();
    assert_eq!(other.wait_or_blocked("P", 1, Duration::ZERO), Ok(None));
}

#[test]
fn a_parent_wakes_by_an_event_that_names_only_its_child() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = HostProcess::start(folder.path(), "a");
    let other = Ledger::open(folder.path()).unwrap();
    other.send(Start::new().task("P")).unwrap();
    for child in ["A", "B"] {
        other.send(Delegate::new("P").child(child).join(Join::Parallel)).unwrap();
    }
    other.send(Cancel::new("A")).and_then(|_| other.send(Kill::new("B"))).unwrap();
    host.send(json!({"op": "wait", "task": "P", "run": 1, "id": "P"}).to_string());
    assert_eq!(host.ok(json!({"op": "wait", "task": "P", "run": 1, "timeout_ms": 1, "id": 0}))["id"], 0);
    other.send(Abandon::new("B")).unwrap();
    assert_eq!(host.reply().unwrap()["wake"], "woken");
}

#[test]
#[cfg(unix)]
fn a_wait_with_no_id_lasts_for_a_script_and_ends_with_a_program() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::open(folder.path()).unwrap();
    let script = |task: &str| {
        let mut host = batonlog();
        host.args(["host", "--ledger"]).arg(folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut host = host.spawn().unwrap();
        let (start, wait) =
            (json!({"op": "start", "task": task}), json!({"op": "wait", "task": task, "run": 1}));
        writeln!(host.stdin.take().unwrap(), "{start}\n{wait}\n{}", json!({"op": "hello"})).unwrap();
        let mut replies = BufReader::new(host.stdout.take().unwrap()).lines().map(Result::unwrap);
        replies.next().unwrap();
        (host, replies)
    };
    let ((mut read, replies), (mut unread, gone)) = (script("read"), script("unread"));
    drop(gone);
    assert_eq!(cause(ledger.wait("unread", 1, LONG)), Some(Cause::HostLeft));
    ledger.send(Cancel::new("read")).unwrap();
    let replies = Vec::from_iter(replies);
    assert!(replies.len() == 2 && replies[0].contains(r#""wake":"cancelled""#), "{replies:?}");
    assert!(read.wait().unwrap().success() && unread.wait().is_ok());
}

#[test]
#[cfg(unix)]
fn with_a_process_to_watch_any_end_but_leave_is_a_death() {
    let folder = tempfile::tempdir().unwrap();
    let mut program = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let watching = |task: &str| {
        let mut host = batonlog();
        host.args(["host", "--watch-pid", &program.id().to_string(), "--ledger"]).arg(folder.path());
        let mut host = HostProcess::spawn(&mut host);
        host.ok(json!({"op": "start", "task": task}));
        host
    };
    let [mut orphan, mut left, mut closed] = ["orphan", "left", "closed"].map(watching);
    let ledger = Ledger::open(folder.path()).unwrap();
    assert_eq!(left.ok(json!({"op": "leave"})), json!({"ok": true, "position": 4}));
    assert_eq!(left.reply(), None);
    closed.close();
    // The host's pipes stay open, as they do when a program has forked.
    program.kill().unwrap();
    let causes = ["orphan", "left", "closed"].map(|task| cause(ledger.wait(task, 1, LONG)));
    assert_eq!(causes, [Cause::HostDied, Cause::HostLeft, Cause::HostDied].map(Some));
    assert_eq!(orphan.reply(), None);
    program.wait().unwrap();
}

#[test]
fn an_expiry_wakes_a_waiter_though_nobody_asks() {
    use batonlog::command::{Limit, Start};
    let ledger = Ledger::in_memory();
    ledger.send(Start::new().task("P").timeout_ms(3_600_000)).unwrap();
    ledger.send(Start::new().task("Q").idle_ms(20)).unwrap();
    assert!(matches!(
        ledger.wait("Q", 1, LONG),
        Ok(Some(Wake::Interrupted { cause: Some(batonlog::Cause::Stalled), .. }))
    ));
    ledger.send(Limit::new("P").timeout_ms(20)).unwrap();
    assert_eq!(ledger.wait("P", 1, LONG), Ok(Some(Wake::TimedOut)));
}

#[test]
fn an_answer_a_dead_chain_and_a_spent_budget_wake_only_the_waits_that_ask() {
    let folder = tempfile::tempdir().unwrap();
    let [mut host, mut other] = ["a", "b"].map(|name| HostProcess::start(folder.path(), name));
    host.ok(json!({"op": "start", "task": "P", "max_tokens": 10}));
    for question in ["named", "other"] {
        host.ok(json!({"op": "ask", "task": "P", "question": question}));
    }
    host.ok(json!({"op": "delegate", "parent": "P", "child": "C"}));
    let waits = [
        json!({"id": "default"}),
        json!({"id": "nothing", "on": []}),
        json!({"id": "answered", "on": [], "questions": ["named"]}),
        json!({"id": "over-budget", "on": ["over-budget"]}),
        json!({"id": "blocked", "on": ["blocked"]}),
        json!({"id": "brief", "timeout_ms": 1}),
    ];
    for mut wait in waits {
        (wait["op"], wait["task"], wait["run"]) = ("wait".into(), "P".into(), 1.into());
        host.send(wait.to_string());
    }
    assert_eq!(host.reply().unwrap()["id"], "brief");

    other.ok(json!({"op": "answer", "task": "P", "question": "other", "value": 0}));
    let mut wake = |cause: Value, reason: &str| {
        other.ok(cause);
        let woken = host.reply().unwrap();
        assert_eq!((&woken["id"], &woken["wake"]), (&json!(reason), &json!(reason)));
        woken
    };
    let charge = json!({"op": "charge", "task": "C", "tokens_in": 10});
    assert_eq!(wake(charge, "over-budget")["over_budget"], "P");
    wake(json!({"op": "kill", "task": "C"}), "blocked");
    let answered = wake(json!({"op": "answer", "task": "P", "question": "named", "value": 7}), "answered");
    assert_eq!((&answered["question"], &answered["answer"]["value"]), (&json!("named"), &json!(7)));

    other.ok(json!({"op": "interrupt", "task": "P"}));
    assert_eq!([(); 2].map(|()| host.reply().unwrap()["wake"].take()), ["interrupted"; 2]);
}
