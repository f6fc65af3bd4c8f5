use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use batonlog::{History, TraceOptions};
use tempfile::NamedTempFile;

use crate::failure::Failure;
use crate::globals::Globals;
use crate::private_file;
use crate::reading::Following;
use crate::ui::{self, Output, progress};

/// Print the whole log as JSON Lines, which `--ledger` and `copy` read back; or OpenTelemetry traces
#[derive(clap::Args)]
pub struct Args {
    /// Write to this file instead
    ///
    /// An earlier file is replaced, but only by a whole export of the log.
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Give OTLP JSON Lines instead, with a span for each task
    #[arg(long)]
    otlp: bool,
    /// Leave out unfinished tasks, wait, and give each span as its task ends
    #[arg(short, long, requires = "otlp")]
    follow: bool,
    /// Put titles, results and reasons in the spans
    #[arg(long, requires = "otlp")]
    texts: bool,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("export")?;
    let history = History::open(globals.place()?)?;
    args.output.iter().try_for_each(|path| globals.refuse_to_overwrite(path))?;
    if args.otlp {
        return traces(&history, &args, out);
    }
    let Some(path) = args.output else { return print(history, out) };
    let history = progress::of("Exporting", history);
    let head = replace(&path, |file| Ok(history.export(file)?))?;
    ui::note(format!("Wrote {}, up to #{}.", path.display(), head.position));
    Ok(())
}

fn traces(history: &History, args: &Args, out: &mut Output) -> Result<(), Failure> {
    let mut traces = history.traces(TraceOptions::new().follow(args.follow).texts(args.texts))?;
    let mut following = Following::default();
    let mut pass_on = |write: &mut dyn FnMut(String) -> Result<(), Failure>| loop {
        let read = loop {
            match traces.next().transpose() {
                Ok(Some(line)) => write(line)?,
                end => break end.map(drop),
            }
        };
        if !args.follow {
            return Ok(read?);
        }
        following.pause_after(read)?;
    };
    let Some(path) = &args.output else {
        return pass_on(&mut |line| out.json_text(&line).and_then(|()| out.flush()));
    };
    let cannot = |error| Failure::cannot_write(path, error);
    let mut fill =
        |file: &mut File| pass_on(&mut |line| file.write_all((line + "\n").as_bytes()).map_err(cannot));
    // With `--follow` the export never ends and is read as it grows, so write to the file directly.
    if args.follow { fill(&mut private_file::create(path).map_err(cannot)?) } else { replace(path, fill) }
}

/// Writes a file through `fill`. An earlier export is replaced only by a complete one, since it may be the backup of a
/// ledger that is now damaged.
fn replace<T>(path: &Path, fill: impl FnOnce(&mut File) -> Result<T, Failure>) -> Result<T, Failure> {
    let cannot = |error: io::Error| Failure::cannot_write(path, error);
    let Some(earlier) = path.canonicalize().ok().filter(|path| path.is_file()) else {
        return fill(&mut private_file::create(path).map_err(cannot)?);
    };
    let mut draft = NamedTempFile::new_in(earlier.parent().unwrap_or(&earlier)).map_err(cannot)?;
    let filled = fill(draft.as_file_mut())?;
    let file = draft.as_file();
    earlier
        .metadata()
        .and_then(|old| file.set_permissions(old.permissions()))
        .and_then(|()| file.sync_data())
        .map_err(cannot)?;
    draft.persist(earlier).map(|_| filled).map_err(|error| cannot(error.error))
}

fn print(history: History, out: &mut Output) -> Result<(), Failure> {
    let mut printer = Printer { out, line: Vec::new(), failure: None };
    let history = if io::stdout().is_terminal() { history } else { progress::of("Exporting", history) };
    let exported = history.export(&mut printer);
    // The library's error would not tell a closed pipe from a full disk.
    printer.failure.map_or(exported.map(drop).map_err(Failure::from), Err)
}

/// Passes whole lines on to the output, which escapes control characters.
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
