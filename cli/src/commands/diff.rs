use std::collections::{BTreeSet, HashMap};

use batonlog::{HandoffInfo, Position, Result, Settings, Snapshot, TaskId, TaskRow};
use serde::Serialize;
use serde_json::{Value, json};

use crate::describe::fields::{self, Difference, Field, OF_GLANCE, OF_TASK, TaskWithTexts, differences};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::point::Point;
use crate::reading::Reader;
use crate::ui::{self, Output};
use crate::view::handoff_to;

const OF_HANDOFF: &[Field<HandoffInfo>] = &[
    ("parent", |handoff| json!(handoff.parent)),
    ("state", |handoff| json!(handoff.state)),
    ("verdict", |handoff| json!(handoff.verdict)),
    ("error", |handoff| json!(handoff.error)),
];

const OF_SETTINGS: &[Field<Settings>] = &[
    ("current", |settings| json!(settings.current)),
    ("cleared", |settings| json!(settings.cleared)),
    ("locked", |settings| json!(settings.locked)),
    ("max_depth", |settings| json!(settings.max_depth)),
    ("max_tree", |settings| json!(settings.max_tree)),
    ("max_children", |settings| json!(settings.max_children)),
];

/// Show what changed between two points
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// A position, a time or -N
    a: Point,
    /// A position, a time or -N [default: the last commit]
    b: Option<Point>,
}

#[derive(Serialize)]
struct Diff {
    from: Position,
    to: Position,
    tasks: Vec<Changed>,
    handoffs: Vec<Changed>,
    settings: Vec<Difference>,
}

#[derive(Serialize)]
struct Changed {
    task: TaskId,
    new: bool,
    /// Whether the task is missing at the second point, as happens when comparing backwards in time.
    gone: bool,
    fields: Vec<Difference>,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    reader.globals.refuse_at("diff")?;
    let (a, b) = (reader.last_by(args.a)?, reader.last_by(args.b.unwrap_or(Point::Back(0)))?);
    let at =
        |position| Ok::<_, Failure>(reader.scan_through(position, Some(position))?.into_view()?.snapshot);
    let (from, to) = (at(a)?, at(b)?);
    let later = if a <= b { &to } else { &from };
    let diff = compare(&from, &to, later)?;
    if reader.globals.json {
        return out.json(&diff);
    }
    if diff.tasks.is_empty() && diff.handoffs.is_empty() && diff.settings.is_empty() {
        ui::note(format!("Nothing changed between #{} and #{}.", diff.from, diff.to));
    }
    let ids = Ids::around(later, diff.tasks.iter().chain(&diff.handoffs).map(|changed| &changed.task))?;
    for (label, changes) in [("", &diff.tasks), ("handoff to ", &diff.handoffs)] {
        for Changed { task, new, gone, fields } in changes {
            out.line(fields::line(&format!("{label}{}", ids.short(task)), (!new, !gone), fields))?;
        }
    }
    out.lines((!diff.settings.is_empty()).then(|| fields::line("settings", (true, true), &diff.settings)))
}

/// Compares two snapshots. `later` is the later of `from` and `to`, from which the list of tasks is taken.
fn compare(from: &Snapshot, to: &Snapshot, later: &Snapshot) -> Result<Diff> {
    let (mut tasks, mut handoffs) = (Vec::new(), Vec::new());
    let rows = |side: &Snapshot| -> Result<HashMap<_, _>> {
        Ok(side.rows(None)?.into_iter().map(|row| (row.id().clone(), row)).collect())
    };
    let (mut before, mut after) = (rows(from)?, rows(to)?);
    for id in later.tasks(None)? {
        let (before, after) = (before.remove(&id), after.remove(&id));
        if before != after {
            let fields = task_differences((from, before.as_ref()), (to, after.as_ref()))?;
            tasks.extend(changed(id, (before.is_some(), after.is_some()), fields));
        }
    }
    for id in later.handoffs(None)? {
        let (before, after) = (handoff_to(from, &id)?, handoff_to(to, &id)?);
        let fields = differences(OF_HANDOFF, before.as_ref(), after.as_ref());
        handoffs.extend(changed(id, (before.is_some(), after.is_some()), fields));
    }
    let settings = settings_differences(&from.profiles()?, &to.profiles()?);
    Ok(Diff { from: from.position(), to: to.position(), tasks, handoffs, settings })
}

fn changed(task: TaskId, (was, is): (bool, bool), fields: Vec<Difference>) -> Option<Changed> {
    (!fields.is_empty()).then_some(Changed { task, new: !was, gone: !is, fields })
}

/// A snapshot, and a task's row in that snapshot if it has one.
type Side<'a> = (&'a Snapshot, Option<&'a TaskRow>);

fn task_differences(before: Side<'_>, after: Side<'_>) -> Result<Vec<Difference>> {
    let mut all =
        differences(OF_GLANCE, before.1.map(TaskRow::glance).as_ref(), after.1.map(TaskRow::glance).as_ref());
    // `awaiting` is compared as a count, which misses one child replacing another. Show the ids in that case.
    if let Some((before, after)) = before.1.zip(after.1)
        && before.awaiting().ne(after.awaiting())
        && before.awaiting().len() == after.awaiting().len()
    {
        let ids = |task: &TaskRow| task.awaiting().map(|id| json!(id)).collect();
        all.push(Difference { field: "awaiting".into(), before: ids(before), after: ids(after) });
    }
    // The same goes for one question replacing another.
    if let Some((was, is)) = before.1.zip(after.1)
        && was.glance().questions > 0
        && was.glance().questions == is.glance().questions
    {
        let names = |side: &Snapshot| -> Result<Value> {
            Ok(side.task(is.id())?.questions.iter().map(|open| json!(open.question)).collect())
        };
        let (before, after) = (names(before.0)?, names(after.0)?);
        all.extend((before != after).then(|| Difference { field: "questions".into(), before, after }));
    }
    let with_texts = |(snapshot, row): Side<'_>| row.map(|row| TaskWithTexts::of(snapshot, row)).transpose();
    all.extend(differences(OF_TASK, with_texts(before)?.as_ref(), with_texts(after)?.as_ref()));
    Ok(all)
}

fn settings_differences(before: &Settings, after: &Settings) -> Vec<Difference> {
    let modes: BTreeSet<_> = before.modes.keys().chain(after.modes.keys()).collect();
    let modes = modes.into_iter().map(|mode| Difference {
        field: format!("modes.{mode}"),
        before: json!(before.modes.get(mode)),
        after: json!(after.modes.get(mode)),
    });
    let mut all = differences(OF_SETTINGS, Some(before), Some(after));
    all.extend(modes.filter(|mode| mode.before != mode.after));
    all
}
