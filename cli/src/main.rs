//! The `batonlog` command. It is the only part of the project that prints.
#![allow(dead_code, unused_imports)]

mod commands;
mod failure;
mod globals;
mod point;
mod ui;

use std::process::ExitCode;

use clap::Parser;

/// Inspects, replays and repairs a delegation ledger.
#[derive(Parser)]
#[command(
    name = "batonlog",
    version,
    after_help = "Stuck? Start with `batonlog tree`, then `batonlog why TASK`."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    globals: globals::Globals,
}

fn main() -> ExitCode {
    let Cli { command, globals } = Cli::parse();
    let mut out = ui::Output::new();
    let result = command.run(&globals, &mut out);
    // The command's own failure comes first, so that a closed pipe cannot hide it.
    match result.and(out.flush()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
