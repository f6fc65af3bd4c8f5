use crate::describe::remedies::{self, Step};
use crate::failure::Failure;
use crate::source::Source;
use crate::ui::{Line, Output, style};

/// Say what a task waits on, whether that is alive, and what frees it
#[derive(clap::Args)]
pub struct Args {
    /// Its id, or a unique prefix
    task: String,
}

pub fn run(args: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    let snapshot = source.snapshot()?;
    let task = snapshot.task(&args.task)?;
    let why = snapshot.state.why(&task.id)?;
    if source.globals.json {
        return out.json(&snapshot.answer(why));
    }
    out.lines(snapshot.ids.shorten(&why.text).lines().map(Line::from))?;
    let steps = source.program().map(|program| remedies::steps(&program, &task.id, &why)).unwrap_or_default();
    let width = steps.iter().map(|step| step.purpose.len() + 2).max();
    let Some(width) = width else { return Ok(()) };
    out.line("")?;
    let line = |step: Step| Line::from(step.purpose + ":").padded(width).styled(style::NAME, step.command);
    out.lines(steps.into_iter().map(line))
}
