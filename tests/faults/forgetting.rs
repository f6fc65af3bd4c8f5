//! Erases and trims while the disk fails, the power goes and hosts are killed, with another host writing.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use batonlog::command::{Complete, Erase, Start, Trim};
use batonlog::testing::journal_frames;
use batonlog::{Command, Error, EventFilter, History, Ledger, ProblemKind, Stuck};
use fastrand::Rng;

use crate::faults::disk::{FaultyDisk, LANDINGS};
use crate::faults::form::{Case, seed, size};
use crate::faults::image::Image;
use crate::support::folders::stored;
use crate::support::forgetting::{self, SECRET, has};

/// More than an erasure or a trim makes, with another host's in between.
const CALLS: usize = 36;
/// The first commit after those of `doomed`.
const BEFORE: u64 = 4;

/// A closed ledger in which `doomed` has the secret, and is old and finished.
fn start() -> Image {
    let folder = tempfile::tempdir().unwrap();
    let ledger = FaultyDisk::boot(folder.path()).open_ledger().unwrap();
    ledger.send(Start::new().task("first").title("first")).unwrap();
    ledger.send(Start::new().task("doomed").title(SECRET)).unwrap();
    ledger.send(Complete::new("doomed").result(SECRET.repeat(500))).unwrap();
    // This title fills a frame of the rewritten journal.
    ledger.send(Start::new().title("x".repeat(65_536))).unwrap();
    ledger.close().unwrap();
    Image::of(folder.path())
}

fn commands() -> [Command; 2] {
    [Erase::new("doomed").into(), Trim::new(BEFORE).into()]
}

/// Sends the command while another host writes. `arm` is called first, and `heard` with each task that was started.
fn beside_a_writer(
    disk: &FaultyDisk,
    command: &Command,
    arm: impl FnOnce(),
    heard: &(dyn Fn(String) + Sync),
) -> Result<(), Error> {
    let (ledger, done) = (disk.open_ledger().unwrap(), AtomicBool::new(false));
    let writer = ledger.another_host("writer").unwrap();
    arm();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for task in
                (0..6).map(|number| format!("kept{number}")).take_while(|_| !done.load(Ordering::Relaxed))
            {
                writer
                    .send(Start::new().task(&task).title(&task))
                    .into_iter()
                    .for_each(|_| heard(task.clone()));
                std::thread::sleep(Duration::from_millis(3));
            }
        });
        let sent = ledger.send(command.clone()).map(drop);
        done.store(true, Ordering::Relaxed);
        sent
    })
}

/// The text is shown until its commit, and is in no file after the next host. Says whether it is gone.
fn expect_whole(folder: &Path, kept: &[String]) -> bool {
    let history = History::open(folder).unwrap();
    let gone = history.snapshot().unwrap().task("doomed").map_or(true, |task| task.erased);
    let mut export = Vec::new();
    history.export(&mut export).unwrap();
    assert_eq!(has(&export, SECRET), !gone);
    assert_eq!(history.at(BEFORE).unwrap().task("doomed").is_ok_and(|task| task.result.is_some()), !gone);

    let ledger = FaultyDisk::boot(folder).open_ledger().unwrap();
    assert_eq!(has(format!("{:?}", ledger.events(EventFilter::new()).unwrap()).as_bytes(), SECRET), !gone);
    for task in kept.iter().map(String::as_str).chain(["first"]) {
        assert_eq!(ledger.task(task).unwrap().title.as_deref(), Some(task));
    }
    ledger.close().unwrap();
    assert_eq!(has(&stored(folder), SECRET), !gone);
    let verification = history.verify().unwrap();
    assert!(verification.is_ok(), "{verification:?}");
    gone
}

