use std::collections::{BTreeSet, HashSet};

use batonlog::{Commit, HandoffInfo, Position, Result, Settings, Snapshot, TaskId, TaskRow};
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

/// Up to this many commits apart, the later point is reached from the earlier one, and not from a checkpoint.
const NEAR: Position = 10_000;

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
    let (earlier, later, named) = read(reader, a.min(b), a.max(b))?;
    let (earlier, later) = (&earlier, &later);
    let (from, to) = if a <= b { (earlier, later) } else { (later, earlier) };
    let diff = compare(from, to, candidates(earlier, later, named)?)?;
    if reader.globals.json {
        return out.json(&diff);
    }
    if diff.tasks.is_empty() && diff.handoffs.is_empty() && diff.settings.is_empty() {
        let (first, last) = (a.min(b), a.max(b));
        ui::note(match first == last {
            true => format!("Nothing changed between #{first} and #{last}."),
            false => format!(
                "No field of a task, a handoff or the settings differs. `{} log --since {} --until {last}` has what happened.",
                reader.globals.program(),
                first + 1
            ),
        });
    }
    let ids = Ids::around(later, diff.tasks.iter().chain(&diff.handoffs).map(|changed| &changed.task))?;
    for (label, changes) in [("", &diff.tasks), ("handoff to ", &diff.handoffs)] {
        for Changed { task, new, gone, fields } in changes {
            out.line(fields::line(&format!("{label}{}", ids.short(task)), (!new, !gone), fields))?;
        }
    }
    out.lines((!diff.settings.is_empty()).then(|| fields::line("settings", (true, true), &diff.settings)))
}

/// The ledger at two positions, and the tasks and handoffs that the commits between them name.
fn read(
    reader: &Reader,
    first: Position,
    last: Position,
) -> Result<(Snapshot, Snapshot, HashSet<TaskId>), Failure> {
    let (mut scan, mut named) = (reader.scan_through(first, Some(last))?, HashSet::new());
    reader.refuse_trimmed(first)?;
    let earlier = scan.snapshot().clone();
    let mut note =
        |commit: Commit| named.extend(commit.events.iter().filter_map(|event| event.task()).cloned());
    if last - first > NEAR {
        scan.commits().try_for_each(|commit| commit.map(&mut note))?;
        scan = reader.scan_through(last, Some(last))?;
    }
    while let Some((commit, _)) = scan.step()? {
        note(commit);
    }
    Ok((earlier, scan.into_view()?.snapshot, named))
}

/// The tasks and the handoffs that can have changed, each in order of creation. A finished task changes only by an
/// event about itself, a child or a handoff of its own.
fn candidates(
    earlier: &Snapshot,
    later: &Snapshot,
    named: HashSet<TaskId>,
) -> Result<(Vec<TaskId>, Vec<TaskId>)> {
    let (mut ids, mut handoffs) = (named.clone(), Vec::new());
    for id in named {
        for side in [earlier, later] {
            ids.extend(side.row(&id)?.and_then(|row| row.parent().cloned()));
        }
        if let Some(handoff) = handoff_to(later, &id)? {
            handoffs.push((handoff.prepared.position, id));
            ids.insert(handoff.parent);
        }
    }
    ids.extend(earlier.state().live_tasks().iter().map(|task| task.id.clone()));
    let mut tasks = Vec::new();
    for id in ids {
        tasks.extend(later.row(&id)?.map(|row| (row.created().position, id)));
    }
    let in_order = |mut ids: Vec<(Position, TaskId)>| {
        ids.sort();
        ids.into_iter().map(|(_, id)| id).collect()
    };
    Ok((in_order(tasks), in_order(handoffs)))
}

fn compare(
    from: &Snapshot,
    to: &Snapshot,
    (task_ids, handoff_ids): (Vec<TaskId>, Vec<TaskId>),
) -> Result<Diff> {
    let (mut tasks, mut handoffs) = (Vec::new(), Vec::new());
    for id in task_ids {
        let (before, after) = (from.row(&id)?, to.row(&id)?);
        if before != after {
            let fields = task_differences((from, before.as_ref()), (to, after.as_ref()))?;
            tasks.extend(changed(id, (before.is_some(), after.is_some()), fields));
        }
    }
    for id in handoff_ids {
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
