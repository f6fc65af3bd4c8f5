//! Answers `wait`: whether a run of a task has reason to wake, and if not, what could give it one.

use batonlog_core::rules::Ruling;
use batonlog_core::{Cause, Delivery, Lookup, Message, Outcome, Standing, Status, Task, TaskId, View};
use serde::{Deserialize, Serialize};

use crate::State;

/// Why a wait on a task ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "wake", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Wake {
    /// It is active, and has deliveries that it has not acknowledged.
    #[non_exhaustive]
    Woken {
        /// Those deliveries.
        inbox: Vec<Delivery>,
    },
    /// That run of it is over: stop the work.
    #[non_exhaustive]
    Interrupted {
        /// Why it has no owner; none if it has been taken again.
        cause: Option<Cause>,
    },
    /// It was cancelled.
    Cancelled,
    /// It ended in some other way.
    Completed,
    /// It waits on a chain in which nothing is running. Only a wait that asks for this ends so.
    Blocked,
    /// Its deadline passed.
    TimedOut,
    /// It has messages that it has not acknowledged.
    #[non_exhaustive]
    Message {
        /// Those messages.
        messages: Vec<Message>,
    },
}

/// Where a wait stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Waiting {
    /// It has ended.
    Over(Wake),
    /// It goes on at least until an event is about one of these tasks, or about a child of one.
    On(Vec<TaskId>),
}

impl State {
    /// Answers `wait`.
    pub fn waiting(&self, id: &TaskId, run: u64, blocked: bool) -> Ruling<Waiting> {
        let task = self.find(id)?;
        let asked = blocked && !task.awaiting.is_empty();
        let running = if asked { self.way_to_running(&task)? } else { Vec::new() };
        Ok(match self.wake(&task, run, asked && running.is_empty())? {
            Some(wake) => Waiting::Over(wake),
            None => Waiting::On([id.clone()].into_iter().chain(running).collect()),
        })
    }

    /// The tasks from its child down to the first of its chain that is running. The chain lives while they hold.
    fn way_to_running(&self, task: &Task) -> Lookup<Vec<TaskId>> {
        let mut way = Vec::new();
        for below in self.chain(task) {
            let below = below?;
            way.truncate((below.depth - task.depth - 1) as usize);
            way.push(below.id.clone());
            if self.is_running(&below)? {
                return Ok(way);
            }
        }
        Ok(Vec::new())
    }

    /// The first reason that holds.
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
