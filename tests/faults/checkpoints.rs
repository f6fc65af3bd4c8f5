//! Harms a checkpoint. No answer changes, `verify` names it, and a host writes it again.
//!
//! A byte of it is flipped, or it is cut or deleted, before a host opens or under one.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use batonlog::command::{Complete, Delegate, Start};
use batonlog::testing::journal_frames;
use batonlog::{Command, EventFilter, History, Ledger, SecondCopy};
use fastrand::Rng;

use crate::faults::form::{Case, seed, size};
use crate::faults::image::{Harm, Image};
use crate::faults::script::log;
use crate::support::checkpoints::{self, Plain, answers};
use crate::support::folders::contents;

const SPACING: u64 = 10;
const FAMILIES: usize = 45;

fn family(number: usize) -> [Command; 4] {
    let (parent, child) = (format!("p{number}"), format!("c{number}"));
    [
        Start::new().task(&parent).key(&parent).into(),
        Delegate::new(&parent).child(&child).into(),
        Complete::new(&child).result(format!("result {number}")).into(),
        Complete::new(&parent).into(),
    ]
}

/// A closed ledger with short checkpoints, after a long one of several pages.
fn sound(salt: usize) -> Image {
    let folder = tempfile::tempdir().unwrap();
    let ledger = checkpoints::open(folder.path(), SPACING);
    assert!(ledger.send_all((salt..salt + FAMILIES).flat_map(family)).iter().all(Result::is_ok));
    ledger.close().unwrap();
    Image::of(folder.path())
}

fn second_copy(folder: &Path) -> SecondCopy {
    let verification = History::open(folder).unwrap().verify().unwrap();
    assert_eq!(verification.damage, None);
    verification.second_copy
}

/// Asks for a row of each kind that the answers lack. None of it makes a commit.
fn expect_keys_and_events(ledger: &Ledger) {
    for number in (0..FAMILIES).step_by(4) {
        assert!(ledger.send_all(family(number).into_iter().take(1))[0].as_ref().unwrap().replayed);
        let events = ledger.events(EventFilter::new().task(format!("c{number}")).kind("completed"));
        assert_eq!(events.unwrap().len(), 1);
    }
}

#[test]
fn before_a_host_opens_or_under_it() {
    let (sound, mut outcomes) = (sound(0), BTreeMap::<&str, usize>::new());
    let (whole, names) = (sound.restore(), sound.names_under("checkpoints"));
    let (expected, files) =
        (answers!(Plain::of(whole.path()).end()), contents(&whole.path().join("checkpoints")));
    for round in 0..size(10, 200) {
        let (mut rng, mut image) = (Rng::with_seed(seed() << 32 | round), sound.clone());
        let name = if round % 4 == 0 { rng.choice(&names).unwrap() } else { &names[0] };
        let (harm, live) = (image.harm(name, &mut rng), rng.bool());
        let (_case, folder) = (Case::new((round, name, harm, live)), sound.restore());
        let folder = folder.path();

        let early = live.then(|| {
            (checkpoints::open(folder, SPACING), History::open(folder).unwrap().snapshot().unwrap())
        });
        match image.0.get(name) {
            Some((bytes, _)) => fs::write(folder.join(name), bytes).unwrap(),
            None => fs::remove_file(folder.join(name)).unwrap(),
        }
        let (found, file) = (second_copy(folder), name.file_name().unwrap().to_str().unwrap());
        let named = matches!(&found, SecondCopy::Damaged(why) if why.contains(file));
        assert_eq!(named, !matches!(harm, Harm::Delete), "{found:?}");

        let (ledger, snapshot) = early.unwrap_or_else(|| {
            let snapshot = History::open(folder).unwrap().snapshot().unwrap();
            (checkpoints::open(folder, SPACING), snapshot)
        });
        assert_eq!(answers!(snapshot), expected);
        assert_eq!(answers!(ledger), expected);
        expect_keys_and_events(&ledger);
        ledger.close().unwrap();

        // A host checks only the pages that it reads, and each one reads the first.
        let is_whole = || contents(&folder.join("checkpoints")) == files;
        let outcome = match harm {
            _ if is_whole() => "written again by a host that met it",
            Harm::Flip { at: 4096.., .. } | Harm::Cut { length: 4096.. } => {
                checkpoints::open(folder, SPACING).mend().unwrap();
                "written again by `mend`"
            }
            _ => {
                assert!(live, "a host passed over it");
                checkpoints::open(folder, SPACING);
                "written again by the next host"
            }
        };
        assert!(is_whole(), "{outcome}: {:?}", checkpoints::names(folder));
        *outcomes.entry(outcome).or_default() += 1;
    }
    println!("damaged checkpoints: {outcomes:?}");
    assert!(outcomes["written again by a host that met it"] > size(5, 100), "{outcomes:?}");
}

#[test]
fn those_of_another_ledger_are_not_believed() {
    let (mut image, other) = (sound(0), sound(100));
    assert_eq!(image.names_under("checkpoints"), other.names_under("checkpoints"));
    image.0.extend(other.0.into_iter().filter(|(name, _)| name.starts_with("checkpoints")));
    let folder = image.restore();
    let expected = answers!(Plain::of(folder.path()).end());

    assert!(matches!(second_copy(folder.path()), SecondCopy::Damaged(_)));
    assert_eq!(answers!(History::open(folder.path()).unwrap().snapshot().unwrap()), expected);
    assert_eq!(answers!(checkpoints::open(folder.path(), SPACING)), expected);
    assert_eq!(second_copy(folder.path()), SecondCopy::Sound);
}

#[test]
fn damage_to_the_journal_behind_them_is_mended_and_costs_no_new_commit() {
    let folder = sound(0).restore();
    let (folder, journal) = (folder.path(), folder.path().join("journal"));
    let ledger = checkpoints::open(folder, SPACING);
    assert!((FAMILIES..FAMILIES + 5).all(|number| ledger.send_all(family(number)).iter().all(Result::is_ok)));
    ledger.close().unwrap();
    let (before, mut bytes) = (log(folder), fs::read(&journal).unwrap());
    let (first, _) = journal_frames(&bytes).swap_remove(0);
    bytes[first].fill(0);
    fs::write(&journal, bytes).unwrap();

    let ledger = checkpoints::open(folder, SPACING);
    ledger.send(Start::new().task("new")).unwrap();
    ledger.close().unwrap();
    assert!(log(folder).starts_with(&before));
    Plain::of(folder).end().task("new").unwrap();
    assert_eq!(second_copy(folder), SecondCopy::Sound);
}
