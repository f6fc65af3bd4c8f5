//! The journal and sled mend each other. Where neither can, the error names the position, and a salvage saves the rest.
//!
//! With no second copy, each byte of each frame is flipped, and frames and their ends are zeroed. Readers and
//! hosts must name that frame's position, and leave the journal as it is.

use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use batonlog::command::Start;
use batonlog::testing::{journal_frames, journal_header};
use batonlog::{Entry, Error, FORMAT, History, Ledger, Position, SecondCopy};

use crate::faults::disk::FaultyDisk;
use crate::faults::form::{Case, seed, size};
use crate::faults::image::Image;
use crate::faults::script::{closed_ledger, log};

fn open(folder: &Path) -> batonlog::Result<Ledger> {
    FaultyDisk::boot(folder).open_ledger()
}

fn frames(image: &mut Image) -> Vec<(Range<usize>, Range<Position>)> {
    journal_frames(image.bytes("journal"))
}

/// Changes the journal as a program would, so that its time shows it.
fn edit(image: &Image, change: impl FnOnce(&mut Vec<u8>)) -> Image {
    let mut image = image.clone();
    let (bytes, time) = image.0.get_mut(Path::new("journal")).unwrap();
    change(bytes);
    *time = SystemTime::now();
    image
}

fn without(image: &Image, parts: &[&str]) -> Image {
    let mut image = image.clone();
    parts.iter().for_each(|part| image.remove(part));
    image
}

fn position_of<T: std::fmt::Debug>(result: batonlog::Result<T>) -> Position {
    match result {
        Err(Error::Damaged { position, .. }) => position,
        other => panic!("expected damage, and got {other:?}"),
    }
}

/// Opening is enough. Gives what was put aside.
fn expect_mended(image: &Image, whole: &[Entry]) -> Image {
    let folder = image.restore();
    open(folder.path()).unwrap().close().unwrap();
    assert_eq!(log(folder.path()), whole);
    assert_eq!(History::open(folder.path()).unwrap().verify().unwrap().second_copy, SecondCopy::Sound);
    Image::of(&folder.path().join("aside"))
}

#[test]
fn a_damaged_record_is_never_taken_for_a_tear() {
    let (mut sealed, whole) = closed_ledger();
    // With the journal alone, nothing else can show that a commit is missing.
    sealed = without(&sealed, &["copy", "stamp-2"]);
    let (all, mut rng, mut cases) = (frames(&mut sealed), fastrand::Rng::with_seed(seed()), 0);
    let seal = all.last().unwrap().0.clone();
    let journal = sealed.bytes("journal").clone();
    let unsealed = edit(&sealed, |journal| journal[seal].fill(0));

    for (bytes, positions) in all.iter().filter(|(_, positions)| !positions.is_empty()) {
        // The mark after a text says nothing while the text is whole.
        let is_in_a_mark =
            |at: &usize| (bytes.end - 4..bytes.end).contains(at) && journal[bytes.end - 4..][..4] == [0; 4];
        let mut harms: Vec<_> = bytes.clone().filter(|at| !is_in_a_mark(at)).map(|at| at..at + 1).collect();
        rng.shuffle(&mut harms);
        harms.truncate(size(1, usize::MAX));
        // What a tear would look like: the end of the frame is zeros, or all of it is.
        harms.extend([bytes.start + bytes.len() / 2..bytes.end, bytes.clone()]);
        let is_last = positions.end > whole.len() as u64;
        for (harm, image) in harms.iter().flat_map(|harm| {
            [(harm, &sealed), (harm, &unsealed)].into_iter().take(if is_last { 1 } else { 2 })
        }) {
            let _case = Case::new(harm);
            let image = edit(image, |journal| match &mut journal[harm.clone()] {
                [byte] => *byte ^= rng.u8(1..),
                many => many.fill(0),
            });
            let folder = image.restore();
            let read: batonlog::Result<Vec<_>> = History::open(folder.path()).unwrap().read().collect();
            assert_eq!(position_of(read), positions.start);
            assert_eq!(position_of(open(folder.path())), positions.start);
            assert!(std::fs::read(folder.path().join("journal")).unwrap() == image.0[Path::new("journal")].0);
            cases += 1;
        }
    }
    println!("damaged records: {cases}");
}

