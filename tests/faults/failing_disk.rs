//! Fails the Nth call to the disk, for every N.
//!
//! A call is an open, a write, a sync, a rename or a folder's sync. It has done all of its work, part or
//! none, and it fails once, twice, three times, or until a host sees an error. The runs cover every op, a
//! batch, checkpoints, an upgrade, a repair and a tear.
//!
//! A reply may come only once its commit is durable, each command must be there once, and queries must go on.
//! Verdicts must match the log, and the log the disk.

use std::path::Path;

use batonlog::command::{Charge, Start};
use batonlog::testing::{journal_frames, read_journal};
use batonlog::{Command, Commit, Error, Event, History, Ledger, Position, Verdict};

use crate::faults::disk::{DiskCall, FaultyDisk, LANDINGS, Landing};
use crate::faults::form::{seed, size};
use crate::faults::image::Image;
use crate::faults::script::{EARLIER_FOLDERS, closed_ledger, command, every_command, log};
use crate::support::checkpoints;
use crate::support::folders::fixture;
use crate::support::kills::{Counts, verdicts};
use crate::support::process::batonlog;

/// The disk fails one call, a few, or all of them until a host has seen an error.
const STREAKS: [usize; 4] = [1, 2, 3, 1 << 30];

#[derive(Clone, Copy, Debug)]
struct Fault {
    call: usize,
    streak: usize,
    landing: Landing,
    /// Whether commands come from a host that is not the keeper.
    remote: bool,
    /// Whether the calls are those that write checkpoints, and not the journal's.
    checkpoints: bool,
}

/// A host that does as each error tells it to, and remembers what it was told.
struct Run<'a> {
    disk: FaultyDisk,
    folder: &'a Path,
    fault: Fault,
    /// The position of each command that happened.
    happened: Vec<Position>,
}

impl Run<'_> {
    fn retry<T>(&self, call: impl Fn() -> batonlog::Result<T>) -> T {
        call().unwrap_or_else(|error| {
            assert!(matches!(&error, Error::Storage(why) if why.contains("the disk failed")), "{error:?}");
            self.disk.heal();
            call().unwrap()
        })
    }

    fn session(&mut self, work: impl FnOnce(&mut Self, &Ledger)) {
        let keeper = self.retry(|| self.disk.open_ledger());
        let host =
            if self.fault.remote { self.retry(|| keeper.another_host("remote")) } else { keeper.clone() };
        work(self, &host);
        for closed in [host.close(), keeper.close()] {
            assert!(matches!(closed, Ok(()) | Err(Error::Storage(_))), "{closed:?}");
        }
    }

    fn send(&mut self, host: &Ledger, commands: &[Command]) {
        let failed_before = self.disk.state().failed.len();
        let results = host.send_all(commands.to_vec());
        let struck = self.disk.state().failed.get(failed_before).copied();
        let Some(error) = results[0].as_ref().err() else {
            self.happened.extend(results.into_iter().map(|done| done.unwrap().position));
            assert!(
                self.disk.state().durable_position() >= *self.happened.last().unwrap(),
                "it is not durable"
            );
            return struck
                .filter(|_| self.fault.streak == 1)
                .into_iter()
                .for_each(|call| self.expect_verdict(call, host));
        };
        assert!(results.iter().all(|result| result.as_ref().err() == Some(error)), "{results:?}");
        host.tasks(None).expect("queries go on");
        self.disk.heal();
        let after = self.happened.last().copied().unwrap_or(0);
        host.head().unwrap();
        let found = accepted(&commits(self.folder), host).into_iter().filter(|position| *position > after);
        match (error, found.collect::<Vec<_>>()) {
            (Error::Storage(_) | Error::OutcomeUnknown(_), found) if found.is_empty() => {
                self.send(host, commands)
            }
            (Error::OutcomeUnknown(_), found) if found.len() == commands.len() => self.happened.extend(found),
            (error, found) => panic!("{error:?}, and the log has {found:?}"),
        }
    }

    /// Checks that the log says what a failed disk call had done, when the command was accepted all the same.
    fn expect_verdict(&self, call: DiskCall, host: &Ledger) {
        let landed = self.fault.landing == Landing::All
            || (call, self.fault.landing) == (DiskCall::Sync, Landing::Part);
        let own = commits(self.folder).into_iter().filter(|commit| commit.host == host.host().id);
        let recorded = own.flat_map(|commit| commit.events).filter_map(|event| match event {
            Event::AppendClassified { verdict, .. } => Some(verdict),
            _ => None,
        });
        let mut recorded: Vec<_> = recorded.collect();
        recorded.dedup();
        assert_eq!(
            recorded,
            [if landed { Verdict::Exact } else { Verdict::Unchanged }],
            "after a failed {call:?}"
        );
    }
}

