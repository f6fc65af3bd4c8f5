//! The `batonlog` command, which is the only part of the project that prints.
//!
//! The crate is a library only so that the Python package can carry the command, and has no API.

mod commands;
mod describe;
mod failure;
mod filters;
mod globals;
mod ids;
mod limits;
mod point;
mod private_file;
mod reading;
mod removal;
mod report;
mod scope;
mod shell;
mod ui;
mod value_parsers;
mod view;
mod writing;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

/// Inspects, replays and repairs a delegation ledger.
#[derive(Parser)]
#[command(name = "batonlog", version, after_help = "Stuck? Start with `batonlog stuck`, which needs no id.")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    globals: globals::Globals,
}

/// Runs the command with these arguments, of which the first is the program's name. The call may end the process.
#[doc(hidden)]
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let Cli { command, globals } = Cli::parse_from(arguments);
    silence_sled();
    let mut out = ui::Output::new();
    let result = command.run(&globals, &mut out);
    // The command's own failure comes first, so that a closed pipe cannot hide it.
    match result.and(out.flush()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => ui::report(failure),
    }
}

/// Hides sled's panic messages. sled panics on damaged files, but the library catches that and rebuilds them.
fn silence_sled() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let on_its_thread = std::thread::current().name().is_some_and(|name| name.starts_with("sled"));
        let in_its_code = panic.location().is_some_and(|location| location.file().contains("sled-0."));
        if !on_its_thread && !in_its_code {
            report(panic);
        }
    }));
}
