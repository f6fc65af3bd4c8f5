//! The flags that every subcommand takes.

use std::path::{Path, PathBuf};

use batonlog::Place;

use crate::failure::Failure;
use crate::point::Point;
use crate::shell::quoted;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The ledger: a folder, a postgres:// URL, or for reading, an export
    // The help would otherwise show the variable's value, which may hold a password.
    #[arg(long, global = true, value_name = "PLACE", env = "BATONLOG_LEDGER", hide_env_values = true)]
    pub ledger: Option<PathBuf>,
    /// Print JSON, with the protocol's field names
    #[arg(long, global = true)]
    pub json: bool,
    /// Answer as of a position, a UTC time, an age such as 2h, `yesterday`, or N commits ago
    #[arg(long, global = true, value_name = "POINT", allow_negative_numbers = true)]
    pub at: Option<Point>,
}

impl Globals {
    /// The ledger as the user gave it. The place may hold a password, so never print it.
    pub fn place(&self) -> Result<&Path, Failure> {
        self.ledger.as_deref().ok_or_else(|| {
            Failure::usage("no ledger was named").hint("Give `--ledger PLACE`, or set BATONLOG_LEDGER.")
        })
    }

    /// The start of a suggested command: `batonlog`, with `--ledger` unless the environment names this ledger. Any
    /// password is left out.
    pub fn program(&self) -> String {
        let from_environment = std::env::var_os("BATONLOG_LEDGER").map(PathBuf::from);
        match self.ledger.as_ref().filter(|_| self.ledger != from_environment) {
            Some(place) => format!("batonlog --ledger {}", quoted(&Place::from(place).to_string())),
            None => "batonlog".into(),
        }
    }

    /// Fails if `--at` was given, for commands that cannot work in the past, where ignoring the flag would mislead.
    pub fn refuse_at(&self, command: &str) -> Result<(), Failure> {
        match self.at {
            Some(_) => Err(Failure::usage(format!("`{command}` does not take `--at`")).hint("Leave it out.")),
            None => Ok(()),
        }
    }

    /// Fails if `file` is the ledger or is inside it, so that a mistake in `-o` cannot destroy the ledger.
    pub fn refuse_to_overwrite(&self, file: &Path) -> Result<(), Failure> {
        let folder = std::path::absolute(file).ok().and_then(|file| file.parent()?.canonicalize().ok());
        let ledger = self.place()?.canonicalize().ok();
        match file.canonicalize().ok().or(folder).zip(ledger) {
            Some((target, ledger)) if target.starts_with(&ledger) => {
                Err(Failure::usage(format!("writing {} would change the ledger itself", file.display()))
                    .hint("Name a file outside it."))
            }
            _ => Ok(()),
        }
    }
}
