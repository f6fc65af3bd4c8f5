use batonlog::command::Answer;
use batonlog::{Data, TaskId};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::globals::Globals;
use crate::shell::quoted;
use crate::ui::Output;
use crate::ui::text::clipped;
use crate::writing;

/// Answer a task's question; the first answer stands
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
    /// The question's name, as `why` and `show` give it
    question: String,
    /// The answer, as JSON: true, false, 12, '"some text"' or '{"amount":12}' [default: null]
    value: Option<String>,
    /// Who answers
    #[arg(long, value_name = "NAME", default_value = "operator")]
    by: String,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("answer")?;
    let value = Data::from(args.value.as_deref().map_or(Ok(Value::Null), parse)?);
    let (question, shown) = (args.question.as_str(), clipped(value.as_json(), 60));
    let command = |task: &TaskId| Answer::new(task, question).value(value).by(args.by);
    writing::send(globals, out, &args.task, command, |task, reply| match reply.applied {
        true => format!("Answered {question} of {task} with {shown}."),
        false => format!("Nothing to do: {question} of {task} already has that answer."),
    })
}

/// A bare word is refused, not taken for a text: an answer is final, and a host may read the text "no" as true.
fn parse(typed: &str) -> Result<Value, Failure> {
    serde_json::from_str(typed).map_err(|error| {
        let failure =
            Failure::usage(format!("`{}` is not JSON, so nothing was answered", clipped(typed, 60)));
        if typed.trim_start().starts_with(['{', '[', '"']) {
            return failure.hint(format!("Mend it, and quote it for the shell: {error}."));
        }
        let text = if typed == "VALUE" || typed.len() > 60 { "some text" } else { typed };
        failure.hint(format!(
            "Give true or false for yes or no, or a text in double quotes, such as {}.",
            quoted(&json!(text).to_string())
        ))
    })
}
