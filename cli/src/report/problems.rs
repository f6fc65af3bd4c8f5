//! The report's section on problems: what `stuck` finds, grouped by kind.

use std::collections::HashSet;

use batonlog::{Problem, ProblemKind, Snapshot, TaskId, TaskRow};
use serde::Serialize;

use super::budget::ByteBudget;
use super::escape::text;
use crate::describe::remedies::{self, Suggestion};
use crate::ids::Ids;
use crate::ui::visible;
use crate::view::recorded_since;

/// The byte budget for each kind of problem, so that many problems of one kind push out no other.
const KIND_BYTES_MAX: usize = 200_000;

#[derive(Serialize)]
pub struct Group {
    kind: ProblemKind,
    count: usize,
    listed: Vec<ProblemCard>,
}

#[derive(Serialize)]
struct ProblemCard {
    #[serde(skip)]
    id: TaskId,
    task: String,
    since: Option<i64>,
    text: String,
    steps: Vec<Suggestion>,
}

impl Group {
    /// The tasks that the group's cards are about.
    pub fn tasks(&self) -> impl Iterator<Item = &TaskId> {
        self.listed.iter().map(|card| &card.id)
    }
}

/// The problems that concern the page, worst first. `troubled` has those of their tasks that the page is about, and
/// `root` is its top task if it is for a subtree.
pub fn of_page(
    snapshot: &Snapshot,
    all: Vec<Problem>,
    troubled: &HashSet<TaskId>,
    root: Option<&TaskRow>,
) -> batonlog::Result<Vec<(TaskId, Problem)>> {
    let mut problems = Vec::new();
    for problem in all {
        // A text that should be gone is told of on every page, and may be a handoff's, which has no task.
        if troubled.contains(&problem.task) || problem.kind == ProblemKind::Unpurged {
            problems.push((problem.task.clone(), problem));
        } else if let Some(root) = root
            && problem.kind == ProblemKind::DeadChain
            && snapshot.row(&problem.task)?.is_some_and(|top| top.root() == root.root())
            && snapshot.why(&problem.task)?.dead.contains(root.id())
        {
            // The subtree starts part of the way down the chain.
            problems.push((root.id().clone(), problem));
        } else if let Some(root) = root
            && problem.kind == ProblemKind::OverBudget
            && is_beneath(snapshot, root, &problem.task)?
        {
            // Nothing new can start in the subtree.
            problems.push((root.id().clone(), problem));
        }
    }
    Ok(problems)
}

fn is_beneath(snapshot: &Snapshot, task: &TaskRow, ancestor: &TaskId) -> batonlog::Result<bool> {
    let mut above = task.parent().cloned();
    while let Some(id) = above.take_if(|id| id != ancestor) {
        above = snapshot.row(id)?.and_then(|row| row.parent().cloned());
    }
    Ok(above.is_some())
}

/// Groups the problems by kind. Without a `program`, no commands are suggested.
pub fn groups(
    snapshot: &Snapshot,
    problems: &[(TaskId, Problem)],
    program: Option<&str>,
    budget: &mut ByteBudget,
) -> batonlog::Result<Vec<Group>> {
    // A task has one card, under its worst kind. No remedy for that purges a text, so `unpurged` has its own.
    let mut seen = HashSet::new();
    let problems: Vec<_> = problems
        .iter()
        .filter(|(task, problem)| problem.kind == ProblemKind::Unpurged || seen.insert(task))
        .collect();
    let group = |alike: &[&(TaskId, Problem)]| {
        let cards = alike.iter().map(|(id, problem)| card(snapshot, id, problem, program));
        Ok(Group { kind: alike[0].1.kind, count: alike.len(), listed: budget.first(KIND_BYTES_MAX, cards)? })
    };
    problems.chunk_by(|(_, a), (_, b)| a.kind == b.kind).map(group).collect()
}

fn card(
    snapshot: &Snapshot,
    id: &TaskId,
    problem: &Problem,
    program: Option<&str>,
) -> batonlog::Result<ProblemCard> {
    let steps = program.map(|program| remedies::for_problem(program, snapshot, problem)).transpose()?;
    let steps = steps
        .into_iter()
        .flatten()
        .map(|suggestion| Suggestion { command: visible(&suggestion.command), ..suggestion });
    let words = Ids::in_text(snapshot, &problem.text)?.shorten(&problem.text);
    Ok(ProblemCard {
        id: id.clone(),
        task: visible(id),
        since: recorded_since(snapshot, problem).map(|since| since.micros() / 1000),
        text: text(Some(&words)),
        steps: steps.collect(),
    })
}
