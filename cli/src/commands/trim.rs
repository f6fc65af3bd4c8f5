use std::path::PathBuf;

use batonlog::command::Trim;
use serde_json::json;

use crate::failure::Failure;
use crate::point::Cutoff;
use crate::reading::Reader;
use crate::removal::{self, Confirmation};
use crate::ui::{Line, Output, counted, progress};
use crate::writing;

/// Drop old commits for good, and the trees that have been finished and unchanged since
///
/// Every other task stays whole, and later commits keep their positions and hashes.
#[derive(clap::Args)]
pub struct Args {
    /// The first commit to keep: an age such as 90d, a time, a position or -N
    #[arg(long, value_name = "POINT", allow_negative_numbers = true)]
    before: Cutoff,
    /// First write an export of the whole ledger to this new file, and sync it
    #[arg(long, value_name = "FILE")]
    archive: Option<PathBuf>,
    #[command(flatten)]
    confirmation: Confirmation,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let globals = reader.globals;
    globals.refuse_at("trim")?;
    if let Some(file) = &args.archive {
        globals.refuse_to_overwrite(file)?;
        if file.exists() {
            return Err(Failure::problem(format!("{} exists already", file.display()))
                .hint("Name a new file. An earlier archive may be all that is left of its commits."));
        }
    }
    let view = reader.view()?;
    let mut position = view.snapshot.position();
    // The last commit always stays, however old it is.
    let before = removal::first_kept(&args.before, &view, reader)?.min(position);
    let snapshot = view.snapshot;
    let first = reader.history().base()? + 1;
    let commits = before.saturating_sub(first);
    let (roots, mut tasks) = if commits > 0 { snapshot.trimmable(before)? } else { Default::default() };
    let what = |tasks| {
        format!(
            "{} before #{before}, and {}",
            counted(commits as usize, "commit"),
            counted(tasks as usize, "task")
        )
    };
    let trees = if roots.is_empty() { "." } else { " with their spending, in these trees:" };
    let mut plan = vec![Line::from(format!("This drops {}{trees}", what(tasks)))];
    plan.extend(args.confirmation.list(&snapshot, &roots, true)?);
    let left = snapshot.spared(before)?;
    plan.extend(removal::describe(&left));
    drop(snapshot);

    let mut archived = None;
    let report = if commits == 0 {
        format!("The history starts at #{first}, so there is nothing to trim.")
    } else if args.confirmation.is_given(plan, reader, out)? {
        let ledger = writing::open(globals)?;
        if let Some(file) = &args.archive {
            let written = progress::of("Archiving", reader.history().clone()).archive(file);
            written.map_err(|error| {
                Failure::problem(format!("{error}; nothing was trimmed")).hint(error.hint())
            })?;
            archived = Some(file.display().to_string());
        }
        let done = progress::during("Trimming", || ledger.send(Trim::new(before)))?;
        (position, tasks) = (done.position, done.tasks);
        let kept = archived.as_ref().map(|file| format!(" {file} has them.")).unwrap_or_default();
        format!("Dropped {}.{kept}", what(tasks))
    } else {
        "That was a dry run, so nothing has changed.".into()
    };
    if !globals.json {
        return out.line(report);
    }
    out.json(&json!({
        "ok": true, "dry_run": args.confirmation.dry_run, "position": position,
        "before": before, "commits": commits, "tasks": tasks, "roots": roots, "archive": archived, "left": left,
    }))
}
