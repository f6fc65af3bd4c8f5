use std::path::{Path, PathBuf};

use batonlog::Ledger;
use batonlog_core::View;
use batonlog_zoo::{Current, Selection, Settings};
use serde_json::json;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::source::Source;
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
    /// Print the file, API keys included, with the ledger's selection and mappings put in
    ///
    /// Send it to another file: a shell empties the target of `>` before this can read it.
    Export {
        /// The extension's settings export
        file: PathBuf,
    },
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    match args.command {
        Command::Import { file } => import(&file, globals, out),
        Command::Export { file } => Source::answer(globals, out, export, file),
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

fn export(file: PathBuf, source: &Source, out: &mut Output) -> Result<(), Failure> {
    let settings = Settings::read(file)?;
    let (text, warnings) = settings.with(&source.snapshot()?.state.settings().into());
    warn(&warnings);
    // JSON allows a bare tab or return only between values, where an escape would not do.
    text.lines().try_for_each(|line| out.json_text(&line.replace(['\t', '\r'], "  ")))
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        ui::note(Line::new().styled(style::WARNING, "Warning: ").plain(warning));
    }
}
