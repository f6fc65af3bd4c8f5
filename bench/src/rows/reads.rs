//! The cost of opening a long history to answer one question. A place is a folder, or a database's URL.

use std::ffi::OsStr;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use batonlog::{History, Ledger, Position, Status};

use crate::bench::{Bench, BuiltHistory};
use crate::measure::{Sample, Series, alternate};
use crate::table::{MIB, Metric, Target, count};
use crate::workload::{self, COMMANDS_PER_TRIP, EVENTS_PER_TRIP};
use crate::{peak, process, replay};

const VISITED_COMMITS: [usize; 2] = [200_000, 20_000];

pub fn cli(bench: &mut Bench) -> Result<Vec<Metric>> {
    let long = bench.long_history()?;
    let mut lines = commands(bench, &long, long.folder.as_ref())?;
    lines.extend(diffs(bench, &long)?);
    Ok(lines)
}

/// `diff` of points that are nine commits apart, at the end of the log and where there is the most to replay.
fn diffs(bench: &Bench, long: &BuiltHistory) -> Result<Vec<Metric>> {
    let (history, mut lines) = (History::open(&long.folder)?, Vec::new());
    let worst = furthest_from_a_checkpoint(&history)?;
    let worst = [worst - 9, worst].map(|position| position.to_string());
    for (name, points) in [("-10 -1", ["-10".into(), "-1".into()]), ("at the worst position", worst)] {
        let diff = || {
            let mut command = bench.cli();
            command.arg("diff").args(&points).arg("--ledger").arg(&long.folder);
            command
        };
        let check = |command: &mut Command| {
            ensure!(process::output(command)?.contains("status"), "`diff` found no change");
            Ok(())
        };
        let timed = || Sample::whole(1, || check(&mut diff()));
        let [diffed, replayed] = alternate(bench.rounds(3), [&timed, &|| replay::full(&history, long)])?;
        lines.extend([
            Metric::new(format!("`batonlog diff` {name}"), Series::medians(&diffed))
                .beside("a full replay", Series::medians(&replayed))
                .target(Target::AtMost(0.1)),
            Metric::new("its peak of memory", peak::of(bench, &diff(), check)?)
                .target(Target::Under(150.0 * MIB)),
        ]);
    }
    Ok(lines)
}

pub fn visit(bench: &Bench) -> Result<Vec<Metric>> {
    Ok(vec![visits(bench, |built| Ok(built.folder.clone()))?])
}

/// Read-only commands on the long history, or on a copy of it.
pub fn commands(bench: &Bench, long: &BuiltHistory, place: &OsStr) -> Result<Vec<Metric>> {
    let (history, task) = (History::open(place)?, long.first_task());
    let worst = furthest_from_a_checkpoint(&history)?;
    // Commits that share a sync share a time, and a time stands for the last of them.
    let worst_time = history.at(worst.saturating_sub(256))?.time();
    let points = [
        ("", None, 0.02),
        (", `--at` the worst position", Some(worst.to_string()), 0.1),
        (", `--at` the worst time", Some(worst_time.to_string()), 0.1),
    ];
    let commands = [
        ("`batonlog why`", vec!["why", &task], "is completed"),
        ("`batonlog show`", vec!["show", &task], "Ship the release"),
        ("`batonlog tree TASK`", vec!["tree", &task], "Run the tests"),
        ("`batonlog log -n 5`", vec!["log", "-n", "5"], "completed"),
    ];
    let cases: Vec<_> =
        points.iter().flat_map(|at| commands.iter().map(move |command| (at, command))).collect();
    let ask = || {
        let turn = |((_, at, _), (name, arguments, expected)): &(&(_, Option<_>, _), &(_, Vec<_>, &str))| {
            let mut command = bench.cli();
            command.args(arguments).arg("--ledger").arg(place).args(at.iter().map(|at| format!("--at={at}")));
            let (sample, answer) = Sample::with_result(1, || process::output(&mut command))?;
            ensure!(answer.contains(expected), "{name} answered {answer:?}");
            Ok(sample)
        };
        cases.iter().map(turn).collect()
    };
    let [asked, replayed] = alternate(bench.rounds(3), [&ask, &|| Ok(vec![replay::full(&history, long)?])])?;
    let series = |turns: &[Vec<Sample>], case: usize| Series::medians(turns.iter().map(|turn| &turn[case]));
    let lines = cases.iter().enumerate().map(|(case, ((at, _, share), (name, ..)))| {
        Metric::new(format!("{name} at {} events{at}", count(bench.events)), series(&asked, case))
            .beside("a full replay", series(&replayed, 0))
            .target(Target::AtMost(*share))
    });
    Ok(lines.collect())
}

/// The position just before the end of the longest checkpoint.
fn furthest_from_a_checkpoint(history: &History) -> Result<Position> {
    let mut ends = vec![history.head()?.position + 1];
    while let Some(before) = ends[ends.len() - 1].checked_sub(1) {
        ends.push(history.cursor(before)?.position());
    }
    let longest = ends.windows(2).max_by_key(|ends| (ends[0] - ends[1], ends[0]));
    Ok(longest.context("the history is empty")?[0] - 1)
}

/// Times hosts that open, ask once and close, on a long and a short new history. `put` returns the place for each.
pub fn visits<P: AsRef<std::path::Path>>(
    bench: &Bench,
    put: impl Fn(&BuiltHistory) -> Result<P>,
) -> Result<Metric> {
    let [long, short] = VISITED_COMMITS.map(|commits| {
        let built = BuiltHistory::new(bench.folder()?, commits / COMMANDS_PER_TRIP * EVENTS_PER_TRIP)?;
        anyhow::Ok((put(&built)?, built.first_task()))
    });
    let (long, short) = (long?, short?);
    bench.flush()?;
    // An opening replays the commits after the last checkpoint, so write between visits to cover the whole distance
    // between two checkpoints.
    let turn = |(place, task): &(P, String)| {
        let visit = |_| {
            let writer = Ledger::open(place)?;
            workload::send_all(&writer, workload::commands(75))?;
            writer.close()?;
            Sample::whole(5, || {
                let ledger = Ledger::open(place)?;
                ensure!(ledger.task(task.as_str())?.status == Status::Completed, "the answer is wrong");
                Ok(ledger.close()?)
            })
        };
        Ok(Sample::sum(&(0..5).map(visit).collect::<Result<Vec<_>>>()?))
    };
    let [long, short] = alternate(bench.rounds(3), [&|| turn(&long), &|| turn(&short)])?;
    let [many, few] = VISITED_COMMITS.map(count);
    Ok(Metric::new(format!("a host opens, asks once and closes, at {many} commits"), Series::medians(&long))
        .beside(format!("at {few}"), Series::medians(&short))
        .target(Target::AtMost(3.0)))
}
