use batonlog::Outcome;

use crate::describe::remedies::{self, Step};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reading;
use crate::ui::{Line, Output};

/// Say what a task waits on, whether that is alive, and what frees it
#[derive(clap::Args)]
pub struct Args {
    /// Its id, or a unique prefix
    task: String,
}

pub fn run(args: Args, reading: &Reading, out: &mut Output) -> Result<(), Failure> {
    let standpoint = reading.standpoint()?;
    let task = standpoint.task(&args.task)?;
    let why = standpoint.snapshot.why(task.id())?;
    if reading.globals.json {
        return out.json(&standpoint.answer(why));
    }
    out.lines(Ids::in_text(&standpoint.snapshot, &why.text)?.shorten(&why.text).lines().map(Line::from))?;
    let mut steps =
        reading.program().map(|program| remedies::steps(&program, task.id(), &why)).unwrap_or_default();
    if task.glance().outcome == Some(Outcome::TimedOut) && reading.program().is_some() {
        let command = format!(r#"{{"op":"resume","task":{},"reopen":true}}"#, serde_json::json!(task.id()));
        steps.push(Step { purpose: "To try again, a host sends".into(), command });
    }
    out.lines((!steps.is_empty()).then(Line::new).into_iter().chain(remedies::lines(steps)))
}
