use std::io::Write;
use std::path::{Path, PathBuf};

use batonlog::Ledger;
use batonlog_zoo::{Current, Selection, Settings};
use serde_json::json;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::reading::Reader;
use crate::ui::{self, Line, Output, counted, style};

/// Carry the selected profile and each mode's between a settings export and a ledger
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Take the file's selection and mappings. Only names reach the ledger
    Import {
        /// The extension's settings export
        file: PathBuf,
    },
    /// Write the file anew, API keys included, with the ledger's selection and mappings put in
    Export(Export),
}

#[derive(clap::Args)]
struct Export {
    /// The extension's settings export
    file: PathBuf,
    /// The file to write, which may be FILE. Only you can read it, but on Windows it has its folder's permissions
    /// [default: standard output]
    #[arg(long, short, value_name = "NEW")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    match args.command {
        Command::Import { file } => import(&file, globals, out),
        Command::Export(args) => Reader::answer(globals, out, export, args),
    }
}

fn import(file: &Path, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("zoo settings import")?;
    let place = globals.place()?;
    let (selection, warnings) = Settings::read(file)?.selection();
    let ledger = Ledger::options().name("zoo settings").open(place)?;
    let position = ledger.send(selection.configure())?.position;
    ledger.close()?;
    warn(&warnings);

    let Selection { current, modes, .. } = selection;
    let name = if let Current::Named(name) = &current { Some(name) } else { None };
    if globals.json {
        return out.json(&json!({
            "ok": true, "position": position, "current": name, "cleared": current == Current::Cleared,
            "modes": modes, "warnings": warnings,
        }));
    }
    let current = name.map_or("cleared".into(), |name| format!("\"{name}\""));
    out.line(format!("The current profile is {current}. Mapped {}.", counted(modes.len(), "mode")))
}

fn export(Export { file, output }: Export, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let settings = Settings::read(file)?;
    let (text, warnings) = settings.with(&Selection::from(&reader.view()?.snapshot.profiles()?));
    warn(&warnings);
    let Some(path) = output else {
        // In JSON a raw tab or carriage return can only be whitespace between values, where an escape is invalid. Use a
        // space.
        return text.lines().try_for_each(|line| out.json_text(&line.replace(['\t', '\r'], "  ")));
    };
    reader.globals.refuse_to_overwrite(&path)?;
    write_privately(&path, &text).map_err(|error| Failure::cannot_write(&path, error))?;
    let path = path.display().to_string();
    match reader.globals.json {
        true => out.json(&json!({ "ok": true, "file": path, "warnings": warnings })),
        false => out.line(format!("Wrote {path}. It holds your API keys.")),
    }
}

/// Writes the file atomically, since it may replace the only copy of the API keys. On Unix only the user can read the
/// temporary file, and so the result.
fn write_privately(path: &Path, text: &str) -> std::io::Result<()> {
    // A link's target is written, and a device or a pipe is never replaced.
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if path.exists() && !path.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(&path).map(drop)?)
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        ui::note(Line::new().styled(style::WARNING, "Warning: ").plain(warning));
    }
}
