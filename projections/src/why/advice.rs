//! The advice that `why` gives: what to do to get a task moving, as sentences and as commands.

use std::sync::Arc;

use batonlog_core::{Handoff, HandoffState, Lookup, Outcome, Task, TaskId, View};
use serde::{Deserialize, Serialize};

use crate::State;

/// A command that would move a task on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Remedy {
    /// Resume this task.
    Resume(TaskId),
    /// Abandon this child.
    Abandon(TaskId),
    /// Reconcile the handoff to this child.
    Reconcile(TaskId),
    /// Send this suspended task what it waits for.
    Send(TaskId),
    /// Raise this task's budget.
    Limit(TaskId),
}

#[derive(Default)]
pub(super) struct Advice {
    pub lines: Vec<String>,
    pub remedies: Vec<Remedy>,
}

impl Advice {
    fn say(&mut self, line: String, remedies: impl IntoIterator<Item = Remedy>) {
        self.lines.push(line);
        self.remedies.extend(remedies);
    }

    fn on_handoff(&mut self, Handoff { child, parent, state, .. }: &Handoff) {
        if *state == HandoffState::Prepared {
            return self.say(format!("Its host is writing the handoff to {child}. Wait for it."), []);
        }
        let line =
            format!("{parent} cannot delegate or complete until the handoff to {child} is reconciled.");
        self.say(line, [Remedy::Reconcile(child.clone())]);
    }

    fn on_suspended(&mut self, suspended: &Task) {
        let id = &suspended.id;
        let resume = Remedy::Resume(id.clone());
        if suspended.has_mail() {
            return self.say(format!("{id} has something to read. Resume it to go on."), [resume]);
        }
        self.say(format!("Send {id} what it waits for, or resume it."), [Remedy::Send(id.clone()), resume]);
    }

    fn on_chain(&mut self, task: &Task, chain: &[Arc<Task>], leaf: &TaskId) {
        let (id, abandon) = (&task.id, task.awaiting.values().cloned().map(Remedy::Abandon));
        let children = match task.awaiting.len() {
            1 => chain[0].id.to_string(),
            count => format!("its {count} awaited children"),
        };
        if let Some(suspended) = chain.iter().find(|below| below.is_suspended()) {
            self.on_suspended(suspended);
            let line =
                format!("This chain is held, so {id} cannot replace it. Abandon {children} to stop waiting.");
            return self.say(line, abandon);
        }
        let again = if task.owner().is_some() { "" } else { "be resumed and " };
        let line = format!(
            "Nothing in this chain is running. Resume {leaf} to go on, or abandon {children} to stop waiting."
        );
        self.say(line, [Remedy::Resume(leaf.clone())]);
        self.say(format!("{id} can also {again}delegate again, which severs the chain."), abandon);
    }
}

impl State {
    pub(super) fn advise(
        &self,
        task: &Task,
        chain: &[Arc<Task>],
        running: Option<&TaskId>,
    ) -> Lookup<Advice> {
        let (id, mut advice) = (&task.id, Advice::default());
        let leaf = chain.iter().find(|below| below.awaiting.is_empty());
        if let Some(handoff) = self.open_handoff(task)? {
            advice.on_handoff(&handoff);
        } else if let Some(running) = running {
            advice.say(format!("{running} is running. Wait for it, or cancel it if it hangs."), []);
            chain
                .iter()
                .find(|below| below.is_suspended())
                .inspect(|suspended| advice.on_suspended(suspended));
        } else if let Some(leaf) = leaf {
            advice.on_chain(task, chain, &leaf.id);
        } else if task.is_suspended() {
            advice.on_suspended(task);
        } else if task.cause().is_some() {
            advice.say(format!("It waits on nothing. Resume {id} to go on."), [Remedy::Resume(id.clone())]);
        } else if task.outcome() == Some(Outcome::TimedOut) {
            advice.say(format!("Resume {id} with `reopen` to try again."), []);
        }
        let worker = running.map(|running| self.linked(running)).transpose()?;
        let worker = worker.as_ref().or(leaf).map_or(task, |worker| worker);
        if let Some(over) = self.over_budget(worker)?.filter(|_| !task.is_completed()) {
            let (spent, budget) = (over.spent_tree.usd, over.allowance().max_usd.unwrap_or_default());
            let line = format!(
                "{} has spent ${spent} of its ${budget}, so nothing new can start beneath it. Raise its `max_usd`.",
                over.id
            );
            advice.say(line, [Remedy::Limit(over.id.clone())]);
        }
        Ok(advice)
    }
}
