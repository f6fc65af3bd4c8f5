//! Processes that claim work: eight that are killed at random, and some that wait for it.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use batonlog::command::{Delegate, Start};
use batonlog::{Command, Event, History, Join, Ledger, Status};
use serde_json::{Value, json};

use crate::support::process::HostProcess;

const TREES: usize = 1000;
const CHILDREN: [&str; 2] = ["a", "b"];
/// A kill cuts short one command in this many.
const KILL_ODDS: u64 = 40;

#[test]
fn each_task_completes_once_and_no_tree_is_split() {
    let folder = tempfile::tempdir().unwrap();
    let tree = |n: usize| {
        let child =
            move |name| Delegate::new(n.to_string()).child(format!("{n}{name}")).join(Join::Parallel).into();
        [Command::from(Start::new().task(n.to_string()))].into_iter().chain(CHILDREN.map(child))
    };
    let ledger = Ledger::open(folder.path()).unwrap();
    assert!(ledger.send_all(Vec::from_iter((0..TREES).flat_map(tree))).iter().all(Result::is_ok));
    ledger.close().unwrap();

    let place = folder.path();
    let kills: u64 = std::thread::scope(|scope| {
        let workers = Vec::from_iter((0..8).map(|seed| scope.spawn(move || work(place, seed))));
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    });
    assert!(kills > 50, "only {kills} kills");

    let (mut cursor, mut completed) = (History::open(place).unwrap().cursor(0).unwrap(), HashSet::new());
    while let Some(commit) = cursor.step().unwrap() {
        for event in &commit.events {
            match event {
                Event::Completed { task, .. } => {
                    assert!(completed.insert(task.clone()), "{task} completed twice")
                }
                Event::Resumed { task, .. } => {
                    let (snapshot, root) = (cursor.snapshot(), task.trim_end_matches(char::is_alphabetic));
                    let rows =
                        ["", "a", "b"].map(|name| snapshot.row(format!("{root}{name}")).unwrap().unwrap());
                    let unfinished = rows.iter().filter(|row| row.status() != Status::Completed);
                    let owners = BTreeSet::from_iter(unfinished.map(|row| row.owner().map(|host| host.id)));
                    assert_eq!(
                        owners,
                        [Some(commit.host)].into(),
                        "tree {root} is split at #{}",
                        commit.position
                    );
                }
                _ => {}
            }
        }
    }
    assert_eq!(completed.len(), TREES * (1 + CHILDREN.len()));
}

/// Claims until nothing is ready, in one process after another, and counts the kills.
fn work(place: &Path, seed: u64) -> u64 {
    let mut dice =
        (0..).map(|roll: u64| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, roll)));
    for kills in 0.. {
        let mut host = HostProcess::start(place, "claimer");
        let mut ask = |request: serde_json::Value| {
            if dice.next().unwrap() % KILL_ODDS != 0 {
                return Some(host.ok(request));
            }
            host.send(request.to_string());
            host.kill();
            None
        };
        'life: while let Some(claimed) = ask(json!({"op": "claim"})) {
            let tasks = claimed["tasks"].as_array().unwrap();
            if tasks.is_empty() {
                return kills;
            }
            for task in tasks.iter().rev() {
                if ask(json!({"op": "complete", "task": task["task"], "run": task["run"]})).is_none() {
                    break 'life;
                }
            }
        }
    }
    unreachable!("the work ends first")
}

/// Has a host wait for a job with these labels, and returns once its claim has found nothing.
fn begin_claim(host: &mut HostProcess, labels: Value) {
    let claim =
        |id, wait_ms| json!({"op": "claim", "roots": true, "labels": labels, "wait_ms": wait_ms, "id": id});
    host.send(claim("job", 600_000).to_string());
    // Calls that wait are first tried in order, so the long claim is parked by the time the brief one is answered.
    let brief = host.ok(claim("brief", 1));
    assert_eq!((&brief["id"], &brief["tasks"]), (&json!("brief"), &json!([])));
}

