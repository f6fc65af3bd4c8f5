//! The ledger at one position, which is what most commands answer from.

use std::collections::HashSet;

use batonlog::{Code, HandoffInfo, Position, Problem, ProblemKind, Snapshot, TaskId, TaskRow, Time};
use serde::Serialize;

use crate::failure::Failure;
use crate::ids::Ids;
use crate::shell::quoted;

pub struct LedgerView {
    pub snapshot: Snapshot,
    /// The time that ages count from: the clock's time, or with `--at` the time of that commit.
    pub now: Time,
}

impl LedgerView {
    /// The task or handoff that an id or a prefix names.
    pub fn id(&self, typed: &str) -> Result<TaskId, Failure> {
        if typed.is_empty() || self.snapshot.row(typed)?.is_some() {
            return Ids::from_iter([typed.into()]).resolve(typed);
        }
        Ids::from_iter(self.snapshot.ids_starting(typed)?).resolve(typed)
    }

    /// The task that an id or a prefix names.
    pub fn task(&self, typed: &str) -> Result<TaskRow, Failure> {
        let id = self.id(typed)?;
        self.snapshot.row(&id)?.ok_or_else(|| {
            Failure::problem(format!("{id} names a handoff that has made no task"))
                .hint(format!("`batonlog handoffs {}` shows it.", quoted(&id)))
        })
    }

    /// An answer's JSON, with the position that it is as of.
    pub fn answer<T: Serialize>(&self, answer: T) -> impl Serialize + use<T> {
        #[derive(Serialize)]
        struct Answer<T> {
            position: Position,
            #[serde(flatten)]
            answer: T,
        }
        Answer { position: self.snapshot.position(), answer }
    }
}

/// The handoff to a child, if there is one.
pub fn handoff_to(snapshot: &Snapshot, child: &TaskId) -> batonlog::Result<Option<HandoffInfo>> {
    match snapshot.handoff(child) {
        Err(error) if error.refusal().is_some_and(|refusal| refusal.code == Code::UnknownHandoff) => Ok(None),
        handoff => handoff.map(Some),
    }
}

/// When a problem began, or `None` if no host has recorded it. An unrecorded problem is dated when it is read, which
/// would mislead.
pub fn recorded_since(snapshot: &Snapshot, problem: &Problem) -> Option<Time> {
    Some(problem.since).filter(|since| snapshot.unrecorded().iter().all(|commit| commit.time != *since))
}

/// The first problem of each task. `stuck` gives the worst kind first. No remedy for another kind purges a text, so
/// `unpurged` is always kept.
pub fn worst_of_each_task(problems: &[Problem]) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems
        .iter()
        .filter(|problem| problem.kind == ProblemKind::Unpurged || seen.insert(&problem.task))
        .cloned()
        .collect()
}

/// The `roots` and all their descendants, with each task before its children.
pub fn walk(snapshot: &Snapshot, mut roots: Vec<TaskRow>) -> batonlog::Result<Vec<TaskRow>> {
    let mut walked = Vec::new();
    roots.reverse();
    while let Some(task) = roots.pop() {
        roots.extend(snapshot.children(&task)?.into_iter().rev());
        walked.push(task);
    }
    Ok(walked)
}
