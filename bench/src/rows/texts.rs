//! The disk space and memory that large texts take. Neither should hold many copies of a text.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, ensure};
use batonlog::command::{Charge, Complete, Delegate, Start};
use batonlog::{Command, Join, Ledger};
use fastrand::Rng;

use crate::bench::Bench;
use crate::measure::{Series, Unit};
use crate::table::{MIB, Metric, Target, count};
use crate::worker::Worker;
use crate::{peak, process, system, workload};

pub const PARENT: &str = "parent";

pub fn run(bench: &Bench) -> Result<Vec<Metric>> {
    let mut lines = vec![on_disk(bench)?, charged(bench)?];
    lines.extend(readers(bench)?);
    lines.push(closing(bench)?);
    Ok(lines)
}

/// Makes a ledger in which one parent has `results` unread results of `bytes` bytes each.
pub fn write_results(place: impl AsRef<Path>, results: usize, bytes: usize) -> Result<()> {
    let (ledger, mut rng) = (Ledger::open(place)?, Rng::with_seed(0));
    ledger.send(Start::new().task(PARENT))?;
    for number in 0..results {
        let child = workload::id(number, &mut rng);
        let result = workload::text(1024, &mut rng).repeat(bytes / 1024);
        let delegate =
            Delegate::new(PARENT).child(child.as_str()).title("Run the tests").join(Join::Parallel);
        workload::send_all(&ledger, [delegate.into(), Complete::new(child).result(result).into()])?;
    }
    Ok(ledger.close()?)
}

/// The peak memory of a host that opens a ledger made by [`write_results`], asks about the parent, and closes.
pub fn opening(bench: &Bench, place: &OsStr) -> Result<Series> {
    peak::of(bench, bench.cli().arg("host").arg("--ledger").arg(place), |host| {
        let mut host = Worker::start(host)?;
        host.accepts(&format!("{{\"op\": \"why\", \"task\": \"{PARENT}\"}}\n"))?;
        host.close()
    })
}

fn on_disk(bench: &Bench) -> Result<Metric> {
    let (folder, results, each) = (bench.folder()?, 5000, 20 << 10);
    write_results(&folder, results, each)?;
    let bytes = |bytes: f64| Series::plain(Unit::Bytes, [bytes]);
    Ok(Metric::new(
        format!("on disk, with {} results of 20 KiB", count(results)),
        bytes(system::bytes_on_disk(&folder)? as f64),
    )
    .beside("their bytes", bytes((results * each) as f64))
    .target(Target::AtMost(2.2)))
}

fn charged(bench: &Bench) -> Result<Metric> {
    let folder = bench.folder()?;
    write_results(&folder, 200, 20 << 10)?;
    for _ in 0..200 {
        let host = Ledger::open(&folder)?;
        host.send(Charge::new(PARENT).usd(0.01))?;
        host.close()?;
    }
    let size = Series::plain(Unit::Bytes, [system::bytes_on_disk(&folder)? as f64]);
    // The target is 25 MB, rounded down to whole MiB.
    Ok(Metric::new("on disk, after 200 unread results of 20 KiB and 200 hosts that `charge`", size)
        .target(Target::Under(23.0 * MIB)))
}

fn readers(bench: &Bench) -> Result<Vec<Metric>> {
    let folder = bench.folder()?;
    write_results(&folder, 300, 1 << 20)?;
    let line = |(arguments, expected): (&[&str], &str)| {
        let name = arguments[0];
        let peak = peak::of(bench, bench.cli().args(arguments).arg("--ledger").arg(&folder), |command| {
            let answer = process::output(command)?;
            ensure!(answer.contains(expected), "`{name}` answered {answer:?}");
            Ok(())
        })?;
        Ok(Metric::new(format!("peak of memory of `batonlog {name}`, with 300 results of 1 MiB"), peak)
            .target(Target::Under(100.0 * MIB)))
    };
    // `verify` answers with its exit status, so no output is expected of it.
    [(&["verify"][..], ""), (&["tasks"], "Run the tests"), (&["why", PARENT], PARENT)]
        .into_iter()
        .map(line)
        .collect()
}

fn closing(bench: &Bench) -> Result<Metric> {
    const TASKS: usize = 100_000;
    const AT_A_TIME: usize = 1000;
    let (folder, mut rng) = (bench.folder()?, Rng::with_seed(0));
    let peak = peak::of(bench, bench.cli().arg("host").arg("--ledger").arg(folder), |host| {
        let (mut host, title) = (Worker::start(host)?, workload::text(2000, &mut rng));
        for first in (0..TASKS).step_by(AT_A_TIME) {
            let start =
                |number| Start::new().task(workload::id(number, &mut rng)).title(title.as_str()).into();
            host.send_all(&(first..first + AT_A_TIME).map(start).collect::<Vec<Command>>())?;
        }
        host.close()
    })?;
    let measure =
        format!("peak of memory of a host that starts {} tasks with 2 kB titles, and closes", count(TASKS));
    Ok(Metric::new(measure, peak).target(Target::Under(300.0 * MIB)))
}
