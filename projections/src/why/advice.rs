//! The advice that `why` gives: what to do to get a task moving, as sentences and as commands.

use std::sync::Arc;

use batonlog_core::{
    Awaited, Handoff, HandoffState, Lookup, Name, Outcome, Spent, Standing, Status, Task, TaskId, View,
};
use serde::{Deserialize, Serialize};

use super::lines::{and_more, quote, results, spent_budget};
use super::{AskedBy, LINES_MAX};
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
    /// Answer this question.
    Answer {
        /// The task that asks.
        task: TaskId,
        /// The question's name.
        question: Name,
    },
    /// Cancel this task.
    Cancel(TaskId),
    /// Queue this root again.
    Retry(TaskId),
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
        match &suspended.standing {
            Standing::Idle { awaited: Awaited::Nothing, .. } => {
                return self.say(
                    format!("{id} has its answer. A worker will claim it, or you can resume it."),
                    [resume],
                );
            }
            // The advice on its questions says what to do.
            Standing::Idle { awaited: Awaited::Answer(_), .. } => return,
            _ if suspended.has_mail() => {
                return self.say(format!("{id} has something to read. Resume it to go on."), [resume]);
            }
            _ if !suspended.questions.is_empty() => {
                return self.say(
                    format!("{id} is not suspended for its question. Resume it once that is answered."),
                    [resume],
                );
            }
            _ => {}
        }
        self.say(format!("Send {id} what it waits for, or resume it."), [Remedy::Send(id.clone()), resume]);
    }

    fn on_questions(&mut self, questions: &[AskedBy]) {
        for AskedBy { task, question: name, text, local, .. } in questions.iter().take(LINES_MAX) {
            let text = text.as_ref().map(|text| format!(": {}", quote(text)));
            let asks = format!("{task} asks {name}{}.", text.unwrap_or_default());
            match local {
                true => self.say(format!("{asks} Only its host can answer, on its own screen."), []),
                false => self.say(
                    format!("{asks} Answer it."),
                    [Remedy::Answer { task: task.clone(), question: name.clone() }],
                ),
            }
        }
        if let Some(more @ 1..) = questions.len().checked_sub(LINES_MAX) {
            self.say(format!("{more} more questions are open."), []);
        }
    }

    fn on_retrying(&mut self, Task { id, erased, .. }: &Task) {
        if *erased {
            return self.say(
                format!("{id} was erased, so a worker cannot go on from its steps. Start a new job."),
                [],
            );
        }
        self.say(format!("Retry {id} to have a worker go on from its steps."), [Remedy::Retry(id.clone())]);
    }

    /// Advice on the troubles that a task can have whatever its status.
    fn on_own_troubles(&mut self, task: &Task) {
        let id = &task.id;
        if let Some((name, _)) = task.steps_in_doubt().next() {
            let (others, cure) = (
                task.steps_in_doubt().count() - 1,
                "records the step as done if it did, or begins it again if not",
            );
            let line = format!(
                "Nobody knows whether the step {name}{} of {id} happened. Find out: its next owner {cure}.",
                and_more(others)
            );
            self.say(line, []);
        }
        if task.is_crashing() {
            let line = format!(
                "{id} keeps losing its worker. Cancel it to stop that, mend the cause, and retry {}.",
                task.root()
            );
            self.say(line, [Remedy::Cancel(id.clone())]);
        }
        if task.status() == Status::Active && !task.inbox.is_empty() {
            self.say(
                format!(
                    "{id} has {} in its inbox, which its host has not acknowledged.",
                    results(task.inbox.len())
                ),
                [],
            );
        }
    }

    fn on_chain(&mut self, task: &Task, chain: &[Arc<Task>], leaf: &TaskId, is_in_a_job: bool) {
        // A worker cannot take up an abandoned child again, so `retry` could not undo that.
        let (verb, remedy): (_, fn(_) -> _) =
            if is_in_a_job { ("Cancel", Remedy::Cancel) } else { ("Abandon", Remedy::Abandon) };
        let (id, stop_waiting) = (&task.id, task.awaiting.values().cloned().map(remedy));
        let children = match task.awaiting.len() {
            1 => chain[0].id.to_string(),
            count => format!("its {count} awaited children"),
        };
        if let Some(suspended) = chain.iter().find(|below| below.is_suspended()) {
            self.on_suspended(suspended);
            let line =
                format!("This chain is held, so {id} cannot replace it. {verb} {children} to stop waiting.");
            return self.say(line, stop_waiting);
        }
        let again = if task.owner().is_some() { "" } else { "be resumed and " };
        let line = format!(
            "Nothing in this chain is running. Resume {leaf} to go on, or {} {children} to stop waiting.",
            verb.to_lowercase()
        );
        self.say(line, [Remedy::Resume(leaf.clone())]);
        self.say(format!("{id} can also {again}delegate again, which severs the chain."), stop_waiting);
    }
}

impl State {
    pub(super) fn advise(
        &self,
        task: &Task,
        chain: &[Arc<Task>],
        running: Option<&TaskId>,
        questions: &[AskedBy],
    ) -> Lookup<Advice> {
        let (id, mut advice) = (&task.id, Advice::default());
        let leaf = chain.iter().find(|below| below.awaiting.is_empty());
        advice.on_questions(questions);
        if let Some(handoff) = self.open_handoff(task)? {
            advice.on_handoff(&handoff);
        } else if let Some(running) = running {
            advice.say(format!("{running} is running. Wait for it, or cancel it if it hangs."), []);
            chain
                .iter()
                .find(|below| below.is_suspended())
                .inspect(|suspended| advice.on_suspended(suspended));
        } else if let Some(leaf) = leaf {
            advice.on_chain(task, chain, &leaf.id, self.linked(task.root())?.is_claimed_root());
        } else if task.is_suspended() {
            advice.on_suspended(task);
        } else if task.cause().is_some() {
            advice.say(format!("It waits on nothing. Resume {id} to go on."), [Remedy::Resume(id.clone())]);
        } else if task.outcome() == Some(Outcome::TimedOut) {
            advice.say(format!("Resume {id} with `reopen` to try again."), []);
        }
        let has_given_up =
            matches!(task.outcome(), Some(Outcome::Failure | Outcome::Cancelled | Outcome::TimedOut));
        if task.is_job()
            && (has_given_up || task.cause().is_some() && !task.is_left() && !task.is_suspended())
        {
            advice.on_retrying(task);
        }
        [task]
            .into_iter()
            .chain(chain.iter().map(|below| &**below).take(LINES_MAX))
            .for_each(|task| advice.on_own_troubles(task));
        let worker = running.map(|running| self.linked(running)).transpose()?;
        let worker = worker.as_ref().or(leaf).map_or(task, |worker| worker);
        if let Some(over) = self.over_budget(worker, Spent::default())?.filter(|_| !task.is_completed()) {
            let is_of_dollars = over.allowance().max_usd.is_some_and(|max| over.spent_tree.usd >= max);
            let limit = if is_of_dollars { "max_usd" } else { "max_tokens" };
            let line = format!(
                "{} has {}, so nothing new can start beneath it. Raise its `{limit}`.",
                over.id,
                spent_budget(&over)
            );
            advice.say(line, [Remedy::Limit(over.id.clone())]);
        }
        Ok(advice)
    }
}
