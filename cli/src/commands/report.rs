use std::path::PathBuf;

use serde_json::json;

use crate::failure::Failure;
use crate::reading::Reading;
use crate::report::Page;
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
    let (page, standpoint) = Page::read(reading, root.as_ref())?;

    let file = args.output.display().to_string();
    std::fs::write(&args.output, page.html()).map_err(|error| Failure::cannot_write(&args.output, error))?;
    if reading.globals.json {
        return out.json(&standpoint.answer(json!({ "file": file })));
    }
    ui::note(format!("Wrote {file}, as of #{}.", standpoint.snapshot.position()));
    page.left_out.into_iter().for_each(ui::note);
    Ok(())
}
