use batonlog::TaskId;
use batonlog::command::Retry;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::limits::LimitFlags;
use crate::ui::Output;
use crate::writing;

/// Queue a root again for a worker, keeping its children and its steps
///
/// The root must have no owner, and must not have succeeded. One that has ended has lost its limits on time, unless
/// they are given again.
#[derive(clap::Args)]
#[command(allow_negative_numbers = true, group = clap::ArgGroup::new("change").multiple(true))]
pub struct Args {
    /// The root's id, or a unique prefix
    task: String,
    #[command(flatten)]
    limits: LimitFlags,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("retry")?;
    let command = |task: &TaskId| {
        let mut retry = Retry::new(task);
        LimitFlags {
            timeout_ms: retry.timeout_ms,
            idle_ms: retry.idle_ms,
            max_usd: retry.max_usd,
            max_tokens: retry.max_tokens,
        } = args.limits;
        retry
    };
    writing::send(globals, out, &args.task, command, |task, _| format!("Queued {task} for a worker."))
}
