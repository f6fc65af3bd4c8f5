use batonlog::TaskId;
use batonlog::command::SendMessage;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;
use crate::writing;

/// Give a task a message; for a question, use `answer`
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
    /// The message's text
    text: String,
    /// The sender's name
    #[arg(long, value_name = "NAME", default_value = "operator")]
    from: String,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("send")?;
    let command = |task: &TaskId| SendMessage::new(task, args.text).from(args.from);
    writing::send(globals, out, &args.task, command, |task, sent| {
        format!("Sent message {} to {task}.", sent.n)
    })
}
