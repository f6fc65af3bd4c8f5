//! Files that are open or locked while they are read, stamped or replaced.

use std::fs;
use std::path::Path;

use batonlog::command::Start;
use batonlog::{Error, History, Ledger, SecondCopy};
use serde_json::json;

use crate::platform::host;
use crate::support::folders::{fixture, scratch_copy, stored};

/// Whether sled has been built anew since this was last asked. Building it writes the file that keeps format 1 out.
pub fn was_rebuilt(folder: &Path) -> bool {
    fs::remove_file(folder.join("stamp")).is_ok()
}

fn expect_sound(folder: &Path) {
    let verification = History::open(folder).unwrap().verify().unwrap();
    assert_eq!((verification.damage, verification.second_copy), (None, SecondCopy::Sound));
}

#[test]
fn neither_a_close_nor_a_kill_has_sled_rebuilt() {
    let folder = tempfile::tempdir().unwrap();
    host(folder.path(), "first").close();
    assert!(was_rebuilt(folder.path()));
    host(folder.path(), "closed").close();
    host(folder.path(), "killed").kill();
    host(folder.path(), "last").close();
    assert!(!was_rebuilt(folder.path()));
    expect_sound(folder.path());

    let copy = scratch_copy(folder.path());
    host(copy.path(), "copy").close();
    assert!(was_rebuilt(copy.path()));
}

#[test]
fn an_erasure_replaces_a_journal_that_a_keeper_and_a_reader_have_open() {
    let folder = tempfile::tempdir().unwrap();
    let (mut keeper, mut other) = (host(folder.path(), "keeper"), host(folder.path(), "other"));
    keeper.ok(json!({"op": "complete", "task": "keeper", "result": "a secret"}));
    let has_the_secret = || stored(folder.path()).windows(8).any(|bytes| bytes == b"a secret");
    let reader = History::open(folder.path()).unwrap();
    assert!(reader.verify().unwrap().is_ok() && has_the_secret());

    other.ok(json!({"op": "erase", "task": "keeper"}));
    let last = other.ok(json!({"op": "start"}))["position"].as_u64();
    assert_eq!(reader.read().map(|entry| entry.unwrap().commit.position).last(), last);
    drop(reader);
    other.close();
    keeper.close();
    assert!(!has_the_secret());
    expect_sound(folder.path());
}

#[test]
fn a_journal_that_was_moved_aside_and_never_replaced_is_read_and_put_back() {
    let folder = tempfile::tempdir().unwrap();
    let [journal, older, newer] =
        ["journal", "journal.displaced-1", "journal.displaced-2"].map(|name| folder.path().join(name));
    host(folder.path(), "first").close();
    fs::copy(&journal, &older).unwrap();
    host(folder.path(), "killed").kill();
    fs::rename(&journal, &newer).unwrap();
    assert_eq!(History::open(folder.path()).unwrap().verify().unwrap().head.position, 3);
    host(folder.path(), "last").ok(json!({"op": "task", "task": "killed"}));
    assert!(!older.exists() && !newer.exists() && !folder.path().join("aside").exists());
}

#[test]
fn a_damaged_journal_is_mended_from_sled_under_its_keeper() {
    let folder = tempfile::tempdir().unwrap();
    host(folder.path(), "first").close();
    let ledger = Ledger::open(folder.path()).unwrap();
    let mut journal = fs::File::options().write(true).open(folder.path().join("journal")).unwrap();
    std::io::Seek::seek(&mut journal, std::io::SeekFrom::Start(100)).unwrap();
    std::io::Write::write_all(&mut journal, b"damage").unwrap();
    assert!(!History::open(folder.path()).unwrap().verify().unwrap().is_ok());
    ledger.mend().unwrap();
    ledger.close().unwrap();
    drop(journal);
    expect_sound(folder.path());
}

#[test]
fn a_keeper_notices_that_its_journal_was_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::open(folder.path()).unwrap();
    ledger.send(Start::new()).unwrap();
    fs::rename(folder.path().join("journal"), folder.path().join("moved")).unwrap();
    fs::copy(folder.path().join("moved"), folder.path().join("journal")).unwrap();
    assert!(matches!(ledger.send(Start::new()), Err(Error::HostEnded(_))));
}

#[test]
fn the_folders_of_each_release_open() {
    for name in ["format-1", "format-1-killed", "format-2", "format-2-killed", "format-2-trimmed", "format-3"]
    {
        let folder = scratch_copy(&fixture(name));
        host(folder.path(), "newcomer").close();
        expect_sound(folder.path());
    }
}
