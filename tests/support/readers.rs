//! Readers beside a trim, on any kind of storage.

use std::io::Read;
use std::process::Stdio;
use std::sync::Once;

use batonlog::command::{Complete, Start, Trim};
use batonlog::{Code, Command, History, Ledger, Position, TraceOptions};

use crate::support::process::batonlog;

const TASKS: usize = 600;

/// Adds finished tasks, with more text than a reader reads ahead or a pipe holds. Returns a position after them.
fn fill(ledger: &Ledger) -> Position {
    let first = ledger.head().unwrap().position;
    let life = |number| -> [Command; 2] {
        let task = format!("t{first}-{number}");
        [Start::new().task(&task).title("x".repeat(3000)).into(), Complete::new(&task).into()]
    };
    ledger.send_all((0..TASKS).flat_map(life));
    ledger.send(Start::new()).unwrap().position
}

pub fn readers_carry_on_across_a_trim(place: &str) {
    let (ledger, history) = (Ledger::open(place).unwrap(), History::open(place).unwrap());
    ledger.send(Start::new().task("kept").title("Still here")).unwrap();

    let before = fill(&ledger);
    let (fixed, mut traces) =
        (history.fixed().unwrap(), history.traces(TraceOptions::new().texts(true)).unwrap());
    let [mut abreast, mut overtaken] = [before - 1, 1].map(|position| {
        let mut cursor = history.cursor(position).unwrap();
        cursor.seek(position).map(|()| cursor).unwrap()
    });
    let trimmed = ledger.send(Trim::new(before)).unwrap().position;
    assert_eq!(fixed.read().map(Result::unwrap).count() as u64, before);
    assert_eq!(fixed.at(2).unwrap().tasks(None).unwrap().len(), 2);
    assert_eq!(fixed.containing("xxx").unwrap().tasks.len(), TASKS);
    assert!(traces.all(|line| line.is_ok()));
    // The first step may report the end that the cursor had read ahead to.
    assert!((0..4).any(|_| abreast.step().unwrap().is_some_and(|commit| commit.position == trimmed)));
    assert_eq!(abreast.snapshot().tasks(None).unwrap().len(), 2);
    assert_eq!(abreast.snapshot().task("kept").unwrap().title.as_deref(), Some("Still here"));
    // A folder's reader still has the old journal, and a database's is told.
    if let Some(Err(error)) = std::iter::from_fn(|| overtaken.step().transpose()).find(Result::is_err) {
        assert_eq!(error.refusal().map(|refusal| refusal.code), Some(Code::Trimmed));
    }
    drop((fixed, traces));

    let (before, host, once) = (fill(&ledger), ledger.clone(), Once::new());
    let trim = move |_, _| once.call_once(|| _ = host.send(Trim::new(before)).unwrap());
    let head = history.clone().with_progress(trim).export(std::io::sink()).unwrap();
    assert!(head.position >= before && history.base().unwrap() == before - 1);

    for command in
        [&["export"][..], &["log", "--json"], &["tasks", "--json"], &["export", "--otlp", "--texts"]]
    {
        let before = fill(&ledger);
        let mut reader = batonlog();
        reader.args(command).args(["--ledger", place]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut reader = reader.spawn().unwrap();
        // The command has begun, and cannot end before its output is read.
        reader.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        ledger.send(Trim::new(before)).unwrap();
        let output = reader.wait_with_output().unwrap();
        assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
        assert!(output.stdout.len() > TASKS * 3000, "{command:?}");
    }
}

/// An export first looks through the log for erasures, and some of these trims fall within that search.
pub fn exports_that_begin_beside_trims_end_whole(place: &str) {
    let (ledger, history) = (Ledger::open(place).unwrap(), History::open(place).unwrap());
    let kept = (0..200).map(|_| Command::from(Start::new()));
    assert!(ledger.send_all(kept).iter().all(Result::is_ok));
    std::thread::scope(|scope| {
        let trimmer = scope.spawn(|| {
            for _ in 0..20 {
                let started = ledger.send(Start::new()).unwrap();
                ledger.send(Complete::new(&started.task)).unwrap();
                ledger.send(Trim::new(ledger.send(Start::new()).unwrap().position)).unwrap();
            }
        });
        while !trimmer.is_finished() {
            assert!(history.export(std::io::sink()).unwrap().position >= 200);
        }
    });
}
