//! A file per subcommand, each with an `Args` whose doc comment is its help, and a `run`.

mod completions;
mod host;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    Host(host::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
        match self {
            Self::Host(args) => host::run(args, globals, out),
            Self::Completions(args) => completions::run(args, globals, out),
        }
    }
}
