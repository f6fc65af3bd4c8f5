//! Answers "which tasks?", a page at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use batonlog_core::limits::{ROWS_MAX, TEXT_BYTES_MAX};
use batonlog_core::rules::RuleResult;
use batonlog_core::{Cause, Lookup, Name, Outcome, Position, Refusal, Status, Task, TaskId, Time, View};
use serde::{Deserialize, Serialize};

use super::{at_most, check_labels, is_between};
use crate::{State, TaskRow, TaskSummary};

const LIMIT_DEFAULT: usize = 100;

batonlog_core::query_fields! {
    /// Which tasks to list. A task must pass every filter, and the default has none.
    Find {
        /// Keeps only tasks with one of these statuses.
        status: set Status,
        /// Keeps only tasks with one of these outcomes.
        outcome: set Outcome,
        /// Keeps only tasks with one of these causes.
        cause: set Cause,
        /// Keeps only tasks in this mode.
        mode: into Name,
        /// Keeps only tasks that run under this profile.
        profile: into Name,
        /// Keeps only tasks owned by a host with this name.
        owner: into Name,
        /// Keeps only this task and its descendants.
        under: into TaskId,
        /// Keeps only tasks with this text in their id or title, in any letter case. This filter is slower than the others,
        /// since titles are read from the log.
        text: into String,
        /// Keeps only tasks that last changed at this time or later.
        since: just Time,
        /// Keeps only tasks that last changed at this time or earlier.
        until: just Time,
        /// The size of a page: 100 unless given, and at most 10,000.
        limit: just usize,
        /// Goes on from a page's [`next`](Found::next).
        after: just Position,
    } + { labels: BTreeMap<Name, Name>, newest: bool }
}

/// A page of tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Found {
    /// The page's tasks, in order of creation or newest first.
    pub tasks: Vec<TaskSummary>,
    /// The `after` of the next page, if there is one.
    pub next: Option<Position>,
}

impl Find {
    /// Keeps only tasks that have this label, as well as any labels given before.
    pub fn label(mut self, name: impl Into<Name>, value: impl Into<Name>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }

    /// Lists the newest tasks first.
    pub fn newest(self) -> Self {
        Self { newest: true, ..self }
    }

    /// Whether the search reads finished tasks, whose number grows without bound.
    #[doc(hidden)]
    pub fn reads_history(&self) -> bool {
        let may_be_completed = self.status.is_empty() || self.status.contains(&Status::Completed);
        self.under.is_some() || may_be_completed && self.cause.is_empty() && self.owner.is_none()
    }

    fn may_be_interrupted(&self) -> bool {
        self.owner.is_none() && (self.status.is_empty() || self.status.contains(&Status::Interrupted))
    }

    /// A task's sort key. A commit creates at most one task, so its position is a stable cursor for paging.
    fn rank(&self, created: Position) -> Position {
        if self.newest { Position::MAX - created } else { created }
    }

    /// Whether a task passes every filter but `text` and `under`, which need more than its row.
    fn matches(&self, task: &Task) -> bool {
        fn among<T: Ord>(wanted: &BTreeSet<T>, value: Option<T>) -> bool {
            wanted.is_empty() || value.is_some_and(|value| wanted.contains(&value))
        }
        let named = |wanted: &Option<Name>, name: Option<&Name>| wanted.is_none() || wanted.as_ref() == name;
        among(&self.status, Some(task.status()))
            && among(&self.outcome, task.outcome())
            && among(&self.cause, task.cause())
            && task.labels.include(&self.labels)
            && named(&self.mode, task.context.mode.as_ref())
            && named(&self.profile, task.context.profile.as_ref())
            && named(&self.owner, task.owner().map(|host| &host.name))
            && is_between(task.changed.time, self.since, self.until)
            && self.after.is_none_or(|after| self.rank(after) < self.rank(task.created.position))
    }
}

impl State {
    /// Answers `find`.
    pub fn found(&self, find: &Find) -> RuleResult<Found> {
        let limit = find.limit.unwrap_or(LIMIT_DEFAULT);
        if !(1..=ROWS_MAX).contains(&limit) {
            let hint = format!("Give 1 to {ROWS_MAX}, and pass each `next` as the `after` of another page.");
            return Err(Refusal::bad_request(format!("`limit` is {limit}"), hint).into());
        }
        let rows = self.first_rows(find, limit + 1)?;
        let next = (rows.len() > limit).then(|| rows[limit - 1].created().position);
        Ok(Found {
            tasks: rows.iter().take(limit).map(|row| self.summary_of(row)).collect::<Lookup<_>>()?,
            next,
        })
    }

    /// The tasks that `find` matches, as rows without texts. There is no default or maximum limit.
    pub fn rows_found(&self, find: &Find) -> RuleResult<Vec<TaskRow>> {
        self.first_rows(find, find.limit.unwrap_or(usize::MAX))
    }

    fn first_rows(&self, find: &Find, count: usize) -> RuleResult<Vec<TaskRow>> {
        check_labels(&find.labels)?;
        at_most("text", find.text.as_ref().map_or(0, String::len), TEXT_BYTES_MAX, "bytes")?;
        // Titles are read last and in order, so that a full page ends the reading.
        let (mut matching, room) = (BTreeMap::new(), if find.text.is_some() { usize::MAX } else { count });
        let consider = |task: Arc<Task>| {
            if find.matches(&task) {
                matching.insert((find.rank(task.created.position), task.serial), task);
                if matching.len() > room {
                    matching.pop_last();
                }
            }
            Ok(())
        };
        match find.reads_history() {
            true => self.each_under(find.under.as_ref(), &find.labels, consider)?,
            false if find.may_be_interrupted() => {
                self.unfinished_tasks()?.into_iter().try_for_each(consider)?
            }
            false => self.tasks.live().cloned().try_for_each(consider)?,
        }
        let (text, mut rows) = (find.text.as_deref().map(caseless), Vec::new());
        for task in matching.into_values() {
            if rows.len() == count {
                break;
            }
            if text.as_ref().map_or(Ok(true), |text| self.mentions(&task, text))? {
                rows.push(self.row_of(task)?);
            }
        }
        Ok(rows)
    }

    fn mentions(&self, task: &Task, text: &str) -> Lookup<bool> {
        Ok(caseless(&task.id).contains(text)
            || self.text(task.title)?.is_some_and(|title| caseless(&title).contains(text)))
    }
}

/// Folds letter case. Going through upper case makes "ß" match "SS", and "ς" match "σ".
fn caseless(text: &str) -> String {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}
