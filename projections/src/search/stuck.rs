//! Answers "what is stuck?", from the unfinished tasks and erasures alone.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use batonlog_core::rules::RuleResult;
use batonlog_core::{HandoffState, Link, Lookup, Name, Status, Task, TaskId, Time, View};
use serde::{Deserialize, Serialize};

use super::check_labels;
use crate::State;
use crate::why::results;

const IDLE_MS_DEFAULT: u64 = 10 * 60 * 1000;

batonlog_core::query_fields! {
    /// Which problems to list. The default is all of them.
    Stuck {
        /// How long an active task may show no life before it is silent. The default is ten minutes.
        idle_ms: just u64,
        /// Leaves out problems that began less than this long ago, so that an alert does not fire for a new question.
        older_than_ms: just u64,
    } + { labels: BTreeMap<Name, Name> }
}

impl Stuck {
    /// Keeps only problems whose task has this label, as well as any labels given before.
    pub fn label(mut self, name: impl Into<Name>, value: impl Into<Name>) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }
}

batonlog_core::words! {
    /// The ways to be stuck, worst first.
    ProblemKind {
        /// The task is the parent of a handoff in doubt.
        InDoubt = "in-doubt",
        /// The task has a step in doubt.
        StepInDoubt = "step-in-doubt",
        /// The task was last taken by a claim, and three or more of its runs in a row have crashed.
        Crashing = "crashing",
        /// The task is the highest unfinished one whose budget is spent.
        OverBudget = "over-budget",
        /// The task is the highest one that waits on a dead chain.
        DeadChain = "dead-chain",
        /// The task has an open question.
        Asking = "asking",
        /// The task is suspended, and has no open question.
        Suspended = "suspended",
        /// The task is active, but has shown no sign of life for a long time.
        Silent = "silent",
        /// The task is active, but has left a child's result in its inbox for a long time.
        Unread = "unread",
        /// The task has lost its owner and is ready to be claimed, and is in no dead chain.
        Left = "left",
        /// The task's texts were erased, but may still be stored: the purge has failed, or its host has ended.
        Unpurged = "unpurged",
    }
}

/// Work that may not move until somebody acts. `why` gives its task's remedies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Problem {
    /// The way in which the task is stuck.
    pub kind: ProblemKind,
    /// The task to start from.
    pub task: TaskId,
    /// When the problem began.
    pub since: Time,
    /// A description in one line, for a person.
    pub text: String,
}

impl State {
    /// Answers `stuck`, as of the time `now`.
    pub fn problems(&self, stuck: &Stuck, now: Time) -> RuleResult<Vec<Problem>> {
        check_labels(&stuck.labels)?;
        let (tasks, idle_ms) = (self.live_tasks(), stuck.idle_ms.unwrap_or(IDLE_MS_DEFAULT));
        let (dead_chains, mut problems) = (self.dead_chains(&tasks)?, Vec::new());
        let is_wanted = |task: &Task| task.labels.include(&stuck.labels);
        for (task, chain) in dead_chains.iter().filter(|(task, _)| is_wanted(task)) {
            // The chain died when its last leaf stopped. The tasks above the leaves were only waiting.
            let leaves = chain.iter().filter(|below| below.awaiting.is_empty());
            let last = leaves.max_by_key(|leaf| leaf.since.time).unwrap_or(task);
            let text = format!(
                "{} waits on a chain in which nothing is running; {}",
                task.id,
                self.describe(last, now)?
            );
            problems.push(Problem {
                kind: ProblemKind::DeadChain,
                task: task.id.clone(),
                since: last.since.time,
                text,
            });
        }
        let dead: HashSet<_> = dead_chains.iter().flat_map(|(_, chain)| chain).map(|task| &task.id).collect();
        for task in tasks.iter().filter(|task| is_wanted(task)) {
            let handoff = self.open_handoff(task)?.filter(|handoff| handoff.state == HandoffState::InDoubt);
            let mut found =
                Vec::from_iter(handoff.map(|handoff| (ProblemKind::InDoubt, handoff.prepared.time)));
            if !task.is_completed() {
                // Nobody waits for a detached task, so it is a problem only while it ties up a host.
                let is_attached = task.link() != Some(Link::Detached);
                let own = self.own_problems(task, dead.contains(&task.id), idle_ms, now)?;
                let ties_up_a_host = |kind| {
                    task.owner().is_some() && matches!(kind, ProblemKind::Silent | ProblemKind::Asking)
                };
                found.extend(own.filter(|(kind, _)| is_attached || ties_up_a_host(*kind)));
            }
            for (kind, since) in found {
                let mut text = self.describe(task, now)?;
                if kind == ProblemKind::Unread {
                    text += &format!("; it has not taken {} from its inbox", results(task.inbox.len()));
                }
                problems.push(Problem { kind, task: task.id.clone(), since, text });
            }
        }
        for (task, since) in self.overdue_purges(now) {
            if self.task(task)?.map_or(stuck.labels.is_empty(), |task| is_wanted(&task)) {
                let text = format!(
                    "{task} was erased, but no host has purged its texts, so they may still be stored"
                );
                problems.push(Problem { kind: ProblemKind::Unpurged, task: task.clone(), since, text });
            }
        }
        // With no `older_than_ms`, a problem that a wrong clock has dated in the future is still listed.
        problems.retain(|problem| stuck.older_than_ms.is_none_or(|ms| problem.since.plus_ms(ms) <= now));
        problems.sort_by_key(|problem| (problem.kind, problem.since));
        Ok(problems)
    }

