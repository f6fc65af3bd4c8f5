//! Cuts the power at a random call to the disk, starts again from what is left, and cuts it again.
//!
//! Each unsynced sector is kept, dropped or torn, and each unsynced folder entry kept or dropped. sled and
//! the small files become older, damaged or missing, and each checkpoint missing, empty, cut or damaged.
//!
//! The last head that a host heard must be in the log, a host must open the folder and write, and all answers
//! must be those of a plain replay.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use batonlog::command::Start;
use batonlog::testing::{journal_frames, journal_header};
use batonlog::{Error, Head, History, Ledger};
use fastrand::Rng;

use crate::faults::disk::{FaultyDisk, LANDINGS};
use crate::faults::form::{Case, seed, size};
use crate::faults::image::Image;
use crate::faults::script::{EARLIER_FOLDERS, command, log};
use crate::support::checkpoints::{Plain, answers};
use crate::support::folders::fixture;
use crate::support::workload::Workload;

const CUTS_FOR_EACH_LEDGER: u64 = 8;
/// Enough to reach the first commit after an upgrade.
const UPGRADE_CALLS: usize = 20;

#[derive(Debug, Default)]
struct Counts {
    cuts: usize,
    acknowledged: usize,
    tears: usize,
    after_a_failure: usize,
    /// How many were left, sound or not.
    checkpoints: usize,
}

#[test]
fn no_acknowledged_commit_is_lost() {
    let mut counts = Counts::default();
    for ledger in 0..size(48, 1000) / CUTS_FOR_EACH_LEDGER {
        let mut workload = Workload::new(seed() << 32 | ledger);
        let (mut image, mut heard) = (Image::default(), Head::default());
        for cut in 0..CUTS_FOR_EACH_LEDGER {
            let _case = Case::new((ledger, cut));
            let at = if workload.rng.u8(..4) == 0 { 0..12 } else { 12..50 };
            image =
                work_until_the_cut(&image, workload.rng.usize(at), &mut workload, &mut heard, &mut counts);
            counts.tears += usize::from(expect_history(&image, heard));
        }
    }
    println!("power cuts: {counts:?}");
    assert!(counts.tears > 0 && counts.acknowledged > 0 && counts.checkpoints > 0, "{counts:?}");
}

#[test]
fn an_upgrade_is_whole_or_not_begun() {
    let (mut counts, mut formats) = (Counts::default(), BTreeSet::new());
    for (name, round) in
        EARLIER_FOLDERS.into_iter().flat_map(|name| (0..size(1, 10)).map(move |round| (name, round)))
    {
        let (start, head) =
            (Image::of(&fixture(name)), History::open(fixture(name)).unwrap().head().unwrap());
        for at in 0..UPGRADE_CALLS {
            let _case = Case::new((name, round, at));
            let (mut workload, mut heard) = (Workload::new(seed() << 32 | round << 8 | at as u64), head);
            let mut image = work_until_the_cut(&start, at, &mut workload, &mut heard, &mut counts);
            expect_history(&image, heard);
            formats.insert(image.bytes("journal").starts_with(&journal_header(batonlog::FORMAT)));
        }
    }
    println!("power cuts in an upgrade: {counts:?}");
    assert_eq!(formats.len(), 2, "the cuts are all on one side of the switch");
}

