use std::path::PathBuf;

use serde_json::json;

use crate::failure::Failure;
use crate::reading::Reading;
use crate::report::{Timeline, html};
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

pub fn run(args: Args, reading: &Reading, out: &mut Output) -> Result<(), Failure> {
    reading.globals.refuse_to_overwrite(&args.output)?;
    let root = args.task.map(|typed| reading.task_named(&typed)).transpose()?;
    let (mut pass, mut timeline) = (reading.pass(0)?, Timeline::new(root.clone()));
    while let Some((commit, changes)) = pass.step()? {
        timeline.step(pass.snapshot(), &commit, &changes)?;
    }
    let standpoint = pass.into_standpoint()?;
    let root = root.as_deref().map(|root| standpoint.task(root)).transpose()?;
    timeline.catch_up(&standpoint.snapshot)?;
    let page = html(reading, &standpoint.snapshot, root, timeline)?;

    let file = args.output.display().to_string();
    std::fs::write(&args.output, page).map_err(|error| Failure::cannot_write(&args.output, error))?;
    if reading.globals.json {
        return out.json(&standpoint.answer(json!({ "file": file })));
    }
    ui::note(format!("Wrote {file}, as of #{}.", standpoint.snapshot.position()));
    Ok(())
}
