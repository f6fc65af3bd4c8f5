//! A failure, and separately a death, at each step of the transaction and of the recovery after it.
//!
//! A step is any call to the host's store, and any write or sync of the journal. A death is the journal and the
//! store as they are at that step, opened somewhere that the host's lock is not.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use batonlog::command::{Configure, Delegate, Interrupt, Resume, Start};
use batonlog::testing::{Disk, DiskFile, OsDisk, with_disk};
use batonlog::{Context, EventFilter, HandoffState, Intent, Ledger, Link, Settings, Source};
use tempfile::TempDir;

use super::store::{Records, TestStore, Write};

type Hook = Arc<dyn Fn(&'static str) -> bool + Send + Sync>;

#[derive(Clone, Copy, Debug)]
struct Case {
    source: Source,
    under_a_root: bool,
    write: Write,
}

/// A host whose every step goes through `hook`, once it is armed.
struct Run {
    ledger: Ledger,
    store: TestStore,
    hook: Arc<Mutex<Hook>>,
    folder: TempDir,
}

#[derive(PartialEq)]
struct Remains {
    journal: Vec<u8>,
    records: Records,
}

struct Hooked<T>(T, Hook);

impl Disk for Hooked<OsDisk> {
    fn open(&self, path: &Path, create: bool) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(Hooked(self.0.open(path, create)?, self.1.clone())))
    }
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.0.rename(from, to)
    }
    fn sync_folder(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }
    fn boot(&self) -> Option<String> {
        self.0.boot()
    }
}

impl DiskFile for Hooked<Box<dyn DiskFile>> {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.1("journal") { self.0.write_at(offset, bytes) } else { Err(io::Error::other("EIO")) }
    }
    fn sync(&mut self) -> io::Result<()> {
        if self.1("journal") { Ok(()) } else { Err(io::Error::other("EIO")) }
    }
}

fn catalog() -> BTreeMap<String, u8> {
    [("own".into(), 1), ("saved".into(), 2)].into()
}

impl Run {
    fn open(folder: TempDir, store: &TestStore, write: Write) -> Self {
        let hook = Arc::new(Mutex::new(Arc::new(|_| true) as Hook));
        let current = hook.clone();
        let call: Hook = Arc::new(move |step| current.lock().unwrap()(step));
        let ledger =
            with_disk(Ledger::options(), Arc::new(Hooked(OsDisk, call.clone()))).open(folder.path()).unwrap();
        Self { ledger, store: store.hooked(write, move |step| call(step)), hook, folder }
    }

