use std::collections::HashSet;

use batonlog::command::Erase;
use batonlog::{Position, Reply, Snapshot, TaskId};
use serde_json::json;

use crate::failure::Failure;
use crate::filters::LabelFilter;
use crate::point::Cutoff;
use crate::reading::Reader;
use crate::removal::{self, Confirmation};
use crate::ui::text::listed;
use crate::ui::{self, Line, Output, ask, counted, progress};
use crate::writing;

/// Remove tasks' titles, data, results, messages, questions, answers and step values for good, from the past too
///
/// Ids, labels, links, statuses, spending and every hash stay.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).args(["task", "labels", "containing", "before"]))]
pub struct Args {
    /// The id of a task or a handoff, or a unique prefix
    task: Option<String>,
    #[command(flatten)]
    labelled: LabelFilter,
    /// Every task that has ever had TEXT in a text. `-` reads TEXT from standard input. TEXT is never printed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    containing: Option<String>,
    /// Every finished tree that has not changed since this point: an age such as 90d, a time, a position or -N
    #[arg(long, value_name = "POINT", allow_negative_numbers = true, conflicts_with = "all")]
    before: Option<Cutoff>,
    /// Also every task and handoff beneath
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    confirmation: Confirmation,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    reader.globals.refuse_at("erase")?;
    // Search before taking the snapshot, so that the snapshot has every task that the search finds.
    let sightings = args.containing.as_deref().map(|text| {
        let text = if text == "-" { ask::secret("The text to erase: ")? } else { text.into() };
        Ok::<_, Failure>(progress::of("Searching", reader.history().clone()).containing(&text)?)
    });
    let (sightings, view) = (sightings.transpose()?, reader.view()?);
    let snapshot = &view.snapshot;
    let before = args.before.as_ref().map(|cutoff| removal::first_kept(cutoff, &view, reader)).transpose()?;
    let left = before.map(|before| snapshot.spared(before)).transpose()?;
    let chosen = match (&args.task, &sightings, before) {
        (Some(typed), ..) => vec![view.id(typed)?],
        (_, Some(sightings), _) => sightings.tasks.iter().cloned().collect(),
        (.., Some(before)) => {
            let with_texts = progress::of("Searching", reader.history().clone()).with_texts()?;
            Vec::from_iter(old(snapshot, before)?.into_iter().filter(|id| with_texts.contains(id)))
        }
        _ => snapshot.labelled(&args.labelled.wanted()?)?,
    };
    let mut reached = if args.all { snapshot.with_descendants(&chosen)? } else { chosen.clone() };
    let mut commands = commands(snapshot, &chosen, args.all.then_some(&reached))?;
    let mut plan = vec![Line::from("The texts of these will be erased:")];
    // After a search for a text, show no titles, since a title may hold the secret.
    plan.extend(args.confirmation.list(snapshot, &reached, sightings.is_none())?);
    let left_lines = || left.iter().flat_map(removal::describe);
    plan.extend(left_lines());
    let mut position = snapshot.position();
    drop(view);

    let mut report = "Nothing matches, so nothing has changed.".to_owned();
    if reached.is_empty() {
        if !reader.globals.json {
            out.lines(left_lines())?;
        }
    } else if args.confirmation.is_given(plan, reader, out)? {
        if let Some(before) = before {
            // A tree may have been reopened while the user read the plan.
            let still_old: HashSet<_> = old(&reader.history().snapshot()?, before)?.into_iter().collect();
            reached.retain(|id| still_old.contains(id));
            commands.retain(|command| still_old.contains(&command.task));
        }
        if !reached.is_empty() {
            position = erase(reader, commands, &mut reached)?;
            report = format!("Erased the texts of {}.", listed(reached.iter()));
        }
    } else {
        report = "That was a dry run, so nothing has changed.".into();
    }
    let stays = sightings.map(|sightings| sightings.beyond_erasing).unwrap_or_default();
    if reader.globals.json {
        let dry_run = args.confirmation.dry_run;
        let mut reply = json!({
            "ok": true, "dry_run": dry_run, "position": position, "erased": reached, "beyond_erasing": stays,
        });
        if before.is_some() {
            (reply["before"], reply["left"]) = (json!(before), json!(left));
        }
        return out.json(&reply);
    }
    out.line(report).and_then(|()| out.flush())?;
    if !args.confirmation.dry_run && !reached.is_empty() {
        ui::note("Earlier exports, reports and backups still have them.");
    }
    if !stays.is_empty() {
        let (count, which) =
            (counted(stays.len(), "commit"), listed(stays.iter().map(|at| format!("#{at}"))));
        ui::note(format!("The text stays in {count}, in an id, a label or the like: {which}."));
        ui::hint("Only `batonlog trim` removes those, once their trees have ended.");
    }
    Ok(())
}

/// The tasks and handoffs that a trim before this position would drop.
fn old(snapshot: &Snapshot, before: Position) -> batonlog::Result<Vec<TaskId>> {
    snapshot.with_descendants(&snapshot.trimmable(before)?.0)
}

/// The commands that erase the chosen tasks. With `all`, a task beneath another chosen task needs no command.
fn commands(
    snapshot: &Snapshot,
    chosen: &[TaskId],
    all: Option<&Vec<TaskId>>,
) -> Result<Vec<Erase>, Failure> {
    let (reached, mut commands): (HashSet<_>, _) = (all.into_iter().flatten().collect(), Vec::new());
    for id in chosen {
        if snapshot.row(id)?.is_none_or(|task| task.parent().is_none_or(|parent| !reached.contains(parent))) {
            commands.push(Erase::new(id).all(all.is_some()));
        }
    }
    Ok(commands)
}

/// Sends the commands together, so that they share one rewrite of the log. Descendants made since the plan are added to
/// `reached`.
fn erase(reader: &Reader, commands: Vec<Erase>, reached: &mut Vec<TaskId>) -> Result<Position, Failure> {
    let ledger = writing::open(reader.globals)?;
    let results = progress::during("Erasing", || ledger.send_all(commands.into_iter().map(Into::into)));
    let (planned, mut position): (HashSet<_>, _) = (reached.iter().cloned().collect(), 0);
    for done in results {
        let done = done.map_err(|error| Failure::from(error).hint("Erasing again does whatever is left."))?;
        position = position.max(done.position);
        if let Reply::Erased(reply) = done.reply {
            reached.extend(reply.erased.into_iter().filter(|task| !planned.contains(task)));
        }
    }
    Ok(position)
}
