//! A clock that was wrong for one commit hides no other from a search by time.

use std::fs;

use batonlog::command::{Charge, Start};
use batonlog::testing::{extend_journal, journal_header};
use batonlog::{FORMAT, History, Ledger, Position, Time};
use batonlog_core::stored;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::checkpoints;
use crate::support::process::batonlog;

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;
const COMMITS: Position = 60;

/// When a commit really happened.
fn true_time(position: Position) -> Time {
    Time::from_micros(20_000 * DAY + position as i64 * SECOND)
}

/// A ledger in which one commit's time is off by `error`, and the time of each commit.
fn ledger_with(wrong: Position, error: i64) -> (TempDir, Vec<(Position, Time)>) {
    dated(|position| true_time(position).micros() + if position == wrong { error } else { 0 })
}

fn dated(micros: impl Fn(Position) -> i64) -> (TempDir, Vec<(Position, Time)>) {
    let (sound, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let ledger = Ledger::open(sound.path()).unwrap();
    ledger.send(Start::new().task("P")).unwrap();
    ledger.send_all((2..COMMITS).map(|_| Charge::new("P").tokens_in(1).into()));
    ledger.close().unwrap();

    let mut commits: Vec<_> =
        History::open(sound.path()).unwrap().read().map(|entry| entry.unwrap().commit).collect();
    for commit in &mut commits {
        commit.time = Time::from_micros(micros(commit.position));
    }
    let journal = extend_journal(&journal_header(FORMAT), commits.iter().map(stored::pack).collect());
    fs::write(folder.path().join("journal"), journal.unwrap()).unwrap();
    (folder, commits.iter().map(|commit| (commit.position, commit.time)).collect())
}

#[test]
fn with_checkpoints_or_without() {
    for (wrong, error) in [1, 20, 45, COMMITS].into_iter().flat_map(|wrong| [(wrong, DAY), (wrong, -DAY)]) {
        let (folder, times) = ledger_with(wrong, error);
        for has_checkpoints in [false, true] {
            if has_checkpoints {
                checkpoints::open(folder.path(), 2).close().unwrap();
                assert!(checkpoints::names(folder.path()).len() > 2);
            }
            let history = History::open(folder.path()).unwrap();
            for time in
                times.iter().flat_map(|(_, time)| [-1, 0, 1].map(|by| Time::from_micros(time.micros() + by)))
            {
                let last = times.iter().rfind(|(_, when)| *when <= time).map_or(0, |(at, _)| *at);
                let first = times.iter().find(|(_, when)| *when >= time).map_or(COMMITS + 1, |(at, _)| *at);
                let found = (history.last_by(time), history.first_from(time));
                assert_eq!(found, (Ok(last), Ok(first)), "{time}, with commit {wrong} off by {error}");
            }
        }
    }
}

#[test]
fn in_a_checkpoint_that_is_long_enough_to_halve() {
    let folder = tempfile::tempdir().unwrap();
    let ledger = checkpoints::open(folder.path(), 100);
    ledger.send(Start::new().task("P")).unwrap();
    for _ in 0..40 {
        ledger.send_all((0..25).map(|_| Charge::new("P").tokens_in(1).into()));
    }
    ledger.close().unwrap();
    let history = History::open(folder.path()).unwrap();
    assert_eq!(history.cursor(700).unwrap().position(), 0);
    let times: Vec<_> = history.read().map(|entry| entry.unwrap().commit.time).collect();
    for time in
        times.iter().step_by(25).flat_map(|time| [0, 1].map(|by| Time::from_micros(time.micros() + by)))
    {
        let last = times.iter().rposition(|when| *when <= time).unwrap() as u64 + 1;
        let first = times.iter().position(|when| *when >= time).unwrap_or(times.len()) as u64 + 1;
        assert_eq!((history.last_by(time), history.first_from(time)), (Ok(last), Ok(first)), "{time}");
    }
}

#[test]
fn on_the_command_line() {
    for (wrong, error) in [(20, DAY), (20, -DAY), (45, DAY), (45, -DAY)] {
        let ((folder, times), time) = (ledger_with(wrong, error), true_time(30));
        checkpoints::open(folder.path(), 2).close().unwrap();
        for flag in ["--at", "--until", "--since"] {
            let mut log = batonlog();
            let output = log
                .args(["log", "--json", flag, &time.to_string(), "--ledger"])
                .arg(folder.path())
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
            let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
            let shown: Vec<_> = lines.map(|line| line.unwrap()["position"].as_u64().unwrap()).collect();
            let mut wanted = times
                .iter()
                .filter(|(_, when)| if flag == "--since" { *when >= time } else { *when <= time });
            assert!(wanted.all(|(at, _)| shown.contains(at)), "{flag}, {wrong} off by {error}: {shown:?}");
            assert!(shown.len() < times.len(), "{flag} left nothing out");
        }
    }
}

#[test]
fn old_history_is_found_past_a_wrong_clock_and_recent_history_is_never_taken_for_old() {
    // The commits up to #40 are about 200 days old, and the others one day. Each case gives some of them another age.
    for (wrong, days_ago, first_kept) in [
        (0..=0, 0, 41),
        (1..=1, -365, 41),
        (20..=20, -365, 41),
        (10..=30, -365, 41),
        (20..=20, 1, 41),
        (20..=20, 91, 41),
        (20..=20, 9000, 41),
        (41..=41, 9000, 41),
        (42..=42, 100, 41),
        (42..=COMMITS, 9000, 41),
        (43..=COMMITS, 100, 41),
        (41..=COMMITS, 9000, 41),
        (COMMITS..=COMMITS, 100, 41),
        // Two recent dates may be the true ones.
        (20..=21, 1, 20),
    ] {
        let now = batonlog::now().micros();
        let (folder, _) = dated(|position| {
            let true_age = if position <= 40 { 200 } else { 1 };
            now - DAY * if wrong.contains(&position) { days_ago } else { true_age } + position as i64 * SECOND
        });
        for command in ["trim", "erase"] {
            let args = [command, "--before", "90d", "--dry-run", "--json", "--ledger"];
            let output = batonlog().args(args).arg(folder.path()).output().unwrap();
            let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(reply["before"], first_kept, "{command}, with {wrong:?} dated {days_ago} days ago");
        }
    }
}
