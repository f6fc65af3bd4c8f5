use std::io::BufWriter;
use std::path::PathBuf;

use serde_json::json;

use crate::failure::Failure;
use crate::private_file;
use crate::reading::Reader;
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

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    reader.globals.refuse_to_overwrite(&args.output)?;
    let root = args.task.map(|typed| reader.task_named(&typed)).transpose()?;
    let (page, view) = Page::read(reader, root.as_ref())?;

    let file = args.output.display().to_string();
    private_file::create(&args.output)
        .and_then(|file| page.write_html(BufWriter::new(file)))
        .map_err(|error| Failure::cannot_write(&args.output, error))?;
    if reader.globals.json {
        return out.json(&view.answer(json!({ "file": file })));
    }
    ui::note(format!("Wrote {file}, as of #{}.", view.snapshot.position()));
    page.left_out.iter().for_each(|left_out| ui::note(format!("{} `{}`.", left_out.note, left_out.command)));
    Ok(())
}
