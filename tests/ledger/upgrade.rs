//! What an earlier release wrote is read as it is and upgraded whole. What a later one writes is refused by name.

use std::fs::{self, File};
use std::path::Path;

use batonlog::command::Start;
use batonlog::testing::{extend_journal, journal_header};
use batonlog::{Cause, Entry, Error, FORMAT, Head, History, Ledger, SecondCopy};
use batonlog_core::stored::{self, Unreadable};

use crate::support::checkpoints::answers;
use crate::support::folders::{contents, fixture, scratch_copy};
use crate::support::process::batonlog;

const CLOSED: &str = "55c3a7fa1a2dd54e1e27f9691b97aa0f3edf2eebd262ffb8c68a61d7fae74c0a";
const CLOSED_2: &str = "9aea8d8e45be4bbef9e5b9c6c607d6048064eb23177f702c7281a7387d4974f9";
const KILLED: &str = "4c4f3ae87fa0f73aef062756bbf478516c3d5ff64c753e9a6c1524e26b515665";

/// The fixtures, each with the head that its release gave.
const FIXTURES: [(&str, u64, &str); 7] = [
    ("format-1", 33, CLOSED),
    ("format-1-killed", 4, KILLED),
    ("format-1.jsonl", 33, CLOSED),
    ("format-2", 54, CLOSED_2),
    ("format-2.jsonl", 54, CLOSED_2),
    ("format-2-killed", 3, "29e14b0e2dc00d5f7383b3e1775a98b1758fa463cee5bf1669d77c28e9d88dfc"),
    ("format-2-trimmed", 13, "6eb6d0ac9057b692df32e570e84b09349f68a096bc3a7f3c651c976a6f74b8eb"),
];

fn entries(place: &Path) -> Vec<Entry> {
    History::open(place).unwrap().read().map(Result::unwrap).collect()
}

fn has_format(folder: &Path, format: u32) -> bool {
    fs::read(folder.join("journal")).unwrap().starts_with(&journal_header(format))
}

#[test]
fn readers_change_no_byte() {
    let fixtures = scratch_copy(&fixture(""));
    let before = contents(fixtures.path());
    for (name, position, hash) in FIXTURES {
        let place = fixtures.path().join(name);
        let verification = History::open(&place).unwrap().verify().unwrap();
        assert_eq!(verification.head, Head { position, hash: hash.parse().unwrap() });
        match verification.second_copy {
            SecondCopy::Unchecked(why) => assert!(place.is_dir() && why.contains("earlier format"), "{why}"),
            found => assert!(place.is_file() && found == SecondCopy::Absent, "{found:?}"),
        }
        let (past, verify) = (format!("tasks --at {}", position - 1), format!("verify --head {hash}"));
        for line in ["tree", "show P", "why P", "log", &past, "export", &verify] {
            let output = batonlog().args(line.split(' ')).arg("--ledger").arg(&place).output().unwrap();
            assert!(output.status.success(), "{line} of {name}: {output:?}");
        }
    }
    assert!(contents(fixtures.path()) == before);
}

#[test]
fn a_host_upgrades_it_and_every_copy_keeps_the_hashes() {
    for (name, position, _) in FIXTURES {
        let (old, scratch) = (fixture(name), tempfile::tempdir().unwrap());
        let folder = if old.is_dir() { scratch_copy(&old) } else { tempfile::tempdir().unwrap() };
        let folder = folder.path();
        if old.is_file() {
            batonlog::copy(&old, folder).unwrap();
        }
        let ledger = Ledger::open(folder).unwrap();
        assert_eq!(
            answers!(ledger.at(position).unwrap()),
            answers!(History::open(&old).unwrap().at(position).unwrap())
        );
        if name.ends_with("killed") {
            assert_eq!(ledger.task("B").unwrap().cause, Some(Cause::HostDied));
        }
        assert!(ledger.send(Start::new().task("P").title("The parent").key("first")).unwrap().replayed);
        ledger.send(Start::new().task("new").title("Of the newer format")).unwrap();
        ledger.close().unwrap();
        assert!(has_format(folder, FORMAT));
        assert!(["sled", "aside"].iter().all(|left| !folder.join(left).exists()), "{name}");
        // The stamp keeps the first release from beginning another ledger here, should the journal be lost.
        assert!(fs::read_to_string(folder.join("stamp")).unwrap().contains("later format"));

        let mixed = entries(folder);
        assert!(mixed.last().unwrap().commit.position > position && mixed.starts_with(&entries(&old)));
        let [export, from_export, from_folder] =
            ["export.jsonl", "a", "b"].map(|name| scratch.path().join(name));
        for (from, to) in [(folder, &export), (&export, &from_export), (folder, &from_folder)] {
            batonlog::copy(from, to).unwrap();
            assert_eq!(entries(to), mixed);
            assert!(History::open(to).unwrap().verify().unwrap().is_ok());
        }
        assert_eq!(History::open(folder).unwrap().verify().unwrap().second_copy, SecondCopy::Sound);
    }
}