fn expect_job(host: &mut HostProcess, task: &str, run: u64) {
    let reply = host.reply().unwrap();
    assert_eq!(reply["tasks"], json!([{"task": task, "run": run, "handoff": null}]), "{reply}");
}

#[test]
fn a_waiting_claim_wakes_for_a_queued_job_an_answer_and_a_death() {
    let folder = tempfile::tempdir().unwrap();
    let [mut desk, mut first, mut second] =
        ["desk", "first", "second"].map(|name| HostProcess::start(folder.path(), name));
    begin_claim(&mut first, json!({"queue": "refunds"}));
    desk.ok(json!({"op": "start", "task": "mail", "own": false, "labels": {"queue": "mail"}}));
    desk.ok(json!({"op": "start", "task": "J", "own": false, "labels": {"queue": "refunds"}}));
    let run =
        desk.ok(json!({"op": "events", "kind": "resumed", "wait_ms": 600_000}))["events"][0]["run"].clone();
    let run = run.as_u64().unwrap();
    expect_job(&mut first, "J", run);

    first.ok(json!({"op": "ask", "task": "J", "question": "refund"}));
    first.ok(json!({"op": "suspend", "task": "J", "questions": ["refund"]}));
    begin_claim(&mut first, json!({"queue": "refunds"}));
    desk.ok(json!({"op": "answer", "task": "J", "question": "refund", "value": true}));
    expect_job(&mut first, "J", run + 1);

    begin_claim(&mut second, json!({"queue": "refunds"}));
    first.kill();
    expect_job(&mut second, "J", run + 2);
    assert_eq!(desk.ok(json!({"op": "task", "task": "mail"}))["cause"], "not-started");
}

#[test]
fn waiting_claimers_never_get_the_same_job() {
    const EACH: usize = 20;
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::open(folder.path()).unwrap();
    let mut workers = ["a", "b"].map(|name| HostProcess::start(folder.path(), name));
    for worker in &mut workers {
        (0..EACH).for_each(|_| begin_claim(worker, json!({})));
    }
    let jobs =
        BTreeSet::from_iter((0..2 * EACH).map(|_| ledger.send(Start::new().own(false)).unwrap().reply.task));
    let mut taken = BTreeSet::new();
    for (worker, name) in workers.iter_mut().zip(["a", "b"]) {
        for _ in 0..EACH {
            let reply = worker.reply().unwrap();
            let task = reply["tasks"][0]["task"].as_str().unwrap();
            assert_eq!(worker_of(&ledger, task), name);
            assert!(taken.insert(task.into()), "{task} was taken twice");
        }
    }
    assert_eq!(taken, jobs);
}

fn worker_of(ledger: &Ledger, task: &str) -> Value {
    batonlog::protocol::answer(ledger, json!({"op": "task", "task": task}))["owner"].take()
}

#[test]
fn a_claim_that_waits_when_its_host_leaves_takes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = HostProcess::start(folder.path(), "a");
    begin_claim(&mut host, json!({}));
    host.close();
    let reply = host.reply().unwrap();
    assert_eq!((&reply["id"], &reply["tasks"]), (&json!("job"), &json!([])));
}

#[test]
fn a_job_whose_reply_cannot_be_written_is_given_back() {
    struct Unread;
    impl std::io::Write for Unread {
        fn write(&mut self, _: &[u8]) -> std::io::Result<usize> {
            Err(std::io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let ledger = Ledger::in_memory();
    ledger.send(Start::new().task("J").own(false)).unwrap();
    let claim = br#"{"op": "claim", "roots": true, "wait_ms": 600000, "id": 1}"#;
    ledger.serve(&claim[..], Unread, || true).unwrap();
    let taken = batonlog::protocol::answer(&ledger, json!({"op": "events", "kind": "resumed"}));
    assert_eq!(taken["events"][0]["task"], "J");
    assert_eq!(ledger.task("J").unwrap().cause, Some(batonlog::Cause::NotStarted));
}
