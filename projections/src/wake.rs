//! Answers `wait`: whether a run of a task has reason to wake, and if not, what could give it one.

use batonlog_core::rules::RuleResult;
use batonlog_core::{Cause, Delivery, Lookup, Message, Outcome, Standing, Status, Task, TaskId, View};
use serde::{Deserialize, Serialize};

use crate::State;

/// Why a wait on a task ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "wake", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Wake {
    /// The task is active, and has deliveries that it has not acknowledged.
    #[non_exhaustive]
    Woken {
        /// The unacknowledged deliveries.
        inbox: Vec<Delivery>,
    },
    /// The run that was waiting is over: stop its work.
    #[non_exhaustive]
    Interrupted {
        /// Why the task has no owner. There is no cause if a host has taken the task again.
        cause: Option<Cause>,
    },
    /// The task was cancelled.
    Cancelled,
    /// The task ended, and was neither cancelled nor timed out.
    Completed,
    /// The task waits on a chain in which nothing is running. A wait ends for this reason only if it asked to.
    Blocked,
    /// The task's deadline passed.
    TimedOut,
    /// The task has messages that it has not acknowledged.
    #[non_exhaustive]
    Message {
        /// The unacknowledged messages.
        messages: Vec<Message>,
    },
}

/// Whether a wait has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Waiting {
    /// The wait has ended, for this reason.
    Over(Wake),
    /// The wait goes on at least until an event is about one of these tasks, or about a child of one.
    On(Vec<TaskId>),
}

impl State {
    /// Answers `wait`.
    pub fn waiting(&self, id: &TaskId, run: u64, blocked: bool) -> RuleResult<Waiting> {
        let task = self.find(id)?;
        let asked = blocked && !task.awaiting.is_empty();
        let running = if asked { self.path_to_running(&task)? } else { Vec::new() };
        Ok(match self.wake(&task, run, asked && running.is_empty())? {
            Some(wake) => Waiting::Over(wake),
            None => Waiting::On([id.clone()].into_iter().chain(running).collect()),
        })
    }

    /// The path from the task's child down to the first running task of its chain, or nothing if none runs. The chain
    /// cannot become blocked until one of these tasks changes.
    fn path_to_running(&self, task: &Task) -> Lookup<Vec<TaskId>> {
        let mut path = Vec::new();
        for below in self.chain(task) {
            let below = below?;
            path.truncate((below.depth - task.depth - 1) as usize);
            path.push(below.id.clone());
            if self.is_running(&below)? {
                return Ok(path);
            }
        }
        Ok(Vec::new())
    }

    /// The first reason to wake that applies, if any does.
    fn wake(&self, task: &Task, run: u64, blocked: bool) -> Lookup<Option<Wake>> {
        Ok(Some(match task.standing {
            Standing::Ended { outcome: Outcome::Cancelled, .. } => Wake::Cancelled,
            Standing::Ended { outcome: Outcome::TimedOut, .. } => Wake::TimedOut,
            Standing::Ended { .. } => Wake::Completed,
            _ if task.owner().is_none() || task.run != run => Wake::Interrupted { cause: task.cause() },
            _ if !task.messages.is_empty() => Wake::Message { messages: self.messages(task)? },
            _ if task.status() == Status::Active && !task.inbox.is_empty() => {
                Wake::Woken { inbox: self.inbox(task)? }
            }
            _ if blocked => Wake::Blocked,
            _ => return Ok(None),
        }))
    }
}