#[test]
fn a_live_host_of_the_first_release_holds_the_upgrade_off() {
    // The first has joined, and the second has not.
    for host in ["d8334117aa5947a3989d935c172fd7f3", "0123456789abcdef0123456789abcdef"] {
        let folder = scratch_copy(&fixture("format-1-killed"));
        let life = File::create(folder.path().join(format!("hosts/{host}.lock"))).unwrap();
        life.lock().unwrap();
        let history =
            || ["journal", "stamp", "sled/db"].map(|name| fs::read(folder.path().join(name)).unwrap());
        let before = history();

        let error = Ledger::open(folder.path()).unwrap_err();
        let advice = "1 of its hosts is of an older batonlog; close that";
        assert!(matches!(&error, Error::Incompatible(why) if why.contains(advice)), "{error:?}");
        assert!(history() == before && !folder.path().join("stamp-2").exists());

        life.unlock().unwrap();
        Ledger::open(folder.path()).unwrap();
        assert!(has_format(folder.path(), FORMAT));
    }
}

#[test]
fn a_live_host_of_format_2_holds_the_upgrade_off() {
    let folder = scratch_copy(&fixture("format-2-killed"));
    let life = File::open(folder.path().join("hosts/58e7e6b23a204e1fad915c1c74bc1f83.lock")).unwrap();
    life.lock().unwrap();
    let error = Ledger::open(folder.path()).unwrap_err();
    assert!(matches!(&error, Error::Incompatible(why) if why.contains("an older batonlog")), "{error:?}");
    assert!(has_format(folder.path(), 2));

    life.unlock().unwrap();
    Ledger::open(folder.path()).unwrap();
    assert!(has_format(folder.path(), FORMAT));
}

#[test]
fn a_commit_of_a_later_release_is_no_damage() {
    let sound = tempfile::tempdir().unwrap();
    Ledger::open(sound.path()).unwrap().send(Start::new()).unwrap();
    let mut commit = entries(sound.path()).pop().unwrap().commit;
    commit.position += 1;
    let (body, texts) = stored::pack(&commit);
    // The format's number, and each tag.
    let later = (1..body.len()).map(|at| [&body[..at], &[250], &body[at + 1..]].concat());
    let later: Vec<_> =
        later.filter(|body| matches!(stored::unpack(body, &texts), Err(Unreadable::Newer(_)))).collect();
    assert!(later.len() > 1);

    for (body, stamped) in later.iter().flat_map(|body| [(body, true), (body, false)]) {
        let folder = scratch_copy(sound.path());
        let (folder, journal) = (folder.path(), folder.path().join("journal"));
        fs::write(
            &journal,
            extend_journal(&fs::read(&journal).unwrap(), vec![(body.clone(), texts.clone())]).unwrap(),
        )
        .unwrap();
        if !stamped {
            fs::remove_file(folder.join("stamp-2")).unwrap();
        }
        let kept = || {
            let mut files = contents(folder);
            files.remove(Path::new("stamp-2"));
            files
        };
        let (before, history, copy) = (kept(), History::open(folder).unwrap(), tempfile::tempdir().unwrap());
        for error in [
            history.verify().err(),
            history.snapshot().err(),
            history.export(Vec::new()).err(),
            history.copy_to(copy.path()).err(),
            Ledger::open(folder).err(),
        ] {
            let named = format!("a newer batonlog wrote commit {}", commit.position);
            assert!(matches!(&error, Some(Error::Incompatible(why)) if why.contains(&named)), "{error:?}");
        }
        assert_eq!(history.at(1).unwrap().tasks(None).unwrap().len(), 1);
        assert!(kept() == before, "something was mended or moved");
    }
}
