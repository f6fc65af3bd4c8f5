//! Answers "what is stuck?", from the unfinished tasks alone.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use batonlog_core::rules::RuleResult;
use batonlog_core::{HandoffState, Link, Lookup, Name, Status, Task, TaskId, Time, View};
use serde::{Deserialize, Serialize};

use super::check_labels;
use crate::State;

const IDLE_MS_DEFAULT: u64 = 10 * 60 * 1000;

batonlog_core::query_fields! {
    /// Which problems to list. The default is all of them.
    Stuck {
        /// How long an active task may show no life before it is silent. The default is ten minutes.
        idle_ms: just u64,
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
        /// The task is the highest one that waits on a dead chain.
        DeadChain = "dead-chain",
        /// The task is suspended, and not detached.
        Suspended = "suspended",
        /// The task is active, but has shown no sign of life for a long time.
        Silent = "silent",
        /// The task has lost its owner and is ready to be claimed, and is in no dead chain.
        Left = "left",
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
            let seen = task.seen.unwrap_or(task.since.time);
            let own = match task.status() {
                Status::Suspended if task.link() != Some(Link::Detached) => {
                    Some((ProblemKind::Suspended, task.since.time))
                }
                Status::Active if seen.plus_ms(idle_ms) <= now => Some((ProblemKind::Silent, seen)),
                _ if task.is_left() && task.is_ready() && !dead.contains(&task.id) => {
                    Some((ProblemKind::Left, task.since.time))
                }
                _ => None,
            };
            for (kind, since) in
                handoff.map(|handoff| (ProblemKind::InDoubt, handoff.prepared.time)).into_iter().chain(own)
            {
                problems.push(Problem {
                    kind,
                    task: task.id.clone(),
                    since,
                    text: self.describe(task, now)?,
                });
            }
        }
        problems.sort_by_key(|problem| (problem.kind, problem.since));
        Ok(problems)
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
