//! A file per subcommand, each with an `Args` whose doc comment is its help, and a `run`.

mod completions;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
        match self {
            Self::Completions(args) => completions::run(args, globals, out),
        }
    }
}
