use std::path::PathBuf;

use batonlog::Ledger;
use batonlog_zoo::{ImportNote, ImportReport, Store};

use super::formatting::{Names, paragraph};
use super::store::{self, ExtensionArg};
use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::progress::Progress;
use crate::ui::text::cost;
use crate::ui::{self, Output, counted};

/// How many notes are shown that are not problems. Problems are always shown.
const REMARKS_MAX: usize = 12;

/// Bring a store's tasks into a ledger, which is made if there is none
///
/// The store is only read. Importing again appends only what changed, and leaves alone what a host has changed.
#[derive(clap::Args)]
pub struct Args {
    /// The `tasks` folder, or the folder above it
    store: PathBuf,
    /// Let a record that has ended, delegated or spent more win over what a host last did to its task
    #[arg(long)]
    newer: bool,
    #[command(flatten)]
    extension_arg: ExtensionArg,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("zoo import")?;
    let place = globals.place()?;
    // Read the store first, so that a mistyped store does not leave a new ledger behind.
    let history = store::read(&args.extension_arg.apply(Store::open(&args.store)?))?;
    let ledger = Ledger::options().name("zoo import").open(place)?;
    let progress = Progress::new("Importing");
    let tell = |done, total| progress.set(done, total);
    let report = if args.newer { history.import_newer(&ledger, tell) } else { history.import(&ledger, tell) };
    drop(progress);
    let report = report.map_err(|error| Failure::from(error).hint("Importing again goes on from here."))?;
    let position = ledger.head()?.position;
    ledger.close()?;

    let problem = report.notes.iter().find(|note| note.problem);
    let printed = if globals.json {
        let mut json = serde_json::json!(report);
        (json["ok"], json["position"]) = (problem.is_none().into(), position.into());
        out.json(&json)
    } else {
        print(&report, &Names::of(&history), out).and_then(|()| out.flush())
    };
    if let Some(first) = problem {
        let first = first.task.as_ref().map(|task| format!(", starting with {task}")).unwrap_or_default();
        let doctor =
            format!("`batonlog zoo doctor {}` says more.", args.extension_arg.arguments(&args.store));
        return Err(Failure::problem(format!("not all could be taken as it is{first}")).hint(doctor));
    }
    if !globals.json && !report.created.is_empty() {
        ui::hint(format!("`{} tree` shows them.", globals.program()));
    }
    printed
}

fn print(report: &ImportReport, names: &Names, out: &mut Output) -> Result<(), Failure> {
    let counts = [
        (report.created.len(), "new"),
        (report.updated.len(), "updated"),
        (report.unchanged.len(), "unchanged"),
        (report.left_alone.len(), "left alone"),
    ];
    let parts: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    out.line(match counts.iter().map(|(count, _)| count).sum() {
        0 => "The store has no task to import.".into(),
        total => {
            let (tasks, spent) = (counted(total, "task"), cost(report.spent));
            format!("Imported {tasks} that spent {spent} in all: {}.", parts.join(", "))
        }
    })?;

    let (problems, remarks): (Vec<_>, Vec<_>) = report.notes.iter().partition(|note| note.problem);
    let left_alone =
        |task| format!("{task}: Left alone, because a host has changed it or runs work beneath it.");
    let more = remarks.len().saturating_sub(REMARKS_MAX);
    let sentences = (problems.into_iter().map(sentence))
        .chain(report.left_alone.iter().map(left_alone))
        .chain(remarks.into_iter().take(REMARKS_MAX).map(sentence))
        .chain((more > 0).then(|| format!("And {}. `--json` lists all.", counted(more, "more note"))));
    out.lines(sentences.flat_map(|text| paragraph(2, &names.shorten(&text))))
}

fn sentence(ImportNote { task, message, .. }: &ImportNote) -> String {
    task.as_ref().map_or_else(|| message.clone(), |task| format!("{task}: {message}"))
}
