//! A copy has the same head as its source, or does not exist.

use std::fs::{self, File};
use std::path::Path;

use batonlog::{Error, Head, History, Ledger, SecondCopy, copy, protocol};

use crate::support::process::batonlog;
use crate::support::workload::Workload;

fn busy_ledger(folder: &Path) -> Head {
    let (ledger, mut workload) = (Ledger::open(folder).unwrap(), Workload::new(7));
    (0..400).for_each(|_| drop(protocol::answer(&ledger, workload.request())));
    ledger.close().unwrap();
    History::open(folder).unwrap().verify().unwrap().head
}

#[test]
fn from_a_folder_to_an_export_and_back() {
    let scratch = tempfile::tempdir().unwrap();
    let [first, export, second] = ["first", "export.jsonl", "second"].map(|name| scratch.path().join(name));
    let head = busy_ledger(&first);
    assert!(head.position > 200);
    assert_eq!((copy(&first, &export), copy(&export, &second)), (Ok(head), Ok(head)));
    assert_eq!(History::open(&second).unwrap().verify().unwrap().second_copy, SecondCopy::Sound);
    assert_eq!(Ledger::open(&second).unwrap().head(), Ok(head));
    for taken in [&export, &second, scratch.path()] {
        assert!(matches!(copy(&first, taken), Err(Error::NotEmpty(_))));
    }
}

#[test]
fn an_export_reads_as_people_save_it_and_not_once_it_is_edited_or_cut() {
    let scratch = tempfile::tempdir().unwrap();
    let [folder, export, target] = ["folder", "export.jsonl", "target"].map(|name| scratch.path().join(name));
    let head = busy_ledger(&folder);
    copy(&folder, &export).unwrap();
    let text = fs::read_to_string(&export).unwrap();

    let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    for saved in [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()] {
        fs::write(&export, saved).unwrap();
        assert_eq!(History::open(&export).unwrap().verify().unwrap().head, head);
    }

    let edited = text.lines().position(|line| line.contains("is done")).unwrap() as u64 + 1;
    let cut: String = text.split_inclusive('\n').take(10).collect();
    for (text, at) in [(text.replacen("is done", "is lost", 2), edited), (cut, 11)] {
        fs::write(&export, text).unwrap();
        assert!(matches!(copy(&export, &target), Err(Error::Damaged { position, .. }) if position == at));
        assert!(matches!(History::open(&target), Err(Error::NotFound(_))));
    }
}

#[test]
fn an_empty_ledger_has_an_export_and_an_empty_file_is_not_it() {
    let scratch = tempfile::tempdir().unwrap();
    let [folder, export, target] = ["folder", "export.jsonl", "target"].map(|name| scratch.path().join(name));
    Ledger::open(&folder).unwrap();
    assert_eq!((copy(&folder, &export), copy(&export, &target)), (Ok(Head::default()), Ok(Head::default())));
    fs::write(&export, "").unwrap();
    assert!(!History::open(&export).unwrap().verify().unwrap().is_ok());
}

#[test]
fn an_export_that_fails_leaves_the_earlier_one() {
    let scratch = tempfile::tempdir().unwrap();
    let [folder, export] = ["folder", "export.jsonl"].map(|name| scratch.path().join(name));
    let head = busy_ledger(&folder);
    let exports = || {
        batonlog()
            .args(["export", "--ledger"])
            .arg(&folder)
            .arg("-o")
            .arg(&export)
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(exports() && exports());
    File::options().write(true).open(folder.join("journal")).unwrap().set_len(5000).unwrap();
    assert!(!exports());
    assert_eq!(History::open(&export).unwrap().verify().unwrap().head, head);
}
