//! How reading and writing fare as the history grows.

use std::hint::black_box;
use std::ops::Range;

use anyhow::{Result, ensure};
use batonlog::{History, Ledger};
use fastrand::Rng;

use super::erasing::SETTLING;
use crate::bench::{Bench, BuiltHistory};
use crate::measure::{Sample, Series, alternate};
use crate::table::{Metric, Target, count};
use crate::workload::{self, RoundTrip};
use crate::{journal, replay};

const SHORT_EVENTS: usize = 1000;

pub fn replay(bench: &mut Bench) -> Result<Vec<Metric>> {
    let long = bench.long_history()?;
    let history = History::open(&long.folder)?;
    let commits = history.read().try_fold(0, |_, entry| entry.map(|entry| entry.commit.position))?;
    let hash = || {
        Sample::whole(1, || {
            let mut hashed = 0;
            journal::walk(&long.folder, |_, records| {
                for record in records {
                    black_box(blake3::hash(record));
                    hashed += 1;
                }
            })?;
            ensure!(hashed == commits, "the baseline hashed {hashed} records of {commits}");
            Ok(())
        })
    };
    let [replay, hash] = alternate(bench.rounds(5), [&|| replay::full(&history, &long), &hash])?;
    let line = Metric::new(
        format!("replay of {} events, chain checked", count(bench.events)),
        Series::medians(&replay),
    );
    Ok(vec![
        line.beside("reading and hashing the records", Series::medians(&hash)).target(Target::AtMost(3.0)),
    ])
}

pub fn length(bench: &mut Bench) -> Result<Vec<Metric>> {
    const MEASURES: [&str; 6] = [
        "`task` of a recent task",
        "`why` of a recent task",
        "`task` of any task, before the host has opened sled",
        "`why` of any task",
        "a command",
        "`task` of any task",
    ];
    let long = bench.long_history()?;
    let recent = SHORT_EVENTS / workload::EVENTS_PER_TRIP;
    let turn = |built: &BuiltHistory| {
        let (ledger, all) = (Ledger::open(&built.folder)?, built.trips());
        // Seed with the head's position, so that each round asks about different tasks.
        let mut rng = Rng::with_seed(ledger.head()?.position);
        let mut tasks = |trips: Range<usize>| {
            (0..2000).map(|_| RoundTrip::new(rng.usize(trips.clone())).parent).collect()
        };
        let recent = all.end - recent..all.end;
        Ok([
            Sample::each(tasks(recent.clone()), |task: String| Ok(ledger.task(task)?))?,
            Sample::each(tasks(recent), |task: String| Ok(ledger.why(task)?))?,
            Sample::each(tasks(all.clone()), |task: String| Ok(ledger.task(task)?))?,
            Sample::each(tasks(all.clone()), |task: String| Ok(ledger.why(task)?))?,
            workload::time_each(&ledger, 60)?,
            {
                std::thread::sleep(SETTLING);
                Sample::each(tasks(all), |task: String| Ok(ledger.task(task)?))?
            },
        ])
    };
    // The short history is made anew each time, or the commands would soon double it.
    let short = || turn(&BuiltHistory::new(bench.folder()?, SHORT_EVENTS)?);
    let [long, short] = alternate(bench.rounds(7), [&|| turn(&long), &short])?;
    let series = |turns: &[[Sample; 6]], at: usize| Series::medians(turns.iter().map(|turn| &turn[at]));
    let line = |(at, measure)| {
        Metric::new(format!("{measure}, at {} events", count(bench.events)), series(&long, at))
            .beside(format!("at {}", count(SHORT_EVENTS)), series(&short, at))
    };
    let mut lines = Vec::from_iter(MEASURES.into_iter().enumerate().map(line));
    let old =
        Metric::new(format!("`task` of an old task, at {} events", count(bench.events)), series(&long, 5));
    lines.push(old.beside("of a recent one", series(&long, 0)).target(Target::AtMost(5.0)));
    Ok(lines)
}
