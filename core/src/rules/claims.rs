//! The rules by which workers take jobs and other ready work, and by which a job is tried again.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::guards::completed;
use super::limits::over_budget;
use super::{RuleResult, Rules};
use crate::command::{Claim, Retry};
use crate::reply::{Accepted, Claimed, ClaimedTask};
use crate::{Code, Event, Link, Lookup, Name, Outcome, Refusal, TakenBy, Task, View};

impl<V: View> Rules<'_, V> {
    pub(super) fn claim(&mut self, command: &Claim) -> RuleResult<Claimed> {
        let labels = command.labels.clone().unwrap_or_default();
        let (tasks, by) = match command.roots {
            Some(true) => (Vec::from_iter(self.view.due_roots(&labels).next()), TakenBy::RootClaim),
            _ => (self.oldest_ready_work(&labels)?, TakenBy::Claim),
        };
        let claimed = |task: Arc<Task>| {
            Ok(ClaimedTask {
                task: task.id.clone(),
                run: self.take(&task, by)?,
                handoff: task.handoff.clone(),
            })
        };
        Ok(Claimed { tasks: tasks.into_iter().map(claimed).collect::<Lookup<_>>()? })
    }

    /// The ready tasks of the tree that has had one for longest. Their ancestors come too, where those are left and
    /// wait on them. A job that a worker runs from its root is skipped.
    fn oldest_ready_work(&self, labels: &BTreeMap<Name, Name>) -> Lookup<Vec<Arc<Task>>> {
        for oldest in self.view.ready(labels) {
            if self.view.linked(oldest.root())?.is_claimed_root() {
                continue;
            }
            let mut taken = BTreeMap::new();
            for id in self.view.ready_under(oldest.root()) {
                let mut next = Some(self.view.linked(&id)?);
                while let Some(task) =
                    next.filter(|task| task.labels.include(labels) && !taken.contains_key(&task.serial))
                {
                    let awaited_by = task.parent.as_ref().filter(|tie| tie.link == Link::Awaited);
                    next = awaited_by
                        .map(|tie| self.view.linked(&tie.task))
                        .transpose()?
                        .filter(|parent| parent.is_left());
                    taken.insert(task.serial, task);
                }
            }
            return Ok(taken.into_values().collect());
        }
        Ok(Vec::new())
    }

    pub(super) fn retry(&mut self, command: &Retry) -> RuleResult<Accepted> {
        let task = self.find(&command.task, None)?;
        if task.parent.is_some() {
            let hint = format!("Retry its root, {}.", task.root());
            return Err(Refusal::bad_request(format!("`task` {} is not a root", task.id), hint).into());
        }
        if matches!(task.outcome(), Some(Outcome::Success | Outcome::Unknown)) {
            return Err(completed(&task).into());
        }
        if let Some(owner) = task.owner() {
            let but = format!(" and belongs to host {}, which is alive", owner.name);
            return Err(Refusal::about(Code::AlreadyOwned, &task, but, "Interrupt it first.").into());
        }
        let limits = command.limits();
        let allowance = task.allowance().with(limits, task.changed.time);
        if task.is_completed() && allowance.is_spent_by(self.view.spent_tree(&task)?) {
            let hint = "Retry it with a higher `max_usd` or `max_tokens`.";
            return Err(over_budget(&task, allowance, hint.into()).into());
        }
        self.events.push(Event::Retried { task: task.id.clone(), limits });
        Ok(Accepted::PLAIN)
    }
}
