//! Runs another program to its end, and captures its output.

use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs the command and returns its standard output. Fails unless the command succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    output_with_status(command, 0)
}

pub fn output_with_status(command: &mut Command, status: i32) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.code() == Some(status), "{command:?} ended with {}: {complaint}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