    /// The problems of an unfinished task, each with the time at which it began.
    fn own_problems(
        &self,
        task: &Task,
        is_in_a_dead_chain: bool,
        idle_ms: u64,
        now: Time,
    ) -> Lookup<impl Iterator<Item = (ProblemKind, Time)> + use<>> {
        let is_old = |since: &Time| since.plus_ms(idle_ms) <= now;
        let (asked, is_active) =
            (task.questions.first().map(|question| question.asked), task.status() == Status::Active);
        let silent = task.seen.filter(|seen| is_active && asked.is_none() && is_old(seen));
        let unread = match is_active && silent.is_none() {
            true => self.oldest_delivery(task)?.map(|time| time.max(task.active_since)).filter(is_old),
            false => None,
        };
        let is_left = task.is_left() && task.is_ready() && !is_in_a_dead_chain;
        let found = [
            (ProblemKind::StepInDoubt, task.steps_in_doubt().map(|(_, step)| step.time).min()),
            (ProblemKind::Crashing, task.is_crashing().then_some(task.crashes.since)),
            (ProblemKind::OverBudget, self.highest_over_budget_since(task)?),
            (ProblemKind::Asking, asked),
            (
                ProblemKind::Suspended,
                (task.status() == Status::Suspended && asked.is_none()).then_some(task.since.time),
            ),
            (ProblemKind::Silent, silent),
            (ProblemKind::Unread, unread),
            (ProblemKind::Left, is_left.then_some(task.since.time)),
        ];
        Ok(found.into_iter().filter_map(|(kind, since)| Some((kind, since?))))
    }

    /// When the task's budget was spent, unless an ancestor is to be listed for its own budget instead.
    fn highest_over_budget_since(&self, task: &Task) -> Lookup<Option<Time>> {
        let Some(since) = task.allowance().spent_since else { return Ok(None) };
        let is_listed = |above: &Arc<Task>| {
            above.is_over_budget() && !above.is_completed() && above.link() != Some(Link::Detached)
        };
        Ok((!self.budgets_over(task)?.iter().skip(1).any(is_listed)).then_some(since))
    }

    /// Finds each highest task that waits on a dead chain, with that chain. `tasks` must be the
    /// [`live_tasks`](Self::live_tasks).
    #[expect(clippy::type_complexity, reason = "a task and its chain")]
    pub fn dead_chains(&self, tasks: &[Arc<Task>]) -> Lookup<Vec<(Arc<Task>, Vec<Arc<Task>>)>> {
        // Children first, so that one pass finds every task that is running, or whose chain is running or held.
        let (mut alive, mut suspended) = (HashSet::new(), HashSet::new());
        for task in tasks.iter().rev() {
            if self.is_running(task)?
                || task.awaiting.values().any(|child| alive.contains(child) || suspended.contains(child))
            {
                alive.insert(&task.id);
            }
            suspended.extend(task.is_suspended().then_some(&task.id));
        }
        let (mut listed, mut chains) = (HashSet::new(), Vec::new());
        for task in tasks.iter().filter(|task| !task.awaiting.is_empty() && !alive.contains(&task.id)) {
            if !listed.contains(&task.id) {
                let chain: Vec<_> = self.chain(task).collect::<Lookup<_>>()?;
                listed.extend(chain.iter().map(|below| below.id.clone()));
                chains.push((task.clone(), chain));
            }
        }
        Ok(chains)
    }
}
