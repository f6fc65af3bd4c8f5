use batonlog::command::Limit;
use batonlog::{LimitName, TaskId};

use crate::failure::Failure;
use crate::globals::Globals;
use crate::limits::LimitFlags;
use crate::ui::Output;
use crate::value_parsers::one_of;
use crate::writing;

/// Set or lift a task's limits on time, money and tokens
#[derive(clap::Args)]
#[command(allow_negative_numbers = true, group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
    #[command(flatten)]
    limits: LimitFlags,
    /// Remove these limits
    #[arg(long, value_delimiter = ',', group = "change", value_parser = one_of(LimitName::ALL, LimitName::as_str))]
    lift: Vec<LimitName>,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("limit")?;
    let command = |task: &TaskId| {
        let mut limit = Limit::new(task).lift(args.lift);
        LimitFlags {
            timeout_ms: limit.timeout_ms,
            idle_ms: limit.idle_ms,
            max_usd: limit.max_usd,
            max_tokens: limit.max_tokens,
        } = args.limits;
        limit
    };
    writing::send(globals, out, &args.task, command, |task, _| format!("Changed the limits of {task}."))
}
