use batonlog::command::Limit;
use batonlog::{LimitName, TaskId};

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;
use crate::value_parsers::one_of;
use crate::writing;

/// Set or lift a task's limits on time and money
#[derive(clap::Args)]
#[command(allow_negative_numbers = true, group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
    /// End the task as timed-out this long from now
    #[arg(long, value_name = "MS", group = "change")]
    timeout_ms: Option<u64>,
    /// Take the task from its owner after this long with no sign of life
    #[arg(long, value_name = "MS", group = "change")]
    idle_ms: Option<u64>,
    /// Start nothing new beneath the task once it and its descendants have spent this
    #[arg(long, value_name = "USD", group = "change")]
    max_usd: Option<f64>,
    /// Remove these limits
    #[arg(long, value_delimiter = ',', group = "change", value_parser = one_of(LimitName::ALL, LimitName::as_str))]
    lift: Vec<LimitName>,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("limit")?;
    let command = |task: &TaskId| {
        let mut limit = Limit::new(task).lift(args.lift);
        (limit.timeout_ms, limit.idle_ms, limit.max_usd) = (args.timeout_ms, args.idle_ms, args.max_usd);
        limit
    };
    writing::send(globals, out, &args.task, command, |task, _| format!("Changed the limits of {task}."))
}
