use std::collections::HashMap;
use std::path::PathBuf;

use batonlog::command::Import;
use batonlog::reply::ImportChange;
use batonlog::{Code, Error, History, Ledger, Reply, Spent, TaskId, Usd};
use batonlog_core::View;
use batonlog_zoo::{ImportNote, ImportPlan, Store};
use serde::Serialize;

use super::prose::{Names, paragraph};
use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::progress::{self, Progress};
use crate::ui::text::dollars;
use crate::ui::{self, Output, counted};

/// This many commands share a sync, and keep other hosts waiting only briefly.
const BATCH: usize = 256;
/// Problems are always shown. Of the other notes, this many.
const REMARKS_MAX: usize = 12;

/// Bring a store's tasks into a ledger, which is made if there is none
///
/// The store is only read. Importing again appends only what changed, and leaves alone what a host has changed.
#[derive(clap::Args)]
pub struct Args {
    /// The `tasks` folder, or the folder above it
    store: PathBuf,
}

#[derive(Default, Serialize)]
struct Report {
    created: Vec<TaskId>,
    updated: Vec<TaskId>,
    unchanged: Vec<TaskId>,
    left_alone: Vec<TaskId>,
    /// By all of those, as the store has it.
    spent: Spent,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("zoo import")?;
    let place = globals.place()?;
    // The store first, so that a mistyped one makes no ledger.
    let history = super::read(&Store::open(&args.store)?)?;
    let ledger = Ledger::options().name("zoo import").open(place)?;
    // One replay, since a `task` query for each would add up every subtree while other hosts wait.
    let known = progress::during("Replaying", || History::open(place)?.snapshot())?;
    let ImportPlan { commands, mut notes, .. } =
        history.plan_import(|task| known.state().task(&task.into()))?;

    let changes = send(&ledger, &commands)?;
    // What was said of a task when it went in is no news now.
    let is_news =
        |task: &str| !matches!(changes.get(task), Some(ImportChange::Unchanged | ImportChange::LeftAlone));
    notes.retain(|note| note.problem || note.task.as_deref().is_none_or(is_news));
    let report = report(commands, &changes);
    let position = ledger.head()?.position;
    ledger.close()?;

    let problem = notes.iter().find(|note| note.problem);
    let printed = if globals.json {
        let mut json = serde_json::json!(report);
        (json["ok"], json["position"], json["notes"]) =
            (problem.is_none().into(), position.into(), serde_json::json!(notes));
        out.json(&json)
    } else {
        print(&report, &notes, &Names::of(&history), out).and_then(|()| out.flush())
    };
    if let Some(first) = problem {
        let first = first.task.as_ref().map(|task| format!(", starting with {task}")).unwrap_or_default();
        let doctor = format!("`batonlog zoo doctor {}` says more.", super::argument(&args.store));
        return Err(Failure::problem(format!("not all could be taken as it is{first}")).hint(doctor));
    }
    if !globals.json && !report.created.is_empty() {
        ui::hint(format!("`{} tree` shows them.", globals.program()));
    }
    printed
}

fn send(ledger: &Ledger, commands: &[Import]) -> Result<HashMap<TaskId, ImportChange>, Failure> {
    let (progress, mut changes) = (Progress::new("Importing"), HashMap::with_capacity(commands.len()));
    for batch in commands.chunks(BATCH) {
        for (command, done) in batch.iter().zip(ledger.send_all(batch.iter().cloned().map(Into::into))) {
            let change = match done.map(|done| done.reply) {
                Ok(Reply::Imported(imported)) => imported.change,
                // Its parent's id is reserved by a host's handoff, so that was left alone too.
                Err(Error::Refused(refusal)) if refusal.code == Code::UnknownTask => ImportChange::LeftAlone,
                Ok(_) => {
                    return Err(Failure::problem("the ledger's keeper gave the reply of another command"));
                }
                Err(error) => return Err(Failure::from(error).hint("Importing again goes on from here.")),
            };
            changes.insert(command.task.clone(), change);
        }
        progress.set(changes.len() as u64, commands.len() as u64);
    }
    Ok(changes)
}

fn report(commands: Vec<Import>, changes: &HashMap<TaskId, ImportChange>) -> Report {
    let mut report = Report::default();
    for Import { task, usd, tokens_in, tokens_out, .. } in commands {
        let mut spent = Spent::default();
        spent.usd = usd.and_then(Usd::new).unwrap_or_default();
        (spent.tokens_in, spent.tokens_out) = (tokens_in.unwrap_or_default(), tokens_out.unwrap_or_default());
        report.spent = report.spent.plus(spent);
        match changes[&task] {
            ImportChange::Created => report.created.push(task),
            ImportChange::Updated => report.updated.push(task),
            ImportChange::Unchanged => report.unchanged.push(task),
            _ => report.left_alone.push(task),
        }
    }
    report
}

fn print(report: &Report, notes: &[ImportNote], names: &Names, out: &mut Output) -> Result<(), Failure> {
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
            let (tasks, spent) = (counted(total, "task"), dollars(report.spent.usd));
            format!("Imported {tasks} that spent {spent} in all: {}.", parts.join(", "))
        }
    })?;

    let (problems, remarks): (Vec<_>, Vec<_>) = notes.iter().partition(|note| note.problem);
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