fn commits(folder: &Path) -> Vec<Commit> {
    log(folder).into_iter().map(|entry| entry.commit).collect()
}

fn accepted(log: &[Commit], host: &Ledger) -> Vec<Position> {
    let own = log.iter().filter(|commit| commit.host == host.host().id && commit.reply.is_some());
    own.map(|commit| commit.position).collect()
}

/// Gives the number of calls that the run made.
fn run(start: &Image, fault: Fault, play: fn(&mut Run), counts: &mut Counts) -> usize {
    let _case = crate::faults::form::Case::new(fault);
    let folder = start.restore();
    let before = if start.0.is_empty() { Vec::new() } else { log_of_a_mended_copy(start) };
    let disk = FaultyDisk::boot(folder.path());
    match fault.call..fault.call + fault.streak {
        calls if fault.checkpoints => disk.state().failing_checkpoints = Some((calls, fault.landing)),
        calls => disk.fail(calls, fault.landing),
    }
    let mut run = Run { disk: disk.clone(), folder: folder.path(), fault, happened: Vec::new() };
    play(&mut run);
    let calls = if fault.checkpoints { disk.state().checkpoint_calls } else { disk.state().calls };

    disk.heal();
    let head = disk.open_ledger().unwrap().head().unwrap();
    assert_eq!(read_journal(disk.state().durable_journal()), Ok(head), "the disk lacks what reads back");
    let verification = History::open(folder.path()).unwrap().verify().unwrap();
    assert!(verification.is_ok(), "{verification:?}");
    assert!(!checkpoints::names(folder.path()).is_empty() || head.position < 10, "no checkpoint was written");
    let log = commits(folder.path());
    assert_eq!(log[..before.len()], before);
    let in_the_log =
        log[before.len()..].iter().filter(|commit| commit.request != 0).map(|commit| commit.position);
    assert_eq!(in_the_log.collect::<Vec<_>>(), run.happened, "each command is there once");
    verdicts(&log[before.len()..], counts);
    calls
}

fn log_of_a_mended_copy(image: &Image) -> Vec<Commit> {
    let folder = image.restore();
    FaultyDisk::boot(folder.path()).open_ledger().unwrap();
    // Less any death that this opening has recorded, which has another time in each run.
    let mut log = commits(folder.path());
    log.pop_if(|commit| commit.events.iter().any(|event| event.kind() == "host-died"));
    log
}

fn fail_each_call(name: &str, start: &Image, play: fn(&mut Run)) {
    sweep(name, start, false, play);
}

fn sweep(name: &str, start: &Image, checkpoints: bool, play: fn(&mut Run)) {
    let mut counts = Counts::default();
    let sound = Fault { call: 0, streak: 0, landing: Landing::All, remote: false, checkpoints };
    let (calls, mut rng, mut runs) =
        (run(start, sound, play, &mut counts), fastrand::Rng::with_seed(seed()), 0);
    assert!(calls > 0);
    for call in 0..calls {
        let mut faults = Vec::new();
        for (streak, landing) in
            STREAKS.into_iter().flat_map(|streak| LANDINGS.map(|landing| (streak, landing)))
        {
            faults.push(Fault { call, streak, landing, remote: rng.bool(), checkpoints });
        }
        rng.shuffle(&mut faults);
        for fault in faults.into_iter().take(size(1, usize::MAX)) {
            run(start, fault, play, &mut counts);
            runs += 1;
        }
    }
    println!("{name}: {calls} calls, {runs} runs, {} exact, {} unchanged", counts.exact, counts.unchanged);
}

