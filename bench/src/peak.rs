//! Measures a process's peak memory over its whole life.
//!
//! Linux starts a new process's peak at that of its parent. So the parent is a small second copy of the benchmark.

use std::ffi::OsString;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::measure::{Series, Unit};
use crate::system;

/// The hidden flag that makes a second copy of the benchmark launch a command.
#[derive(clap::Args)]
pub struct Launcher {
    /// The file for the peak, and the command.
    #[arg(long, hide = true, num_args = 2.., allow_hyphen_values = true)]
    launch: Vec<OsString>,
}

impl Launcher {
    /// If the flag was given, runs the command, writes its peak memory to the file, and returns true.
    pub fn run_if_requested(self) -> Result<bool> {
        let [file, program, arguments @ ..] = &self.launch[..] else { return Ok(false) };
        let status = Command::new(program).args(arguments).status()?;
        ensure!(status.success(), "{program:?} ended with {status}");
        fs::write(file, (system::usage(libc::RUSAGE_CHILDREN).ru_maxrss * 1024).to_string())?;
        Ok(true)
    }
}

/// Measures a command's peak memory. `run` must start the command that it is given, and wait for it to end.
pub fn of(bench: &Bench, command: &Command, run: impl FnOnce(&mut Command) -> Result<()>) -> Result<Series> {
    let file = bench.folder()?.join("peak");
    let mut launcher = Command::new(std::env::current_exe()?);
    run(launcher.arg("--launch").arg(&file).arg(command.get_program()).args(command.get_args()))?;
    Ok(Series::plain(Unit::Bytes, [fs::read_to_string(file)?.parse()?]))
}