fn work_until_the_cut(
    start: &Image,
    at: usize,
    workload: &mut Workload,
    heard: &mut Head,
    counts: &mut Counts,
) -> Image {
    let root = start.restore();
    let folder = if start.0.is_empty() { root.path().join("new/ledger") } else { root.path().into() };
    let (disk, left) = (FaultyDisk::boot(&folder), Arc::new(OnceLock::new()));
    let mut rng = workload.rng.fork();
    // A failure that lasts is also what a kill looks like: the next keeper finds writes that were never synced.
    if rng.u8(..3) == 0 {
        let first = at.saturating_sub(rng.usize(..10));
        disk.fail(first..first + rng.usize(1..8), LANDINGS[rng.usize(..3)]);
    }
    let (cut, older) = (left.clone(), start.clone());
    disk.before_each_call(move |state| {
        if state.calls == at && cut.get().is_none() {
            let _ = cut.set(unsync_the_rest(state.cut(&mut rng), &older, &mut rng));
        }
    });

    let mut host: Option<Ledger> = None;
    while left.get().is_none() {
        let Some(ledger) = &host else {
            host = disk.open_ledger().inspect_err(expect_disk_failure).ok();
            continue;
        };
        match workload.rng.u8(..16) {
            0 | 1 => host = None,
            2 => drop(ledger.mend().inspect_err(expect_disk_failure)),
            _ => {
                let mut batch: Vec<_> =
                    (0..workload.rng.u8(..4)).map(|_| command(&workload.request())).collect();
                let title_bytes = if workload.rng.u8(..16) == 0 { 60_000 } else { 2_000 };
                batch.push(Start::new().title("x".repeat(workload.rng.usize(..title_bytes))).into());
                let (size, done) = (batch.len(), ledger.send_all(batch).pop().unwrap());
                let head =
                    done.inspect_err(expect_disk_failure).map(|done| (done.position, ledger.head().unwrap()));
                if let (Ok((position, head)), None) = (head, left.get()) {
                    assert!(head.position >= position.max(heard.position + 1));
                    (*heard, counts.acknowledged) = (head, counts.acknowledged + size);
                }
            }
        }
    }
    counts.after_a_failure += usize::from(!disk.state().failed.is_empty());
    let image = left.get().unwrap().clone();
    counts.cuts += 1;
    counts.checkpoints += image.names_under("checkpoints").len();
    image
}

fn expect_disk_failure(error: &Error) {
    assert!(error.to_string().contains("the disk failed"), "{error:?}");
}

/// sled and the small files do their own I/O, so each is as it is, older, damaged or missing.
fn unsync_the_rest(mut image: Image, older: &Image, rng: &mut Rng) -> Image {
    for part in ["sled", "stamp", "sled-2", "copy", "stamp-2", "keeper.lock", "keeper.pid", "hosts"] {
        match (rng.u8(..5), rng.choice(image.names_under(part))) {
            (0, _) => image.remove(part),
            (1, _) => {
                image.remove(part);
                image.0.extend(
                    older.names_under(part).into_iter().map(|name| (name.clone(), older.0[&name].clone())),
                );
            }
            (2, Some(name)) => drop(image.harm(&name, rng)),
            _ => {}
        }
    }
    // A removal is no more durable than a write.
    let removed = older.names_under("checkpoints").into_iter().filter(|_| rng.u8(..4) == 0);
    image.0.extend(removed.map(|name| (name.clone(), older.0[&name].clone())));
    for name in image.names_under("checkpoints") {
        let bytes = image.bytes(&name);
        match rng.u8(..10) {
            0 => bytes.clear(),
            1 => bytes.truncate(rng.usize(..=bytes.len())),
            2 => bytes.chunks_mut(512).filter(|_| rng.bool()).for_each(|sector| sector.fill(0)),
            3 => drop(image.harm(&name, &mut *rng)),
            4 => drop(image.0.remove(&name)),
            _ => {}
        }
    }
    image.remove("aside");
    image
}

/// Readers and hosts both find all that was heard. Says whether the journal was torn.
fn expect_history(image: &Image, heard: Head) -> bool {
    let folder = image.restore();
    let journal = image.0.get(Path::new("journal")).map_or(&[][..], |(bytes, _)| bytes);
    let read = if journal.is_empty() { Vec::new() } else { log(folder.path()) };
    if let Some(last) = heard.position.checked_sub(1) {
        assert_eq!(read.get(last as usize).map(|entry| entry.hash), Some(heard.hash), "{heard:?} is lost");
    }

    if !read.is_empty() {
        let at_the_end = |history: History| answers!(history.at(read.len() as u64).unwrap());
        assert_eq!(
            at_the_end(History::open(folder.path()).unwrap()),
            at_the_end(Plain::of(folder.path()).history())
        );
    }

    let ledger = FaultyDisk::boot(folder.path()).open_ledger().unwrap();
    ledger.send(Start::new()).unwrap();
    assert_eq!(answers!(ledger), answers!(Plain::of(folder.path()).end()));
    assert_eq!(log(folder.path())[..read.len()], read);

    let end = journal_frames(journal).pop().map_or(0, |(bytes, _)| bytes.end);
    let torn = journal[end..].iter().any(|byte| *byte != 0);
    assert_eq!(
        torn,
        Image::of(&folder.path().join("aside"))
            .0
            .keys()
            .any(|name| name.to_str().unwrap().starts_with("tear"))
    );
    torn
}
