//! What a window refuses beyond the ledger's rules, so that every result reaches its parent's conversation.
//!
//! Only the window that runs a task can write its conversation. So a task and its chain never run in two windows, and
//! a task goes no further while it has a result to take.

use batonlog::{Code, Link, Refusal, TaskInfo};

use super::error::Result;
use super::state::Window;

impl Window {
    pub(super) fn expect_no_other_owner(&self, task: &TaskInfo) -> Result<()> {
        match self.other_owner(task) {
            Some(owner) => refuse(Code::AlreadyOwned, task, format!("task {} is open in {owner}", task.task)),
            None => Ok(()),
        }
    }

    /// Refuses a task if another window runs one that it waits on, or one that waits on it.
    pub(super) fn expect_no_other_window_in_chain(&self, task: &TaskInfo) -> Result<()> {
        let mut beneath = task.awaiting.clone();
        while let Some(child) = beneath.pop() {
            let child = self.ledger.task(child)?;
            if let Some(owner) = self.other_owner(&child) {
                let message =
                    format!("task {} waits on {}, which is running in {owner}", task.task, child.task);
                return refuse(Code::ChildRunning, &child, message);
            }
            beneath.extend(child.awaiting);
        }
        let mut below = task.clone();
        while let Some(parent) =
            below.parent.filter(|_| below.link == Some(Link::Awaited) && below.outcome.is_none())
        {
            below = self.ledger.task(parent)?;
            if let Some(owner) = self.other_owner(&below) {
                let message =
                    format!("task {} is a subtask of {}, which is running in {owner}", task.task, below.task);
                return refuse(Code::AlreadyOwned, &below, message);
            }
        }
        Ok(())
    }

    /// Refuses an awaited child if any window runs it, or a task that it waits on. The ledger takes a task that waits
    /// for idle, but a person may have resumed its conversation.
    pub(super) fn expect_stopped(&self, child: &TaskInfo) -> Result<()> {
        let mut chain = Vec::from_iter((child.link == Some(Link::Awaited)).then(|| child.task.clone()));
        while let Some(task) = chain.pop() {
            let task = self.ledger.task(task)?;
            if let Some(owner) = &task.owner {
                return refuse(
                    Code::ChildRunning,
                    &task,
                    format!("task {} is running in {owner}", task.task),
                );
            }
            chain.extend(task.awaiting);
        }
        Ok(())
    }

    /// Refuses to go on from a task that has not taken its child's result, or to reopen that child.
    pub(super) fn expect_taken(&self, parent: &str, from: Option<&str>) -> Result<()> {
        match self.untaken(parent)?.filter(|untaken| from.is_none_or(|child| untaken.child.as_str() == child))
        {
            Some(untaken) => {
                let message = format!("task {parent} has not taken the result of {}", untaken.child);
                refuse(Code::Unread, &self.ledger.task(parent)?, message)
            }
            None => Ok(()),
        }
    }

    fn other_owner(&self, task: &TaskInfo) -> Option<String> {
        task.owner.as_ref().filter(|_| !self.owns(task)).map(|owner| format!("another window, {owner}"))
    }
}

fn refuse(code: Code, in_the_way: &TaskInfo, message: String) -> Result<()> {
    let hint = match code {
        Code::Unread => "Open that task first, so that it takes the result.",
        _ => "Go on in that window, or stop the task there first.",
    };
    let mut refusal = Refusal::bad_request(message, hint);
    (refusal.code, refusal.task, refusal.status) =
        (code, Some(in_the_way.task.clone()), Some(in_the_way.status));
    Err(refusal.into())
}
