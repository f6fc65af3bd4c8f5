use batonlog::Outcome;

use super::zoo::ledger_for;
use crate::describe::remedies::{self, Suggestion};
use crate::failure::Failure;
use crate::globals::Globals;
use crate::ids::Ids;
use crate::reading::Reader;
use crate::ui::{Line, Output};

/// Say what a task waits on, whether that is alive, and what frees it
///
/// `--ledger` may be a store of Zoo Code that runs on a ledger. By default such stores are sought in the usual places.
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    let ledger = ledger_for(&args.task, globals.ledger.as_deref())?;
    Reader::answer(&Globals { ledger, ..*globals }, out, answer, args)
}

fn answer(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let task = view.task(&args.task)?;
    let why = view.snapshot.why(task.id())?;
    if reader.globals.json {
        return out.json(&view.answer(why));
    }
    out.lines(Ids::in_text(&view.snapshot, &why.text)?.shorten(&why.text).lines().map(Line::from))?;
    let suggestions =
        reader.program().map(|program| remedies::suggestions(&program, &view.snapshot, task.id(), &why));
    let mut suggestions = suggestions.transpose()?.unwrap_or_default();
    if task.glance().outcome == Some(Outcome::TimedOut) && reader.program().is_some() {
        let command = format!(r#"{{"op":"resume","task":{},"reopen":true}}"#, serde_json::json!(task.id()));
        suggestions.push(Suggestion { purpose: "To try again, a host sends".into(), command });
    }
    out.lines((!suggestions.is_empty()).then(Line::new).into_iter().chain(remedies::lines(suggestions)))
}
