use std::path::PathBuf;

use batonlog_projections::State;
use serde_json::json;

use crate::failure::Failure;
use crate::report::{Timeline, html};
use crate::source::Source;
use crate::ui::{self, Output};

/// Write one HTML page: problems, the tree over time, handoffs and costs
#[derive(clap::Args)]
pub struct Args {
    /// Only this task and what is beneath it
    task: Option<String>,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    source.globals.refuse_to_overwrite(&args.output)?;
    let root = args.task.map(|typed| source.task_named(&typed)).transpose()?;
    let (mut state, mut timeline) = (State::for_queries(), Timeline::new(root.clone()));
    let mut commits = source.commits();
    for commit in &mut commits {
        timeline.step(&mut state, &commit?)?;
    }
    let snapshot = commits.into_snapshot(state)?;
    root.as_deref().map(|root| snapshot.task(root)).transpose()?;
    timeline.catch_up(&snapshot)?;
    let page = html(source, &snapshot, root.as_ref(), timeline)?;

    let file = args.output.display().to_string();
    std::fs::write(&args.output, page).map_err(|error| Failure::cannot_write(&args.output, error))?;
    if source.globals.json {
        return out.json(&snapshot.answer(json!({ "file": file })));
    }
    ui::note(format!("Wrote {file}, as of #{}.", snapshot.position));
    Ok(())
}
