//! Deletes, moves or restores a folder under a keeper and a second host.
//!
//! After `rm -rf`, `mv`, `cp`, `tar` or `rsync`, either of them or a new host acts first. Both must answer
//! `host-ended`. The other ledger's files must stay as they are, and a new host must be able to use it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use batonlog::command::Start;
use batonlog::{History, Ledger};
use serde_json::json;

use crate::faults::form::{Case, seed, size};
use crate::support::folders;
use crate::support::process::HostProcess;

/// Scripts that replace a ledger's folder, each with whether a new host can get in before an old one has been
/// asked anything.
const WAYS: [(&str, bool); 8] = [
    ("rm -rf ledger", true),
    ("mv ledger moved", true),
    ("mv ledger moved && mv backup ledger", true),
    ("rm -rf ledger && cp -R backup ledger", true),
    ("cp -R backup/. ledger", true),
    ("tar -cf backup.tar -C backup . && tar -xf backup.tar -C ledger", true),
    ("rsync -aI --inplace backup/ ledger", true),
    // `--delete` removes the socket, and the idle keeper still has the folder's lock.
    ("rsync -aI --delete backup/ ledger", false),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum First {
    Keeper,
    SecondHost,
    Newcomer,
}

#[test]
fn its_hosts_end_and_leave_the_other_ledger_alone() {
    let mut rng = fastrand::Rng::with_seed(seed());
    for ways in WAYS.chunks(size(4, 1)) {
        // Most of a case is waiting.
        std::thread::scope(|scope| {
            for (script, admits_a_newcomer) in ways {
                for first in [First::Keeper, First::SecondHost]
                    .into_iter()
                    .chain(admits_a_newcomer.then_some(First::Newcomer))
                {
                    for live_backup in size(vec![rng.bool()], vec![false, true]) {
                        scope.spawn(move || replace(script, first, live_backup));
                    }
                }
            }
        });
    }
}

/// The files that hold a ledger's history, as against those that say who has it open.
fn history_files(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut files = folders::contents(folder);
    files.retain(|name, _| !name.starts_with("hosts") && !name.ends_with("keeper.pid"));
    files
}

fn replace(script: &str, first: First, live_backup: bool) {
    let (_case, root) = (Case::new((script, first, live_backup)), tempfile::tempdir().unwrap());
    let [folder, backup, moved] = ["ledger", "backup", "moved"].map(|name| root.path().join(name));
    Ledger::open(&folder).unwrap().send(Start::new().task("saved")).unwrap();
    if !live_backup {
        folders::copy(&folder, &backup);
    }
    let mut hosts = ["keeper", "second"].map(|name| {
        let mut host = HostProcess::start(&folder, name);
        host.ok(json!({"op": "start", "task": name}));
        host
    });
    if live_backup {
        folders::copy(&folder, &backup);
    }
    hosts[0].ok(json!({"op": "start", "task": "unsaved"}));
    // Until the keeper has sled open and at rest, since a copy that races its writes is past the promise.
    while !is_at_rest(&folder) {}

    let status = Command::new("sh").args(["-c", script]).current_dir(root.path()).status().unwrap();
    assert!(status.success(), "`{script}` failed");
    if first == First::Newcomer {
        // The new host takes the log further than the old hosts ever saw.
        let newcomer = Ledger::open(&folder).unwrap();
        (0..8).for_each(|_| drop(newcomer.send(Start::new()).unwrap()));
    }
    let before = [&folder, &moved].map(|folder| history_files(folder));
    if first == First::SecondHost {
        hosts.reverse();
    }
    for host in &mut hosts {
        for request in [json!({"op": "start", "task": "late"}), json!({"op": "tasks"})] {
            let reply = host.ask(request);
            assert_eq!(reply["code"], "host-ended", "{reply}");
            let causes = ["deleted", "moved", "replaced", "written over"];
            assert!(causes.iter().any(|cause| reply["message"].as_str().unwrap().contains(cause)), "{reply}");
        }
    }
    for (folder, before) in [&folder, &moved].into_iter().zip(before) {
        let after = history_files(folder);
        let changed: Vec<_> =
            after.keys().chain(before.keys()).filter(|name| after.get(*name) != before.get(*name)).collect();
        assert!(changed.is_empty(), "an old host wrote {changed:?} in {folder:?}");
    }

    let newcomer = Ledger::open(&folder).unwrap();
    newcomer.send(Start::new().task("late")).unwrap();
    assert!(newcomer.task("unsaved").is_err());
    assert_eq!(newcomer.task("saved").is_ok(), script.contains("backup"));
    // As the old hosts leave, they must not take the new keeper's socket with them.
    hosts.iter_mut().for_each(HostProcess::end);
    HostProcess::start(&folder, "another").ok(json!({"op": "start"}));
    newcomer.close().unwrap();
    if moved.exists() {
        Ledger::open(&moved).unwrap().task("unsaved").unwrap();
    }
    for folder in [&folder, &moved].into_iter().filter(|folder| folder.exists()) {
        let verification = History::open(folder).unwrap().verify().unwrap();
        assert!(verification.is_ok(), "{verification:?}");
    }
}

/// Whether nothing in it changes for longer than a keeper waits before it files.
fn is_at_rest(folder: &Path) -> bool {
    let before = history_files(folder);
    std::thread::sleep(Duration::from_millis(700));
    history_files(folder) == before
}
