//! Counts the tasks in one pass, and ranks them by importance, for a page that is too small for all of them.

use std::cmp::Reverse;
use std::collections::HashSet;

use batonlog::{Position, Result, Snapshot, Spent, Status, TaskId, TaskRow, Usd};

use super::best::Best;

/// Hardly more tasks than this would fit, so the history of the others is not even read.
const TASKS_MAX: usize = 25_000;
const COSTLIEST_TREES: usize = 100;

/// What one pass learns of all the tasks that a page is about.
#[derive(Default)]
pub struct Census {
    pub tasks: usize,
    pub trees: usize,
    pub spent: Spent,
    /// Those of the troubled tasks that the page is about.
    pub troubled: HashSet<TaskId>,
    pub candidates: Candidates,
}

#[derive(Default)]
pub struct Candidates {
    latest: Best<(bool, Reverse<Position>, TaskId), TASKS_MAX>,
    costliest: Best<(Reverse<(Usd, Position)>, TaskId), COSTLIEST_TREES>,
}

impl Census {
    pub fn take(snapshot: &Snapshot, root: Option<&TaskId>, troubled: &HashSet<&TaskId>) -> Result<Self> {
        snapshot.fold_rows(root, |census: &mut Self, task| {
            let (id, is_top) = (task.id(), parent(&task, root).is_none());
            census.tasks += 1;
            census.trees += usize::from(is_top);
            census.spent = census.spent.plus(task.spent());
            census.troubled.extend(troubled.contains(id).then(|| id.clone()));
            let Candidates { latest, costliest } = &mut census.candidates;
            latest.offer((task.status() == Status::Completed, Reverse(task.changed().position), id.clone()));
            if is_top && task.spent_tree().usd != Usd::default() {
                costliest.offer((Reverse((task.spent_tree().usd, task.changed().position)), id.clone()));
            }
        })
    }
}

/// A task's parent, unless that is outside the page's subtree.
fn parent<'a>(task: &'a TaskRow, root: Option<&TaskId>) -> Option<&'a TaskId> {
    task.parent().filter(|_| root != Some(task.id()))
}

impl Candidates {
    /// Orders the tasks: the `wanted` ones, the roots of the costliest trees, unfinished tasks, and then the rest,
    /// latest first. A task is followed by its ancestors, so that it can be drawn in its tree.
    pub fn rank(
        self,
        snapshot: &Snapshot,
        root: Option<&TaskId>,
        wanted: &[&TaskId],
    ) -> Result<Vec<TaskRow>> {
        let (mut ranked, mut seen) = (Vec::new(), HashSet::new());
        for id in wanted.iter().copied().filter(|id| seen.insert(TaskId::clone(id))) {
            ranked.extend(snapshot.row(id)?);
        }
        let parents: Vec<_> = ranked.iter().filter_map(|task| parent(task, root).cloned()).collect();
        let costliest = self.costliest.in_order().map(|(_, id)| id);
        for id in parents.into_iter().chain(costliest).chain(self.latest.in_order().map(|(.., id)| id)) {
            let mut next = Some(id);
            while let Some(id) = next.filter(|id| ranked.len() < TASKS_MAX && seen.insert(id.clone())) {
                let task = snapshot.row(&id)?;
                next = task.as_ref().and_then(|task| parent(task, root).cloned());
                ranked.extend(task);
            }
        }
        Ok(ranked)
    }
}