#[test]
fn a_torn_tail_is_dropped_and_kept_aside_unless_sled_has_it() {
    let (mut image, whole) = closed_ledger();
    let all = frames(&mut image);
    let [.., (last, _), (seal, _)] = &all[..] else { panic!("too few frames") };
    let torn = edit(&without(&image, &["stamp-2"]), |journal| journal[last.start + 40..seal.end].fill(0));
    expect_mended(&torn, &whole);

    let folder = without(&torn, &["copy"]).restore();
    assert_eq!(log(folder.path()), whole[..whole.len() - 1]);
    open(folder.path()).unwrap().send(Start::new()).unwrap();
    let aside = Image::of(&folder.path().join("aside"));
    let kept: Vec<_> = aside.0.values().map(|(bytes, _)| bytes).collect();
    assert!(
        kept.len() == 1 && kept[0].len() > 24 && image.bytes("journal")[last.clone()].starts_with(kept[0])
    );
}

#[test]
fn sled_mends_the_journal() {
    let (mut image, whole) = closed_ledger();
    let middle = frames(&mut image)[9].0.clone();
    for mut damaged in [
        edit(&image, |journal| journal[middle.start + 30] ^= 1),
        edit(&image, |journal| journal.truncate(middle.start)),
        edit(&image, |journal| journal[middle.start..].fill(0)),
        edit(&without(&image, &["keeper.lock"]), |journal| journal[0] ^= 1),
    ] {
        let aside = expect_mended(&damaged, &whole);
        assert!(
            aside.0.values().any(|(bytes, _)| bytes == damaged.bytes("journal")),
            "the damaged copy is gone"
        );
    }
    expect_mended(&without(&image, &["journal", "keeper.lock"]), &whole);
}

#[test]
fn the_journal_mends_sled() {
    let (mut image, whole) = closed_ledger();
    expect_mended(&without(&image, &["copy"]), &whole);

    image.bytes("copy/db").truncate(100);
    let verification = History::open(image.restore().path()).unwrap().verify().unwrap();
    assert!(verification.damage.is_none() && !verification.is_ok(), "{verification:?}");
    assert!(expect_mended(&image, &whole).0.is_empty(), "a copy that the journal replaces is no evidence");
}

#[test]
fn each_copy_gives_what_the_other_lacks() {
    let (older, _) = closed_ledger();
    let folder = older.restore();
    open(folder.path()).unwrap().send(Start::new()).unwrap();
    let (mut image, whole) = (without(&Image::of(folder.path()), &["copy"]), log(folder.path()));
    image.0.extend(older.0.into_iter().filter(|(name, _)| name.starts_with("copy")));
    let early = frames(&mut image)[3].0.clone();
    expect_mended(&edit(&image, |journal| journal[early].fill(0)), &whole);
}

#[test]
fn a_salvage_saves_what_comes_before_a_loss_and_changes_nothing() {
    let (mut image, whole) = closed_ledger();
    let (bytes, positions) = frames(&mut image)[9].clone();
    let lost = Some(positions.start..=whole.len() as u64);
    for (damaged, lost, more) in [
        (edit(&without(&image, &["copy"]), |journal| journal[bytes.start + 30] ^= 1), lost.clone(), false),
        (edit(&without(&image, &["copy"]), |journal| journal.truncate(bytes.start)), lost, false),
        (edit(&without(&image, &["copy", "stamp-2"]), |journal| journal.truncate(bytes.start)), None, true),
    ] {
        let (old, new) = (damaged.restore(), tempfile::tempdir().unwrap());
        assert_eq!(position_of(open(old.path())), positions.start);
        let before = Image::of(old.path());
        let salvage = batonlog::salvage(old.path(), new.path()).unwrap();
        assert!(Image::of(old.path()) == before);
        assert_eq!((salvage.lost, salvage.more_may_be_lost), (lost, more));
        assert_eq!(log(new.path()), whole[..positions.start as usize - 1]);
        open(new.path()).unwrap().send(Start::new()).unwrap();
    }
}

#[test]
fn a_newer_format_is_refused_and_not_mended() {
    let newer = journal_header(FORMAT + 1);
    let image = edit(&closed_ledger().0, |journal| journal[..newer.len()].copy_from_slice(&newer));
    let folder = image.restore();
    for refusal in [open(folder.path()).err(), History::open(folder.path()).err()] {
        let named = format!("format {}", FORMAT + 1);
        assert!(matches!(&refusal, Some(Error::Incompatible(why)) if why.contains(&named)), "{refusal:?}");
    }
    assert!(Image::of(folder.path()) == image);
}

#[test]
fn another_folder_is_never_taken_for_the_remains_of_a_ledger() {
    for name in ["journal", "stamp-2", "socket", "hosts", "hosts/web.lock", "copy/db"] {
        let image = Image([(name.into(), (b"someone's own".to_vec(), SystemTime::now()))].into());
        let folder = image.restore();
        assert!(matches!(Ledger::open(folder.path()), Err(Error::NotALedger(_))), "{name}");
        assert_eq!(Image::of(folder.path()).names_under(""), image.names_under(""));
    }
}
