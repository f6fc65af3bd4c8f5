use batonlog_core::{Status, View};
use serde_json::json;

use crate::describe::task::TaskTable;
use crate::failure::Failure;
use crate::source::Source;
use crate::ui::{self, Line, Output, style};
use crate::words::one_of;

/// List the tasks, in order of creation, each with its own cost
#[derive(clap::Args)]
pub struct Args {
    /// Only those with this status
    #[arg(long, value_parser = one_of(Status::ALL, Status::as_str))]
    status: Option<Status>,
}

pub fn run(args: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    let snapshot = source.snapshot()?;
    let ids = snapshot.state.task_ids(args.status)?;
    if source.globals.json {
        return out.json(&snapshot.answer(json!({ "tasks": ids })));
    }
    if ids.is_empty() {
        ui::note(args.status.map_or("There are no tasks.".into(), |status| format!("No task is {status}.")));
    }
    let mut table = TaskTable::new(snapshot.now);
    for id in &ids {
        let task = snapshot.state.linked(id)?;
        table.task(Line::new().styled(style::NAME, snapshot.ids.short(id)), &task, task.spent);
    }
    out.lines(table.lines())
}
