//! The cost of opening the long history. Every opening runs in its own process, so that its memory can be measured.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use batonlog::{Ledger, Status};

use crate::bench::{Bench, BuiltHistory};
use crate::measure::{Sample, Series, Unit};
use crate::process;
use crate::system;
use crate::table::{MIB, Metric, Target, count};
use crate::worker::Worker;

/// The hidden flags that make a second copy of the benchmark open a store.
#[derive(clap::Args)]
pub struct Opener {
    #[arg(long, hide = true, requires = "ask")]
    open_ledger: Option<PathBuf>,
    #[arg(long, hide = true)]
    ask: Option<String>,
    #[arg(long, hide = true)]
    open_sled: Option<PathBuf>,
}

impl Opener {
    /// If a flag was given, opens the store, prints the seconds, the syncs and the peak memory, and returns true.
    pub fn run_if_requested(self) -> Result<bool> {
        if let Some((folder, task)) = self.open_ledger.zip(self.ask) {
            report(|| {
                let ledger = Ledger::options().create(false).open(folder)?;
                ensure!(ledger.task(task)?.status == Status::Completed, "the first answer is wrong");
                Ok(ledger)
            })?;
        } else if let Some(folder) = self.open_sled {
            ensure!(!report(|| Ok(sled::open(folder)?))?.is_empty(), "sled found nothing in its copy");
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

fn report<T>(open: impl FnOnce() -> Result<T>) -> Result<T> {
    let (sample, opened) = Sample::with_result(1, open)?;
    println!(
        "{}",
        serde_json::json!([sample.seconds, sample.syncs, system::peak_bytes(std::process::id())?])
    );
    Ok(opened)
}

struct Opening {
    sample: Sample,
    peak_bytes: f64,
}

pub fn run(bench: &mut Bench) -> Result<Vec<Metric>> {
    let long = bench.long_history()?;
    let first = pair(bench, &long, 0)?;
    let (mut closed, mut killed) = (Vec::new(), Vec::new());
    for round in 0..bench.rounds(3) {
        for (end, pairs) in [(Worker::close as fn(_) -> _, &mut closed), (Worker::kill, &mut killed)] {
            let mut host = Worker::host(bench, &long.folder)?;
            // Vary the number of commits, so that each round stops at a different distance from the last checkpoint.
            host.make_trips(450 + round % 3 * 160)?;
            end(host)?;
            pairs.push(pair(bench, &long, round)?);
        }
    }

    let (mut lines, events) = (Vec::new(), count(bench.events));
    let cases = [
        ("after a close", closed),
        ("after SIGKILL", killed),
        ("after the host that wrote them all", vec![first]),
    ];
    for (when, pairs) in cases {
        let times = |side: usize| Series::medians(pairs.iter().map(|pair| &pair[side].sample));
        let line = Metric::new(format!("open and first answer at {events} events, {when}"), times(0));
        lines.push(line.beside("a bare `sled::open`", times(1)).target(Target::AtMost(1.5)));
        let memory = Series::plain(Unit::Bytes, pairs.iter().map(|pair| pair[0].peak_bytes));
        lines.push(Metric::new("its peak of memory", memory).target(Target::AtMost(150.0 * MIB)));
    }
    Ok(lines)
}

/// Measures opening the ledger and opening sled alone, from the same bytes. sled gets a copy, because opening changes a
/// store.
fn pair(bench: &Bench, long: &BuiltHistory, round: usize) -> Result<[Opening; 2]> {
    let copy = bench.folder()?.join("sled");
    process::output(Command::new("cp").arg("-a").arg(long.folder.join("copy")).arg(&copy))?;
    bench.flush()?;
    let ledger = || open("--open-ledger", &long.folder, &["--ask", &long.first_task()]);
    let sled = || open("--open-sled", &copy, &[]);
    let pair = if round.is_multiple_of(2) {
        [ledger()?, sled()?]
    } else {
        let sled = sled()?;
        [ledger()?, sled]
    };
    fs::remove_dir_all(copy)?;
    Ok(pair)
}

fn open(flag: &str, folder: &Path, more: &[&str]) -> Result<Opening> {
    let report = process::output(Command::new(std::env::current_exe()?).arg(flag).arg(folder).args(more))?;
    let (seconds, syncs, peak_bytes) = serde_json::from_str(&report)?;
    Ok(Opening { sample: Sample { seconds, syncs }, peak_bytes })
}