    fn after(remains: &Remains) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("journal"), &remains.journal).unwrap();
        Self::open(folder, &TestStore::over(remains.records.clone()), Write::Lands)
    }

    fn ready_for(case: Case) -> Self {
        let run = Self::open(tempfile::tempdir().unwrap(), &TestStore::with(&["P"]), case.write);
        let settings =
            Configure::new().current(Intent::set("elsewhere")).locked(case.source == Source::Locked);
        let settings = match case.source {
            Source::Unsaved => settings,
            Source::Missing => settings.map_mode("code", "deleted"),
            _ => settings.map_mode("code", "saved"),
        };
        let start = Start::new().mode("plan").profile(Intent::set("own"));
        let mut commands =
            vec![settings.into(), start.task(if case.under_a_root { "root" } else { "P" }).into()];
        commands.extend(case.under_a_root.then(|| Delegate::new("root").child("P").into()));
        assert!(run.ledger.send_all(commands).iter().all(Result::is_ok));
        run
    }

    fn hand_off(&self, case: Case) -> bool {
        let handed =
            self.ledger.hand_off_with(&self.store, Delegate::new("P").child("C").mode("code"), &catalog());
        handed
            .inspect(|child| {
                let expected = if case.source == Source::Saved { 2 } else { 1 };
                assert_eq!(
                    (child.source, child.execution.as_ref().unwrap().configuration),
                    (case.source, expected)
                );
            })
            .is_ok()
    }

    fn arm(&self, hook: impl Fn(&'static str) -> bool + Send + Sync + 'static) {
        *self.hook.lock().unwrap() = Arc::new(hook);
    }

    /// All that a death during `work` could leave.
    fn deaths_during(&self, work: impl FnOnce()) -> Vec<Remains> {
        let (all, records) = (Arc::new(Mutex::new(Vec::new())), self.store.records.clone());
        let (kept, journal) = (all.clone(), self.folder.path().join("journal"));
        self.arm(move |_| {
            let remains = Remains {
                journal: std::fs::read(&journal).unwrap(),
                records: records.lock().unwrap().clone(),
            };
            kept.lock().unwrap().push(remains);
            true
        });
        work();
        self.arm(|_| true);
        let mut all = std::mem::take(&mut *all.lock().unwrap());
        all.dedup();
        all
    }

    /// What must not change before a commit: the shared settings, and the contexts above the child.
    fn shared(&self) -> (Settings, Vec<Context>) {
        let contexts = ["root", "P"].iter().filter_map(|task| Some(self.ledger.task(*task).ok()?.context));
        (self.ledger.profiles().unwrap(), contexts.collect())
    }

    fn recovers(&self, case: Case, (settings, contexts): &(Settings, Vec<Context>)) -> Option<HandoffState> {
        let ledger = &self.ledger;
        ledger.recover(&self.store).unwrap();
        let state = ledger.handoff("C").ok().map(|handoff| handoff.state);
        let landed = self.store.record("P").unwrap().awaiting.is_some();
        let link = ledger.task("C").ok().and_then(|child| child.link);
        match state {
            Some(HandoffState::Committed) => assert!(landed && link == Some(Link::Awaited), "{case:?}"),
            Some(HandoffState::Degraded) => assert_eq!(link, Some(Link::Detached), "{case:?}"),
            None | Some(HandoffState::RolledBack) => {
                assert!(!landed && link.is_none() && self.store.record("C").is_none(), "{case:?}")
            }
            Some(other) => panic!("{case:?} is left {other}"),
        }

        assert_eq!(self.shared().1, *contexts, "{case:?}");
        let made = ledger.events(EventFilter::new().kind("delegated").task("C")).unwrap();
        let before_commit = made.first().map_or(ledger.head().unwrap().position, |made| made.position - 1);
        assert_eq!(ledger.at(before_commit).unwrap().profiles().unwrap(), *settings, "{case:?}");

        self.store.set_write(Write::Lands);
        ledger.send(Interrupt::new("P")).unwrap();
        ledger.send(Resume::new("P")).unwrap();
        ledger.hand_off(&self.store, Delegate::new("P")).unwrap();
        state
    }
}

fn cases() -> impl Iterator<Item = Case> {
    let sources = [Source::Saved, Source::Unsaved, Source::Locked, Source::Missing].into_iter();
    let places = sources.flat_map(|source| [false, true].map(|under_a_root| (source, under_a_root)));
    let writes = [Write::Lands, Write::LandsAndFails, Write::Fails];
    places.flat_map(move |(source, under_a_root)| writes.map(|write| Case { source, under_a_root, write }))
}

#[test]
fn a_death_at_each_step() {
    let mut ends = BTreeSet::new();
    for case in cases() {
        let run = Run::ready_for(case);
        let shared = run.shared();
        for remains in run.deaths_during(|| assert_eq!(run.hand_off(case), case.write != Write::Fails)) {
            let next = Run::after(&remains);
            let again = next.deaths_during(|| drop(next.ledger.recover(&next.store).unwrap()));
            let end = next.recovers(case, &shared);
            // Recovery does the same whatever the profile, so it is killed under only one.
            for remains in again.iter().filter(|_| case.source == Source::Unsaved) {
                assert_eq!(Run::after(remains).recovers(case, &shared), end, "{case:?}");
            }
            ends.insert(end);
        }
    }
    assert_eq!(ends, [None, Some(HandoffState::Committed), Some(HandoffState::RolledBack)].into());
}

#[test]
fn a_failure_at_each_step() {
    let mut ends = BTreeSet::new();
    for case in cases() {
        for failing in 0.. {
            let run = Run::ready_for(case);
            let (shared, steps, disk_down) =
                (run.shared(), Arc::new(AtomicUsize::new(0)), AtomicBool::new(false));
            let counted = steps.clone();
            // A disk that fails once is retried, and the transaction never hears of it. So it stays down.
            run.arm(move |step| {
                let fails = counted.fetch_add(1, SeqCst) == failing;
                !(fails | (step == "journal" && disk_down.fetch_or(fails, SeqCst)))
            });
            let handed = run.hand_off(case);
            run.arm(|_| true);
            let end = run.recovers(case, &shared);
            assert!(!handed || end == Some(HandoffState::Committed), "{case:?} at step {failing}");
            ends.insert(end);
            if steps.load(SeqCst) <= failing {
                break;
            }
        }
    }
    let settled = [HandoffState::Committed, HandoffState::RolledBack, HandoffState::Degraded];
    assert_eq!(ends, settled.map(Some).into_iter().chain([None]).collect());
}
