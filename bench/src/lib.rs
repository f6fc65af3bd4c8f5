//! Measures batonlog beside its baselines and peers. `docs/performance.md` gives the method of each row.
#![cfg(target_os = "linux")]

mod bare;
mod bench;
mod journal;
mod measure;
mod peak;
mod process;
mod replay;
mod rows;
mod server;
mod sqlite;
mod syncs;
mod system;
mod table;
mod worker;
mod workload;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use crate::bench::Bench;
use crate::peak::Launcher;
use crate::rows::Row;
use crate::rows::open::Opener;

/// Measures batonlog beside its baselines and peers, and prints a Markdown table.
#[derive(Parser)]
#[command(
    bin_name = "bench/run [--install-peers]",
    after_help = "With --install-peers, it first installs DBOS, LangGraph and duroxide under target/bench."
)]
struct Arguments {
    /// The rows to run [default: all]
    rows: Vec<Row>,
    /// A folder on the disk to measure [default: target/bench]
    #[arg(long, value_name = "FOLDER")]
    disk: Option<PathBuf>,
    /// How many events the long history has
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(10_000..))]
    events: u64,
    /// How often each side is measured [default: the row's own number]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    #[command(flatten)]
    opener: Opener,
    #[command(flatten)]
    launcher: Launcher,
}

/// Runs the rows that the command line names. A missed target is a result; only a row that cannot run is an error.
pub fn run() -> Result<()> {
    let Arguments { rows, disk, events, rounds, opener, launcher } = Arguments::parse();
    if opener.run_if_requested()? || launcher.run_if_requested()? {
        return Ok(());
    }
    let mut bench = Bench::new(disk, events as usize, rounds.map(usize::from))?;
    syncs::check(bench.disk())?;
    println!("{}\n\n{}", system::describe(bench.disk())?, table::HEADER);

    let mut failed = Vec::new();
    for row in Row::value_variants().iter().filter(|row| rows.is_empty() || rows.contains(row)) {
        let (name, began) = (row.name(), Instant::now());
        match row.run(&mut bench) {
            Ok(lines) => lines.iter().for_each(|line| println!("| `{name}` {line}")),
            Err(error) => failed.push(format!("{name}: {error:#}")),
        }
        bench.clean_up()?;
        eprintln!("{name} took {:.0?}", began.elapsed());
    }
    ensure!(failed.is_empty(), "some rows did not run:\n{}", failed.join("\n"));
    Ok(())
}
