use batonlog::TaskId;
use batonlog::command::Kill;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;
use crate::writing;

/// Take a task that hangs from its host, so that any host may start it again
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
    /// Refuse unless this is still the task's run
    #[arg(long)]
    run: Option<u64>,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("kill")?;
    let command = |task: &TaskId| args.run.into_iter().fold(Kill::new(task), Kill::run);
    writing::send(globals, out, &args.task, command, |task, _| format!("No host has {task} now."))
}
