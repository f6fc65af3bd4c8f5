//! Fits the tasks into the page: first as many tasks as possible, and then as much of their history as possible.

use std::collections::{BTreeMap, BTreeSet};

use batonlog::{Position, TaskRow};
use serde::Serialize;

use super::budget::{ByteBudget, bytes};
use super::task_history::{ENTRIES_MAX, TaskHistory};
use super::timeline::Timeline;
use crate::ids::Ids;
use crate::ui::text::{any_cost, cost};
use crate::ui::visible;

/// The byte budget for the tasks without their history.
const ROWS_BYTES_MAX: usize = 6_500_000;
const LEDGER_EVENTS_BYTES_MAX: usize = 500_000;
/// Every task gets its last few events before any gets more.
const ROUNDS: [usize; 3] = [8, 50, ENTRIES_MAX];

#[derive(Serialize)]
struct TaskJson {
    id: String,
    short: String,
    parent: Option<String>,
    made: Position,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    erased: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    spent: Option<Costs>,
    #[serde(flatten)]
    history: TaskHistory,
}

#[derive(Serialize)]
struct Costs {
    own: (f64, String),
    tree: (f64, String),
}

/// A commit's position, its time in milliseconds, and its host.
type CommitInfo = (Position, i64, String);

#[derive(Serialize)]
pub struct Rows {
    tasks: Vec<TaskJson>,
    ledger: TaskHistory,
    commits: Vec<CommitInfo>,
}

impl Rows {
    /// Keeps as much as fits in the budget. `ranked` has the most important task first.
    pub fn fit(ranked: &[TaskRow], timeline: &Timeline, ids: &Ids, budget: &mut ByteBudget) -> Self {
        let mut commits = CommitInfos { timeline, kept: BTreeMap::new() };
        commits.kept.extend(commits.of(timeline.first).map(|info| (timeline.first, info)));
        let mut ledger = TaskHistory::default();
        budget.share(LEDGER_EVENTS_BYTES_MAX, |budget| {
            ROUNDS.map(|entries| commits.grow(&mut ledger, timeline.ledger.last(entries), budget))
        });

        let mut tasks = Vec::new();
        budget.share(ROWS_BYTES_MAX, |budget| {
            for task in ranked {
                let (mut row, history) = (TaskJson::bare(task, ids), timeline.histories[task.id()].last(0));
                if !(budget.take(bytes(&row)) && commits.grow(&mut row.history, history, budget)) {
                    break;
                }
                tasks.push(row);
            }
        });
        for entries in ROUNDS {
            for (row, task) in tasks.iter_mut().zip(ranked).filter(|(row, _)| row.history.is_truncated()) {
                commits.grow(&mut row.history, timeline.histories[task.id()].last(entries), budget);
            }
        }
        Self { tasks, ledger, commits: commits.kept.into_values().collect() }
    }

    pub fn count(&self) -> usize {
        self.tasks.len()
    }

    /// How many tasks have had their history truncated.
    pub fn truncated_count(&self) -> usize {
        self.tasks.iter().filter(|row| row.history.is_truncated()).count()
    }

    pub fn lacks_events_of_hosts(&self) -> bool {
        self.ledger.is_truncated()
    }
}

impl TaskJson {
    fn bare(task: &TaskRow, ids: &Ids) -> Self {
        let [own, tree] = [task.spent(), task.spent_tree()].map(|spent| (spent.usd.to_f64(), cost(spent)));
        Self {
            id: visible(task.id()),
            short: visible(ids.short(task.id())),
            parent: task.parent().map(|parent| visible(parent)),
            made: task.created().position,
            erased: task.is_erased(),
            spent: any_cost(task.spent_tree()).map(|_| Costs { own, tree }),
            history: TaskHistory::default(),
        }
    }
}

/// Collects the time and host of each commit that the page mentions, and of no other.
struct CommitInfos<'a> {
    timeline: &'a Timeline,
    kept: BTreeMap<Position, CommitInfo>,
}

impl CommitInfos<'_> {
    fn of(&self, position: Position) -> Option<CommitInfo> {
        let (time, host) = self.timeline.commits.get(&position)?;
        Some((position, time.micros() / 1000, visible(host)))
    }

    /// Replaces a history with a longer one, if the budget covers that and the new commits that it mentions.
    fn grow(&mut self, history: &mut TaskHistory, longer: TaskHistory, budget: &mut ByteBudget) -> bool {
        let new: BTreeSet<_> =
            longer.positions().filter(|position| !self.kept.contains_key(position)).collect();
        let new: Vec<_> = new.into_iter().filter_map(|position| self.of(position)).collect();
        let fits = budget
            .take((bytes(&longer) + new.iter().map(bytes).sum::<usize>()).saturating_sub(bytes(history)));
        if fits {
            *history = longer;
            self.kept.extend(new.into_iter().map(|info| (info.0, info)));
        }
        fits
    }
}
