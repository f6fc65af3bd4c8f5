//! sled's troubles stay small. The trace tells when it is built and filed, and when the journal stands in for it.

use std::io::{self, Write};
use std::path::Path;
use std::sync::{Condvar, Mutex, Once};
use std::time::Duration;

use batonlog::command::{Complete, Start};
use batonlog::{EventFilter, History, Ledger, SecondCopy};
use serde_json::json;
use tempfile::TempDir;
use tracing_subscriber::filter::LevelFilter;

use crate::faults::disk::FaultyDisk;
use crate::support::folders;
use crate::support::process::HostProcess;

const BUILDING: &str = "building sled anew";
const READING: &str = "reading the journal";

/// The trace of each folder that a test is watching.
static TRACES: Mutex<Vec<Trace>> = Mutex::new(Vec::new());
static CHANGED: Condvar = Condvar::new();

struct Trace {
    folder: String,
    lines: Vec<String>,
    /// The thread that begins a rebuilding stops there for as long as this is set.
    holding: bool,
}

struct Tracer;

impl Write for Tracer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let (text, mut traces) = (String::from_utf8_lossy(line), TRACES.lock().unwrap());
        if let Some(at) = traces.iter().position(|trace| text.contains(&trace.folder)) {
            traces[at].lines.push(text.to_string());
            CHANGED.notify_all();
            drop(CHANGED.wait_while(traces, |traces| traces[at].holding && text.contains(BUILDING)));
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Traced(TempDir, usize);

impl Traced {
    fn new() -> Self {
        static START: Once = Once::new();
        START.call_once(|| {
            tracing_subscriber::fmt().with_max_level(LevelFilter::DEBUG).with_writer(|| Tracer).init()
        });
        let (folder, mut traces) = (tempfile::tempdir().unwrap(), TRACES.lock().unwrap());
        traces.push(Trace { folder: folder.path().display().to_string(), lines: Vec::new(), holding: false });
        Self(folder, traces.len() - 1)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    /// How many lines have said this. All lines so far are then forgotten.
    fn take(&self, words: &str) -> usize {
        TRACES.lock().unwrap()[self.1].lines.drain(..).filter(|line| line.contains(words)).count()
    }

    fn await_line(&self, words: &str) {
        let absent = |traces: &mut Vec<Trace>| !traces[self.1].lines.iter().any(|line| line.contains(words));
        let waited =
            CHANGED.wait_timeout_while(TRACES.lock().unwrap(), Duration::from_secs(60), absent).unwrap().1;
        assert!(!waited.timed_out(), "the trace never said `{words}`");
    }

    fn await_filing(&self, ledger: &Ledger) {
        self.await_line(&format!("through={}\n", ledger.head().unwrap().position));
    }

    fn hold_rebuilding(&self, holding: bool) {
        TRACES.lock().unwrap()[self.1].holding = holding;
        CHANGED.notify_all();
    }

    fn expect_sound(&self) {
        assert_eq!(History::open(self.path()).unwrap().verify().unwrap().second_copy, SecondCopy::Sound);
    }
}

fn finish(ledger: &Ledger, task: &str, result_bytes: usize) {
    ledger.send(Start::new().task(task)).unwrap();
    ledger.send(Complete::new(task).result("x".repeat(result_bytes))).unwrap();
}

/// Reads every event, and a text.
fn read_back(ledger: &Ledger, completed: usize) {
    assert_eq!(ledger.events(EventFilter::new().kind("completed")).unwrap().len(), completed);
    assert_eq!(ledger.task("old").unwrap().result.as_deref(), Some("xxx"));
}

#[test]
fn commands_go_on_while_it_is_rebuilt() {
    let folder = Traced::new();
    finish(&Ledger::open(folder.path()).unwrap(), "old", 3);
    std::fs::remove_dir_all(folder.path().join("copy")).unwrap();
    folder.take(BUILDING);
    folder.hold_rebuilding(true);

    let keeper = Ledger::open(folder.path()).unwrap();
    folder.await_line(BUILDING);
    // Another host, since it gives up if the keeper stands still.
    let served = std::panic::catch_unwind(|| {
        let host = Ledger::open(folder.path()).unwrap();
        finish(&host, "new", 3);
        read_back(&host, 2);
    });
    let built = folder.path().join("copy").exists();
    folder.hold_rebuilding(false);
    assert!(served.is_ok() && !built);
    keeper.close().unwrap();
    folder.expect_sound();
}

#[test]
fn the_journal_is_read_only_while_sled_cannot_answer() {
    let folder = Traced::new();
    finish(&Ledger::open(folder.path()).unwrap(), "old", 3);
    folder.take(READING);

    let ledger = Ledger::open(folder.path()).unwrap();
    folder.await_filing(&ledger);
    assert!(folder.take(READING) > 0, "the opening does not wait for sled");
    read_back(&ledger, 1);
    assert_eq!(folder.take(READING), 0);

    // More than the keeper holds in memory.
    for number in 1..=3 {
        finish(&ledger, &format!("big{number}"), 900_000);
        read_back(&ledger, 1 + number);
        folder.await_filing(&ledger);
    }
    assert_eq!(folder.take(READING), 0);
}

#[test]
fn a_clean_close_causes_no_rebuilding() {
    let folder = Traced::new();
    for (turn, bytes) in [10, 600_000, 10, 300_000, 600_000, 0, 10].into_iter().enumerate() {
        let ledger = FaultyDisk::boot(folder.path()).open_ledger().unwrap();
        if bytes > 0 {
            finish(&ledger, &format!("t{turn}"), bytes);
        }
        ledger.close().unwrap();
        assert_eq!(folder.take(BUILDING), usize::from(turn == 0), "in turn {turn}");
    }
    folder.expect_sound();
}

#[test]
fn a_sled_that_is_replaced_is_not_kept() {
    let (killed, copied) = (Traced::new(), Traced::new());
    finish(&Ledger::open(killed.path()).unwrap(), "old", 3);
    folders::copy(killed.path(), copied.path());
    let mut host = HostProcess::start(killed.path(), "doomed");
    host.ok(json!({"op": "start"}));
    host.kill();
    killed.take(BUILDING);

    for folder in [killed, copied] {
        read_back(&FaultyDisk::boot(folder.path()).open_ledger().unwrap(), 1);
        assert_eq!(folder.take(BUILDING), 1);
        assert!(!folder.path().join("aside").exists());
        folder.expect_sound();
    }
}

#[test]
fn a_sled_that_is_short_or_missing_is_never_called_sound() {
    let (folder, earlier) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (sled, second_copy) =
        (folder.path().join("copy"), || History::open(folder.path()).unwrap().verify().unwrap().second_copy);
    let work = || {
        let ledger = crate::support::checkpoints::open(folder.path(), 2);
        (0..9).for_each(|_| drop(ledger.send(batonlog::command::Start::new()).unwrap()));
        ledger.close().unwrap();
    };
    work();
    crate::support::folders::copy(&sled, earlier.path());
    work();
    assert_eq!(second_copy(), SecondCopy::Sound);

    std::fs::remove_dir_all(&sled).unwrap();
    assert_eq!(second_copy(), SecondCopy::Damaged("sled is missing".into()));
    crate::support::folders::copy(earlier.path(), &sled);
    std::fs::remove_file(folder.path().join("stamp-2")).unwrap();
    assert!(matches!(second_copy(), SecondCopy::Unchecked(why) if why.contains("ends at commit 10")));
}