fn batch(run: &mut Run, host: &Ledger) {
    let charge = Command::from(Charge::new("N").tokens_in(1));
    run.send(host, &[Start::new().task("N").into(), charge.clone(), charge]);
    assert_eq!(host.task("N").unwrap().spent.tokens_in, 2);
}

#[test]
fn under_each_command() {
    fail_each_call("commands", &Image::default(), |run| {
        run.session(|run, host| {
            every_command().iter().for_each(|request| run.send(host, &[command(request)]))
        });
        run.session(|run, host| {
            batch(run, host);
            run.retry(|| host.mend());
        });
    });
}

#[test]
fn under_the_writing_of_checkpoints() {
    sweep("checkpoints", &closed_ledger().0, true, |run| run.session(batch));
}

#[test]
fn under_the_upgrade() {
    for name in EARLIER_FOLDERS {
        fail_each_call(name, &Image::of(&fixture(name)), |run| run.session(batch));
    }
}

#[test]
fn under_the_repair_of_a_damaged_journal() {
    let (mut image, _) = closed_ledger();
    let (frame, _) = journal_frames(image.bytes("journal")).swap_remove(5);
    image.bytes("journal")[frame].fill(0);
    image.0.get_mut(Path::new("journal")).unwrap().1 = std::time::SystemTime::now();
    fail_each_call("repair", &image, |run| run.session(batch));
}

#[test]
fn under_the_dropping_of_a_tear() {
    let (mut image, _) = closed_ledger();
    let (seal, _) = journal_frames(image.bytes("journal")).pop().unwrap();
    image.bytes("journal")[seal.end + 100..][..600].fill(7);
    fail_each_call("tear", &image, |run| run.session(batch));
}

#[test]
fn replay_shows_the_failure_and_its_verdict() {
    let folder = tempfile::tempdir().unwrap();
    let disk = FaultyDisk::boot(folder.path());
    let ledger = disk.open_ledger().unwrap();
    for landing in [Landing::All, Landing::Nothing] {
        let next = disk.state().calls;
        disk.fail(next..next + 1, landing);
        ledger.send(Start::new()).unwrap();
    }
    let output = batonlog().arg("replay").arg("--ledger").arg(folder.path()).output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(["the disk failed", "exact", "unchanged"].iter().all(|word| shown.contains(word)), "{shown}");
}

/// The batch lands, and its response is lost. Were a command that left no reply sent again, it would now go otherwise.
#[test]
fn every_command_of_a_batch_gets_the_outcome_that_it_had() {
    use batonlog::command::{Ack, Complete, Step};
    let batch = || -> [Command; 7] {
        [
            Start::new().task("T").key("k").into(),
            Start::new().task("T").key("k").into(),
            Ack::new("T", 0).into(),
            Charge::new("later").usd(1.0).into(),
            Start::new().task("later").into(),
            Step::new("T", "plan").into(),
            Complete::new("T").into(),
        ]
    };
    let run = |fails: bool| {
        let folder = tempfile::tempdir().unwrap();
        let disk = FaultyDisk::boot(folder.path());
        let ledger = disk.open_ledger().unwrap();
        ledger.send(Start::new()).unwrap();
        let first = disk.state().calls;
        if fails {
            disk.fail(first + 1..first + 2, Landing::All);
        }
        let results = ledger.send_all(batch());
        let state = disk.state();
        assert_eq!(
            (&state.failed[..], fails || state.calls == first + 2),
            (&[DiskCall::Sync][..usize::from(fails)], true)
        );
        results
    };
    assert_eq!(run(true), run(false));
}
