//! The size of the report's page, and the time and memory that writing it takes.

use std::fs;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::measure::{Sample, Series, Unit};
use crate::table::{MIB, Metric, Target, count};
use crate::workload::RoundTrip;
use crate::{peak, process};

const PAGE_BYTES_MAX: f64 = 10_000_000.0;

pub fn run(bench: &mut Bench) -> Result<Vec<Metric>> {
    let (long, file) = (bench.long_history()?, bench.folder()?.join("report.html"));
    let mut command = bench.cli();
    command.args(["report", "--json", "--ledger"]).arg(&long.folder).arg("--output").arg(&file);
    let writing = Sample::whole(1, || process::output(&mut command).map(drop))?;
    let peak = peak::of(bench, &command, |command| process::output(command).map(drop))?;
    let page = fs::read_to_string(file)?;
    ensure!(page.contains(&RoundTrip::new(long.trips().end - 1).parent), "the page lacks the latest work");
    let size = Series::plain(Unit::Bytes, [page.len() as f64]);
    Ok(vec![
        Metric::new(format!("the report's page, at {} events", count(bench.events)), size)
            .target(Target::Under(PAGE_BYTES_MAX)),
        Metric::new("writing it", Series::medians([&writing])),
        Metric::new("peak of memory in writing it", peak).target(Target::Under(150.0 * MIB)),
    ])
}
