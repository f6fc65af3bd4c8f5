//! Ranks tasks by importance, for a page that is too small for all of them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use batonlog::{Status, TaskId, TaskRow};

/// More tasks than this would never fit, so their history is not even read.
const TASKS_MAX: usize = 25_000;
const COSTLIEST_TREES: usize = 100;

/// The tasks that a page is about.
pub type Tasks<'a> = HashMap<&'a TaskId, &'a TaskRow>;

/// Orders the tasks: the `wanted` ones, the roots of the costliest trees, unfinished tasks, and then the rest, latest
/// first. A task is followed by its ancestors, so that it can be drawn in its tree.
pub fn rank<'a>(tasks: &Tasks<'a>, wanted: &[&TaskId]) -> Vec<TaskRow> {
    let parent = |task: &TaskRow| tasks.get(task.parent()?).copied();
    let wanted: Vec<_> = wanted.iter().filter_map(|id| tasks.get(id).copied()).collect();

    let mut latest: Vec<_> = tasks.values().copied().collect();
    latest.sort_by_cached_key(|task| {
        (task.status() == Status::Completed, Reverse(task.changed().position), task.id())
    });
    let is_paid_root =
        |task: &&TaskRow| task.spent_tree().usd != Default::default() && parent(task).is_none();
    let mut costliest: Vec<_> = latest.iter().copied().filter(is_paid_root).collect();
    costliest.sort_by_key(|task| Reverse(task.spent_tree().usd));
    costliest.truncate(COSTLIEST_TREES);

    let (mut ranked, mut seen) = (Vec::new(), HashSet::new());
    ranked.extend(wanted.iter().copied().filter(|task| seen.insert(task.id())).cloned());
    for task in wanted.iter().filter_map(|task| parent(task)).chain(costliest).chain(latest) {
        let upwards = std::iter::successors(Some(task), |task| parent(task));
        let slots_left = TASKS_MAX.saturating_sub(ranked.len());
        ranked.extend(upwards.take(slots_left).take_while(|task| seen.insert(task.id())).cloned());
    }
    ranked
}
