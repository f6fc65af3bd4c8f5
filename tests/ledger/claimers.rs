//! Eight processes claim work while they are killed at random.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use batonlog::command::{Delegate, Start};
use batonlog::{Command, Event, History, Join, Ledger, Status};
use serde_json::json;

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
