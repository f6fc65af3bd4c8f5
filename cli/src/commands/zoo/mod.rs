//! The commands for the task history and the settings of Zoo Code, Roo Code and Kilo Code.

mod doctor;
mod edits;
mod formatting;
mod import;
mod ledger;
mod repair;
mod settings;
mod store;
mod undo;

pub use self::ledger::ledger_for;
use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;

/// Diagnose, repair or import the task history of Zoo Code, Roo Code or Kilo Code
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Doctor(doctor::Args),
    Repair(repair::Args),
    Undo(undo::Args),
    Import(import::Args),
    Settings(settings::Args),
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    match args.command {
        Command::Doctor(args) => doctor::run(args, globals, out),
        Command::Repair(args) => repair::run(args, globals, out),
        Command::Undo(args) => undo::run(args, globals, out),
        Command::Import(args) => import::run(args, globals, out),
        Command::Settings(args) => settings::run(args, globals, out),
    }
}

impl From<batonlog_zoo::Error> for Failure {
    fn from(error: batonlog_zoo::Error) -> Self {
        Self::problem(&error).hint(error.hint())
    }
}
