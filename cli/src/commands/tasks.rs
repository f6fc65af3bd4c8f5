use batonlog::{Status, TaskRow};
use serde_json::json;

use crate::describe::task::TaskTable;
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reading;
use crate::ui::{self, Line, Output, style};
use crate::words::one_of;

/// List the tasks, in order of creation, each with its own cost
#[derive(clap::Args)]
pub struct Args {
    /// Only those with this status
    #[arg(long, value_parser = one_of(Status::ALL, Status::as_str))]
    status: Option<Status>,
}

pub fn run(args: Args, reading: &Reading, out: &mut Output) -> Result<(), Failure> {
    let standpoint = reading.standpoint()?;
    let snapshot = &standpoint.snapshot;
    if reading.globals.json {
        return out.json(&standpoint.answer(json!({ "tasks": snapshot.tasks(args.status)? })));
    }
    let tasks = snapshot.rows(args.status)?;
    if tasks.is_empty() {
        ui::note(args.status.map_or("There are no tasks.".into(), |status| format!("No task is {status}.")));
    }
    let (ids, mut table) =
        (Ids::around(snapshot, tasks.iter().map(TaskRow::id))?, TaskTable::new(standpoint.now));
    for task in tasks {
        table.task(
            Line::new().styled(style::NAME, ids.short(task.id())),
            &task,
            snapshot.title(&task)?,
            task.spent(),
        );
    }
    out.lines(table.lines())
}
