use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;

/// Print a shell's completion script
///
/// For example: source <(batonlog completions bash)
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, _: &Globals, _: &mut Output) -> Result<(), Failure> {
    let mut command = crate::Cli::command().bin_name("batonlog");
    command.build();
    args.shell.try_generate(&command, &mut std::io::stdout()).map_err(Failure::output)
}
