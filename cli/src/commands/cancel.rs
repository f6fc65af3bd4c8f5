use batonlog::command::Cancel;
use batonlog::{TaskId, reply::Cancelled};

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;
use crate::ui::text::listed;
use crate::writing;

/// End a task and its chain as cancelled, running or not
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
    /// Also cancel the task's background and detached descendants
    #[arg(long)]
    all: bool,
    /// Why, for the task's parent and for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Refuse unless this is still the task's run
    #[arg(long)]
    run: Option<u64>,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("cancel")?;
    let command = |task: &TaskId| {
        let cancel = args.run.into_iter().fold(Cancel::new(task).all(args.all), Cancel::run);
        args.reason.into_iter().fold(cancel, Cancel::reason)
    };
    writing::send(globals, out, &args.task, command, |task, Cancelled { cancelled, background, .. }| {
        let done = match cancelled.len() {
            0 => format!("Nothing to do: {task} is already completed."),
            _ => format!("Cancelled {}.", listed(cancelled.iter())),
        };
        match background.len() {
            0 => done,
            _ => format!(
                "{done} Left to go on in the background: {}. `--all` cancels those too.",
                listed(background.iter())
            ),
        }
    })
}
