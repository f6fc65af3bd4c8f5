//! A trim of a busy ledger, one that is given up, and the keys that a trim keeps.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use batonlog::command::{Charge, Complete, Kill, Resume, Start, Trim};
use batonlog::testing::{Disk, DiskFile, OsDisk, extend_journal, journal_header, with_disk};
use batonlog::{Commit, FORMAT, History, Ledger, Status};
use batonlog_core::stored;
use serde_json::json;

use crate::support::forgetting;

#[test]
fn a_trim_ends_while_old_tasks_are_charged() {
    let folder = tempfile::tempdir().unwrap();
    forgetting::a_trim_ends_while_old_tasks_are_charged(&|| Ledger::open(folder.path()).unwrap());
}

/// The checkpoints of any trim, and their drafts.
fn of_a_trim(checkpoints: &Path) -> Vec<String> {
    let names =
        fs::read_dir(checkpoints).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.starts_with('t')).collect()
}

/// A disk with room for only one of a trim's checkpoints.
struct Cramped;

impl Disk for Cramped {
    fn open(&self, path: &Path, create: bool) -> io::Result<Box<dyn DiskFile>> {
        OsDisk.open(path, create)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let is_full = to.parent().is_some_and(|it| it.ends_with("checkpoints") && of_a_trim(it).len() > 1);
        if is_full { Err(io::ErrorKind::StorageFull.into()) } else { OsDisk.rename(from, to) }
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        OsDisk.sync_folder(path)
    }

    fn boot(&self) -> Option<String> {
        OsDisk.boot()
    }

    fn checkpoint_spacing(&self) -> Option<u64> {
        Some(10)
    }
}

#[test]
fn a_trim_that_is_given_up_leaves_no_checkpoint_and_holds_up_no_command() {
    let folder = tempfile::tempdir().unwrap();
    let checkpoints = folder.path().join("checkpoints");
    let ledger = with_disk(Ledger::options(), Arc::new(Cramped)).open(folder.path()).unwrap();
    ledger.send(Start::new().task("old")).unwrap();
    let before = ledger.send(Complete::new("old")).unwrap().position + 1;
    ledger.send_all((0..30).map(|_| Start::new().into()));
    ledger.send(Trim::new(before)).unwrap_err();
    assert_eq!(of_a_trim(&checkpoints), [""; 0]);
    ledger.send(Charge::new("old").tokens_in(1)).unwrap();
    ledger.close().unwrap();

    // A keeper that is killed in a trim leaves such a file to the next.
    fs::write(checkpoints.join("t2.0123abcd.next"), "").unwrap();
    Ledger::open(folder.path()).unwrap().task("old").unwrap();
    assert_eq!(of_a_trim(&checkpoints), [""; 0]);
}

#[test]
fn a_format_1_key_of_a_command_that_changed_nothing_stays_as_long_as_its_task() {
    let (scratch, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let ledger = Ledger::open(scratch.path()).unwrap();
    ledger.send(Start::new().task("P")).unwrap();
    ledger.send(Kill::new("P")).unwrap();
    let commits = History::open(scratch.path()).unwrap().read().map(|entry| entry.unwrap().commit);
    let mut packed = Vec::from_iter(commits.map(|commit| stored::pack(&commit)));
    // What 0.1.0 records for a second `kill` of P, with the key `k`.
    let second_kill: Commit = serde_json::from_value(json!({
        "position": 3, "time": batonlog::now(), "host": ledger.host().id, "request": 3, "events": [],
        "keyed": {"key": "k", "content": "aa2c837ff3e772f06813ff88f0fa6bf5bbe4960df11707f54d9a5d486317811d"},
        "reply": {"accepted": {}},
    }))
    .unwrap();
    packed.push(stored::pack_as(1, &second_kill).unwrap());
    fs::write(folder.path().join("journal"), extend_journal(&journal_header(FORMAT), packed).unwrap())
        .unwrap();

    let ledger = Ledger::open(folder.path()).unwrap();
    let resumed = ledger.send(Resume::new("P")).unwrap().position;
    // The first trim makes that commit its last remnant, and the second makes a remnant of the remnant.
    for before in [4, resumed + 1] {
        ledger.send(Trim::new(before)).unwrap();
        assert!(ledger.send(Kill::new("P").key("k")).unwrap().replayed);
        assert_eq!(ledger.task("P").unwrap().status, Status::Active);
    }
    ledger.send(Complete::new("P")).unwrap();
    ledger.send(Trim::new(ledger.send(Start::new()).unwrap().position)).unwrap();
    assert!(!ledger.send(Start::new().key("k")).unwrap().replayed);
}
