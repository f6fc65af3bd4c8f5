use batonlog::command::Abandon;
use batonlog::{TaskId, reply::Severed};

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;
use crate::ui::text::listed;
use crate::writing;

/// Give up on a child that is not running, so that its parent stops waiting
///
/// The child and its chain are detached, and each parent is told `abandoned`. Nothing is deleted.
#[derive(clap::Args)]
pub struct Args {
    /// The child's id, or a unique prefix
    task: String,
    /// Refuse unless this is still the task's run
    #[arg(long)]
    run: Option<u64>,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("abandon")?;
    let command = |task: &TaskId| args.run.into_iter().fold(Abandon::new(task), Abandon::run);
    writing::send(globals, out, &args.task, command, |task, Severed { severed, .. }| match severed.len() {
        0 => format!("Nothing to do: {task} is already completed or detached."),
        _ => format!("Severed {}. Nothing waits on {task} now.", listed(severed.iter())),
    })
}
