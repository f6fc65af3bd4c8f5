//! Runs an earlier release's own benchmark a row at a time, so that both releases meet the same disk and the same load.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench::Bench;

/// The exit status with which clap rejects an unknown argument.
const UNKNOWN_ROW: i32 = 2;

/// The earlier release's table lines for this row, without their first cell. Empty if that release has no such row.
pub fn lines(bench: &Bench, row: &str) -> Result<Vec<String>> {
    let Some(program) = &bench.earlier else { return Ok(Vec::new()) };
    let mut command = Command::new(program.with_file_name("batonlog-bench"));
    command.args([row, "--events", &bench.events.to_string(), "--disk"]).arg(bench.disk());
    command.args(bench.rounds.map(|rounds| format!("--rounds={rounds}")));
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    let ran = output.status.success() || output.status.code() == Some(UNKNOWN_ROW);
    ensure!(ran, "{}", String::from_utf8_lossy(&output.stderr).trim());
    let (table, first_cell) = (String::from_utf8(output.stdout)?, format!("| `{row}` "));
    Ok(table.lines().filter_map(|line| line.strip_prefix(&first_cell)).map(String::from).collect())
}
