//! A process's peak of memory, over all its life.
//!
//! Linux starts a new process's peak at that of its parent. So the parent is a small second copy of the benchmark.

use std::ffi::OsString;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::measure::{Series, Unit};
use crate::system;

/// What the benchmark asks of that copy.
#[derive(clap::Args)]
pub struct Launcher {
    /// The file for the peak, and the command.
    #[arg(long, hide = true, num_args = 2.., allow_hyphen_values = true)]
    launch: Vec<OsString>,
}

impl Launcher {
    /// If it was asked to, runs a command and writes down its peak.
    pub fn run_if_requested(self) -> Result<bool> {
        let [file, program, arguments @ ..] = &self.launch[..] else { return Ok(false) };
        let status = Command::new(program).args(arguments).status()?;
        ensure!(status.success(), "{program:?} ended with {status}");
        fs::write(file, (system::usage(libc::RUSAGE_CHILDREN).ru_maxrss * 1024).to_string())?;
        Ok(true)
    }
}

/// The peak of a command, which `run` takes to its end.
pub fn of(bench: &Bench, command: &Command, run: impl FnOnce(&mut Command) -> Result<()>) -> Result<Series> {
    let file = bench.folder()?.join("peak");
    let mut launcher = Command::new(std::env::current_exe()?);
    run(launcher.arg("--launch").arg(&file).arg(command.get_program()).args(command.get_args()))?;
    Ok(Series::plain(Unit::Bytes, [fs::read_to_string(file)?.parse()?]))
}
