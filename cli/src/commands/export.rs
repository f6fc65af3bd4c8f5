use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use batonlog::{Head, History};
use tempfile::NamedTempFile;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::{self, Output, progress};

/// Print the whole log as JSON Lines, which `--ledger` and `copy` read back
#[derive(clap::Args)]
pub struct Args {
    /// Write to this file instead
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("export")?;
    let history = History::open(globals.place()?)?;
    let Some(path) = args.output else { return print(history, out) };
    globals.refuse_to_overwrite(&path)?;
    let head = write(&progress::of("Exporting", history), &path)?;
    ui::note(format!("Wrote {}, up to #{}.", path.display(), head.position));
    Ok(())
}

/// An earlier export is replaced only by a whole one, since it may be the backup of a ledger that is now damaged.
fn write(history: &History, path: &Path) -> Result<Head, Failure> {
    let cannot = |error: io::Error| Failure::cannot_write(path, error);
    let Some(earlier) = path.canonicalize().ok().filter(|path| path.is_file()) else {
        return Ok(history.export(File::create(path).map_err(cannot)?)?);
    };
    let mut draft = NamedTempFile::new_in(earlier.parent().unwrap_or(&earlier)).map_err(cannot)?;
    let head = history.export(&mut draft)?;
    let file = draft.as_file();
    earlier
        .metadata()
        .and_then(|old| file.set_permissions(old.permissions()))
        .and_then(|()| file.sync_data())
        .map_err(cannot)?;
    draft.persist(earlier).map(|_| head).map_err(|error| cannot(error.error))
}

fn print(history: History, out: &mut Output) -> Result<(), Failure> {
    let mut printer = Printer { out, line: Vec::new(), failure: None };
    let history = if io::stdout().is_terminal() { history } else { progress::of("Exporting", history) };
    let exported = history.export(&mut printer);
    // The library's error would not tell a closed pipe from a full disk.
    printer.failure.map_or(exported.map(drop).map_err(Failure::from), Err)
}

/// Passes whole lines on to the output, which escapes what a terminal would obey.
struct Printer<'a> {
    out: &'a mut Output,
    line: Vec<u8>,
    failure: Option<Failure>,
}

impl Write for Printer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece);
            let Some(line) = self.line.strip_suffix(b"\n") else { continue };
            if let Err(failure) = self.out.json_text(&String::from_utf8_lossy(line)) {
                self.failure.get_or_insert(failure);
                return Err(io::ErrorKind::Other.into());
            }
            self.line.clear();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
