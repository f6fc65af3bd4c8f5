//! What a step costs, and how soon a waiting worker has a queued job.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use batonlog::command::{Claim, Complete, Start, Step};
use batonlog::{Command, Ledger};
use serde_json::json;

use super::writers::warmed_up;
use crate::bench::Bench;
use crate::measure::{Sample, Series, Unit, alternate, median};
use crate::table::{Metric, Target, count};
use crate::worker::Worker;

const VALUE_BYTES: usize = 2_000;
const COMMANDS: usize = 1_000;
const MANY_STEPS: usize = 100_000;
const JOBS: usize = 100;

pub fn run(bench: &Bench) -> Result<Vec<Metric>> {
    let (step, complete) = (|| steps_after(bench, 0), || completions(bench));
    let [first, completes, last] =
        alternate(bench.rounds(5), [&step, &complete, &|| steps_after(bench, MANY_STEPS - COMMANDS)])?;
    let claims = (0..bench.rounds(5)).map(|_| claim_delay(bench)).collect::<Result<Vec<_>>>()?;
    Ok(vec![
        Metric::new("a step of 2 kB", Series::medians(&first))
            .beside("`complete` with that result", Series::medians(&completes))
            .target(Target::AtMost(1.2)),
        Metric::new(
            format!("the last {} of a task's {} steps", count(COMMANDS), count(MANY_STEPS)),
            Series::medians(&last),
        )
        .beside("its first", Series::medians(&first))
        .target(Target::AtMost(1.2)),
        Metric::new(
            "from `start` in another process until a waiting `claim` has the job",
            Series::plain(Unit::Seconds, claims),
        )
        .target(Target::Under(0.005)),
    ])
}

fn value(n: usize) -> String {
    format!("{n:0VALUE_BYTES$}")
}

fn step(n: usize) -> Command {
    Step::new("job", format!("step-{n}")).value(json!(value(n))).into()
}

fn steps_after(bench: &Bench, earlier: usize) -> Result<Sample> {
    let ledger = warmed_up(bench)?;
    ledger.send(Start::new().task("job"))?;
    prepare(bench, &ledger, (0..earlier).map(step))?;
    let sample =
        Sample::each((earlier..earlier + COMMANDS).map(step).collect(), |step| Ok(ledger.send(step)?))?;
    ensure!(ledger.task("job")?.steps == (earlier + COMMANDS) as u64, "a step was not recorded");
    Ok(sample)
}

fn completions(bench: &Bench) -> Result<Sample> {
    let ledger = warmed_up(bench)?;
    prepare(bench, &ledger, (0..COMMANDS).map(|n| Start::new().task(format!("task-{n}")).into()))?;
    let complete = |n| Complete::new(format!("task-{n}")).result(value(n));
    Sample::each((0..COMMANDS).map(complete).collect(), |complete| Ok(ledger.send(complete)?))
}

/// Sends the commands, and lets sled and the disk catch up, so that their backlog is not timed.
fn prepare(bench: &Bench, ledger: &Ledger, commands: impl Iterator<Item = Command>) -> Result<()> {
    ledger.send_all(commands).into_iter().try_for_each(|sent| sent.map(drop))?;
    std::thread::sleep(Duration::from_secs(2));
    bench.flush()
}

/// The median time from sending `start` to the keeper until a second host's `claim` returns with that job.
fn claim_delay(bench: &Bench) -> Result<f64> {
    let folder = bench.folder()?;
    let (mut caller, worker) = (Worker::host(bench, &folder)?, Ledger::open(&folder)?);
    let mut delays = Vec::new();
    for n in 0..JOBS {
        std::thread::scope(|scope| {
            let claim = || (worker.send(Claim::new().roots(true).wait_ms(10_000)), Instant::now());
            let claiming = scope.spawn(claim);
            std::thread::sleep(Duration::from_millis(5));
            let (job, began) = (format!("job-{n}"), Instant::now());
            caller.accepts(&format!("{}\n", json!({"op": "start", "task": job, "own": false})))?;
            let (claimed, at) = claiming.join().expect("a claim does not panic");
            ensure!(claimed?.tasks.first().is_some_and(|taken| *taken.task == *job), "{job} was not claimed");
            delays.push((at - began).as_secs_f64());
            Ok(())
        })?;
    }
    Ok(median(&delays))
}