#[test]
fn under_a_failing_disk() {
    let (start, mut rng, mut outcomes) = (start(), Rng::with_seed(seed()), [0; 3]);
    for (command, call) in
        commands().iter().flat_map(|command| (0..CALLS).step_by(size(2, 1)).map(move |call| (command, call)))
    {
        for _ in 0..size(1, 12) {
            let (lasting, landing) = ([1, usize::MAX >> 1][rng.usize(..2)], LANDINGS[rng.usize(..3)]);
            let _case = Case::new((command.op(), call, lasting, landing));
            let (folder, kept) = (start.restore(), Mutex::new(Vec::new()));
            let disk = FaultyDisk::boot(folder.path());
            let arm = || {
                let first = disk.state().calls + call;
                disk.fail(first..first + lasting, landing);
            };
            let sent = beside_a_writer(&disk, command, arm, &|task| kept.lock().unwrap().push(task));
            assert!(sent.is_err() || !has(&stored(folder.path()), SECRET));
            let gone = expect_whole(folder.path(), &kept.into_inner().unwrap());
            match sent {
                Ok(()) => assert!(gone),
                Err(Error::OutcomeUnknown(_)) => {}
                Err(ref error) => assert!(!gone, "it happened, and the reply was {error:?}"),
            }
            outcomes[usize::from(gone) + usize::from(sent.is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|count| *count > 0), "undone, left to the next host, done: {outcomes:?}");
}

#[test]
fn under_a_power_cut() {
    let (start, mut rng, mut outcomes) = (start(), Rng::with_seed(seed()), [0; 2]);
    for (command, call) in
        commands().iter().flat_map(|command| (0..CALLS).step_by(size(2, 1)).map(move |call| (command, call)))
    {
        for _ in 0..size(1, 12) {
            let _case = Case::new((command.op(), call));
            let (folder, left, kept) = (start.restore(), Arc::new(OnceLock::new()), Mutex::new(Vec::new()));
            let (disk, cut, mut chance) = (FaultyDisk::boot(folder.path()), left.clone(), rng.fork());
            let arm = || {
                let at = disk.state().calls + call;
                disk.before_each_call(move |state| {
                    if state.calls == at {
                        cut.get_or_init(|| state.cut(&mut chance));
                    }
                });
            };
            let heard = |task| kept.lock().unwrap().extend(left.get().is_none().then_some(task));
            beside_a_writer(&disk, command, arm, &heard).unwrap();
            let was_answered = left.get().is_none();
            let image = left.get().cloned().unwrap_or_else(|| disk.state().cut(&mut rng));
            let gone = expect_whole(image.restore().path(), &kept.lock().unwrap());
            assert!(gone || !was_answered);
            outcomes[usize::from(gone)] += 1;
        }
    }
    assert!(outcomes.iter().all(|count| *count > 0), "the cuts are all on one side: {outcomes:?}");
}

/// The zeros share sectors with other commits, and a cut can leave any of those sectors torn.
#[test]
fn a_half_zeroed_text_is_erased_and_its_neighbours_are_whole() {
    let (start, mut rng, cuts) = (start(), Rng::with_seed(seed()), Arc::new(Mutex::new(Vec::new())));
    let folder = start.restore();
    let (disk, left) = (FaultyDisk::boot(folder.path()), cuts.clone());
    let ledger = disk.open_ledger().unwrap();
    disk.before_each_call(move |state| {
        left.lock().unwrap().extend((0..size(4, 60)).map(|_| state.cut(&mut rng)))
    });
    ledger.send(Erase::new("doomed")).unwrap();
    disk.before_each_call(|_| {});

    let copies_in =
        |image: &mut Image, name| String::from_utf8_lossy(image.bytes(name)).matches(SECRET).count();
    let mut half_zeroed = [0; 2];
    for mut image in std::mem::take(&mut *cuts.lock().unwrap()) {
        for (name, count) in ["journal", "copy/texts"].into_iter().zip(&mut half_zeroed) {
            if (1..500).contains(&copies_in(&mut image, name)) {
                *count += 1;
                assert!(expect_whole(image.restore().path(), &[]));
            }
        }
    }
    assert!(half_zeroed.iter().all(|count| *count > 0), "no cut fell inside the zeroing: {half_zeroed:?}");
}

#[test]
fn a_text_that_is_zeroed_with_no_erasure_is_damage() {
    for (name, mark) in [("journal", [0; 4]), ("copy/texts", [0; 4]), ("journal", *b"gone")] {
        let mut image = start();
        let bytes = image.bytes(name);
        let end =
            bytes.windows(SECRET.len()).rposition(|text| text == SECRET.as_bytes()).unwrap() + SECRET.len();
        bytes[end - 500 * SECRET.len() - 16..end].fill(0);
        bytes[end..end + 4].copy_from_slice(&mark);
        let folder = image.restore();
        let found = History::open(folder.path()).unwrap().verify().unwrap();
        assert!(!found.is_ok() && found.damage.is_some() == (name == "journal"), "{name}: {found:?}");
        if mark == [0; 4] {
            Ledger::open(folder.path()).unwrap().mend().unwrap();
            assert!(!expect_whole(folder.path(), &[]));
        }
    }
}

#[test]
fn an_erasure_writes_in_place() {
    let mut before = start();
    let folder = before.restore();
    let ledger = Ledger::open(folder.path()).unwrap();
    ledger.send(Erase::new("doomed")).unwrap();
    let mut after = Image::of(folder.path());
    let frames = journal_frames(before.bytes("journal"));
    assert!(journal_frames(after.bytes("journal")).starts_with(&frames));
    assert!(has(after.bytes("copy/texts"), "xxxx") && !has(after.bytes("copy/db"), "xxxx"));
    assert!(!has(&stored(folder.path()), SECRET));
}

#[test]
fn a_purge_that_failed_is_reported_and_an_idle_host_tries_it_again() {
    let folder = start().restore();
    let disk = FaultyDisk::boot(folder.path());
    let ledger = disk.open_ledger().unwrap();
    let eraser = ledger.another_host("eraser").unwrap();
    disk.state().fails_erasing = true;
    assert!(matches!(eraser.send(Erase::new("doomed")), Err(Error::OutcomeUnknown(_))));
    drop(eraser);

    let history = History::open(folder.path()).unwrap();
    assert_eq!(history.verify().unwrap().unpurged, ["doomed"]);
    let problems = ledger.stuck(Stuck::new()).unwrap();
    assert!(problems.iter().any(|problem| problem.kind == ProblemKind::Unpurged && problem.task == "doomed"));

    let copy = tempfile::tempdir().unwrap();
    batonlog::copy(folder.path(), copy.path()).unwrap();
    assert!(!has(&stored(copy.path()), SECRET));
    assert!(History::open(copy.path()).unwrap().verify().unwrap().unpurged.is_empty());

    disk.heal();
    let deadline = Instant::now() + Duration::from_secs(60);
    while !history.verify().unwrap().unpurged.is_empty() {
        assert!(Instant::now() < deadline, "the purge was never tried again");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn under_kills() {
    let folder = tempfile::tempdir().unwrap();
    let place = folder.path().to_str().unwrap();
    forgetting::a_kill_loses_nothing_else(place, &|| stored(folder.path()), seed(), size(12, 300));
}

#[test]
fn no_mending_brings_a_text_back() {
    for command in commands() {
        let (start, is_a_trim) = (start(), command.op() == "trim");
        let folder = start.restore();
        Ledger::open(folder.path()).unwrap().send(command).unwrap();
        let mut image = Image::of(folder.path());
        // Even from a sled that was put back from before the erasure.
        if !is_a_trim {
            image.remove("copy");
            image.0.extend(
                start.names_under("copy").into_iter().map(|name| (name.clone(), start.0[&name].clone())),
            );
        }
        let (frame, _) = journal_frames(image.bytes("journal")).swap_remove(0);
        image.bytes("journal")[frame.start + 40] ^= 1;
        let damaged = image.restore();
        let salvaged = tempfile::tempdir().unwrap();
        batonlog::salvage(damaged.path(), salvaged.path()).unwrap();
        assert!(!has(&stored(salvaged.path()), SECRET));
        Ledger::open(damaged.path()).unwrap().mend().unwrap();
        assert!(expect_whole(damaged.path(), &[]));
    }
}

#[test]
fn a_journal_that_is_put_back_brings_no_text_back() {
    let mut start = start();
    let folder = start.restore();
    Ledger::open(folder.path()).unwrap().send(Erase::new("doomed")).unwrap();
    let (erased, old) = (Image::of(folder.path()), start.bytes("journal").clone());
    let old_frames = journal_frames(&old).pop().unwrap().0.end;
    for restored in [old_frames, old.len()] {
        let mut image = erased.clone();
        image.bytes("journal")[..restored].copy_from_slice(&old[..restored]);
        let folder = image.restore();
        assert!(!History::open(folder.path()).unwrap().verify().unwrap().is_ok());
        let ledger = Ledger::open(folder.path()).unwrap();
        ledger.mend().unwrap();
        // Mending has no damaged copy left behind, even before the new one is built.
        assert!(History::open(folder.path()).unwrap().verify().unwrap().is_ok());
        ledger.close().unwrap();
        assert!(expect_whole(folder.path(), &[]));
    }
}
