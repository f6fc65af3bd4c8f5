use std::collections::BTreeSet;

use batonlog_core::{Handoff, Lookup, Position, Settings, Task, TaskId, View};
use batonlog_projections::{Glance, State};
use batonlog_replay::replay;
use serde::Serialize;
use serde_json::json;

use crate::describe::fields::{self, Difference, Field, OF_GLANCE, OF_TASK, differences};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::point::Point;
use crate::source::Source;
use crate::ui::{self, Output};

const OF_HANDOFF: &[Field<Handoff>] = &[
    ("parent", |handoff| json!(handoff.parent)),
    ("state", |handoff| json!(handoff.state)),
    ("verdict", |handoff| json!(handoff.finding.as_ref().map(|(verdict, _)| verdict))),
    ("error", |handoff| json!(handoff.error)),
];

const OF_SETTINGS: &[Field<Settings>] = &[
    ("current", |settings| json!(settings.current)),
    ("cleared", |settings| json!(settings.cleared)),
    ("locked", |settings| json!(settings.locked)),
    ("max_depth", |settings| json!(settings.max_depth)),
    ("max_tree", |settings| json!(settings.max_tree)),
];

/// Show what changed between two points
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// A position, a time or -N
    a: Point,
    /// The same [default: the last commit]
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
    /// Only when going back in time.
    gone: bool,
    fields: Vec<Difference>,
}

pub fn run(args: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    source.globals.refuse_at("diff")?;
    let (a, b) = (source.last_by(args.a)?, source.last_by(args.b.unwrap_or(Point::Back(0)))?);
    let (mut earlier, mut later) = (None, State::for_queries());
    for commit in source.commits().through(Some(a.max(b))) {
        if later.now().position == a.min(b) {
            earlier = Some(later.clone());
        }
        replay(&mut later, &commit?)?;
    }
    let earlier = earlier.as_ref().unwrap_or(&later);
    let diff = if a <= b { compare(earlier, &later, &later)? } else { compare(&later, earlier, &later)? };
    if source.globals.json {
        return out.json(&diff);
    }
    if diff.tasks.is_empty() && diff.handoffs.is_empty() && diff.settings.is_empty() {
        ui::note(format!("Nothing changed between #{} and #{}.", diff.from, diff.to));
    }
    let ids = Ids::of(&later)?;
    for (label, changes) in [("", &diff.tasks), ("handoff to ", &diff.handoffs)] {
        for Changed { task, new, gone, fields } in changes {
            out.line(fields::line(&format!("{label}{}", ids.short(task)), (!new, !gone), fields))?;
        }
    }
    out.lines((!diff.settings.is_empty()).then(|| fields::line("settings", (true, true), &diff.settings)))
}

/// `later` is whichever of the two has every task.
fn compare(from: &State, to: &State, later: &State) -> Lookup<Diff> {
    let (mut tasks, mut handoffs) = (Vec::new(), Vec::new());
    for id in later.task_ids(None)? {
        let (before, after) = (from.task(&id)?, to.task(&id)?);
        tasks.extend(changed(id, before.as_deref(), after.as_deref(), task_differences));
    }
    for id in later.handoff_ids(None)? {
        let (before, after) = (from.handoff(&id)?, to.handoff(&id)?);
        handoffs
            .extend(changed(id, before.as_deref(), after.as_deref(), |a, b| differences(OF_HANDOFF, a, b)));
    }
    let settings = settings_differences(from.settings(), to.settings());
    Ok(Diff { from: from.now().position, to: to.now().position, tasks, handoffs, settings })
}

fn changed<T: PartialEq>(
    task: TaskId,
    before: Option<&T>,
    after: Option<&T>,
    compare: fn(Option<&T>, Option<&T>) -> Vec<Difference>,
) -> Option<Changed> {
    let fields = (before != after).then(|| compare(before, after)).filter(|fields| !fields.is_empty())?;
    Some(Changed { task, new: before.is_none(), gone: after.is_none(), fields })
}

fn task_differences(before: Option<&Task>, after: Option<&Task>) -> Vec<Difference> {
    let mut all = differences(OF_GLANCE, before.map(Glance::from).as_ref(), after.map(Glance::from).as_ref());
    // A count hides one child that took another's place.
    if let Some((before, after)) = before.zip(after)
        && before.awaiting != after.awaiting
        && before.awaiting.len() == after.awaiting.len()
    {
        let ids = |task: &Task| task.awaiting.values().map(|id| json!(id)).collect();
        all.push(Difference { field: "awaiting".into(), before: ids(before), after: ids(after) });
    }
    all.extend(differences(OF_TASK, before, after));
    all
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
