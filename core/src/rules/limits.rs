//! Enforces the limits on a tree's size, on a task's labels, and on time and money.

use std::sync::Arc;

use super::chains::{end_all, with_below};
use super::hosts::disown;
use super::{RuleResult, Rules};
use crate::command::{Charge, Cost, Limit, Progress};
use crate::limits::LABELS_MAX;
use crate::reply::{Accepted, Charged};
use crate::{
    Allowance, Balance, Cause, Code, Command, Delivery, Event, LabelChanges, Labels, LimitName, Limits,
    Lookup, Outcome, Refusal, Task, Time, Tree, View,
};

/// The events of the first expiry that is due by `now`, if there is one.
pub fn expire(view: &impl View, now: Time) -> Lookup<Vec<Event>> {
    let Some((due, task)) = view.first_due().filter(|(due, _)| *due <= now) else { return Ok(Vec::new()) };
    let task = view.linked(task)?;
    if task.allowance().deadline != Some(due) {
        return disown(view, &task, Event::Killed { task: task.id.clone(), cause: Cause::Stalled });
    }
    let affected: Vec<_> = with_below(view, task.clone(), true).collect::<Lookup<_>>()?;
    let mut events = end_all(&affected, Outcome::TimedOut, None);
    if let Some(parent) = task.reports_to() {
        let delivery =
            Delivery::new(view.linked(parent)?.inbox.last + 1, task.id.clone(), Outcome::TimedOut, None);
        events.push(Event::Delivered { task: parent.clone(), delivery });
    }
    Ok(events)
}

/// The event that starts a task's count of idleness anew, by setting the same `idle_ms` again.
pub fn renew_idle_ms(task: &Task) -> Event {
    let limits = Limits { idle_ms: task.allowance().idle.map(|(ms, _)| ms), ..Limits::default() };
    Event::Limited { task: task.id.clone(), limits, lift: Vec::new() }
}

impl<V: View> Rules<'_, V> {
    pub(super) fn limit(&mut self, command: &Limit) -> RuleResult<Accepted> {
        let task = self.unfinished(&command.task, None)?.id.clone();
        let limits = command.limits();
        let mut lift = Vec::new();
        for (name, given) in [
            (LimitName::TimeoutMs, limits.timeout_ms.is_some()),
            (LimitName::IdleMs, limits.idle_ms.is_some()),
            (LimitName::MaxUsd, limits.max_usd.is_some()),
            (LimitName::MaxTokens, limits.max_tokens.is_some()),
        ] {
            let lifted = command.lift.as_ref().is_some_and(|lift| lift.contains(&name));
            if lifted && given {
                return Err(Refusal::bad_request(
                    format!("`{name}` is both given and lifted"),
                    "Choose one.",
                )
                .into());
            }
            lift.extend(lifted.then_some(name));
        }
        if limits != Limits::default() || !lift.is_empty() {
            self.events.push(Event::Limited { task, limits, lift });
        }
        Ok(Accepted::PLAIN)
    }

    pub(super) fn progress(&mut self, command: &Progress) -> RuleResult<Accepted> {
        let task = self.own(&command.task, command.run)?.id.clone();
        self.events.push(Event::Progressed { task, note: command.note.clone() });
        Ok(Accepted::PLAIN)
    }

    /// Records a sign of life for an owner's command that made no event, so that a task with `idle_ms` does not stall.
    pub(super) fn keep_the_sign_of_life(&mut self, command: &Command) -> Lookup<()> {
        if self.events.is_empty()
            && let Some(id) = command.task()
            && let Some(task) = self.view.task(id)?
            && task.is_owned_by(self.caller.id)
            && task.stalls().is_some()
        {
            self.events.push(Event::Progressed { task: id.clone(), note: None });
        }
        Ok(())
    }

    /// A charge is never refused for being over budget, since the money is already spent.
    pub(super) fn charge(&mut self, command: &Charge) -> RuleResult<Charged> {
        let (task, cost) = (self.find(&command.task, None)?, Cost::from(command));
        self.events.extend(cost.event(&task.id));
        let spent = cost.spent();
        let left =
            |task: &Arc<Task>| Some(Balance::of(task.allowance().max_usd?, task.spent_tree.plus(spent).usd));
        Ok(Charged {
            remaining_usd: self.view.budgets_over(&task)?.iter().filter_map(left).min(),
            over_budget: self.view.over_budget(&task, spent)?.map(|over| over.id.clone()),
        })
    }

    /// The refusal names the nearest task whose budget is spent. The hint names the highest, since raising only a
    /// lower budget would not help.
    pub(super) fn check_budget(&self, task: &Task) -> RuleResult<()> {
        let mut spent = self.view.budgets_over(task)?.into_iter().filter(|task| task.is_over_budget());
        let Some(nearest) = spent.next() else { return Ok(()) };
        let highest = spent.next_back().unwrap_or(nearest.clone());
        let (limit, _) = spent_budget(&highest, highest.allowance());
        let hint =
            format!("Finish with what there is, or raise the `{limit}` of {} with `limit`.", highest.id);
        Err(over_budget(&nearest, nearest.allowance(), hint).into())
    }

    pub(super) fn check_tree_limits(&self, parent: &Task) -> RuleResult<()> {
        let settings = self.view.settings();
        if parent.depth >= settings.max_depth {
            let but = format!(" at depth {}, and max_depth is {}", parent.depth, settings.max_depth);
            let hint = "Do the work in this task, or raise `max_depth` with `configure`.";
            return Err(Refusal::about(Code::TooDeep, parent, but, hint).into());
        }
        match self.view.linked(parent.root())?.tree {
            Tree::Root { size, .. } if size >= settings.max_tree => {
                let but = format!(" in a tree of {size} tasks, and max_tree is {}", settings.max_tree);
                let hint = "Start a new root, or raise `max_tree` with `configure`.";
                Err(Refusal::about(Code::TooMany, parent, but, hint).into())
            }
            _ => Ok(()),
        }
    }

    /// Refuses a new child past `max_children`, counting the parent's children as they will be once `replaced` is
    /// severed.
    pub(super) fn check_max_children(&self, parent: &Task, replaced: &[Arc<Task>]) -> RuleResult<()> {
        let Some(max) = self.view.settings().max_children else { return Ok(()) };
        let leaves = |task: &&Arc<Task>| task.holds_a_place() && task.reports_to() == Some(&parent.id);
        let staying = parent.places - replaced.iter().filter(leaves).count() as u64;
        if staying < max {
            return Ok(());
        }
        let but = format!(" with {staying} unfinished children, and max_children is {max}");
        let hint = "Wait for one of them to end, or raise `max_children` with `configure`.";
        Err(Refusal::about(Code::TooMany, parent, but, hint).into())
    }
}

/// Returns a command's label changes. Refuses if applying them to `base` would leave too many labels.
pub(super) fn checked_label_changes(
    base: &Labels,
    given: &Option<LabelChanges>,
) -> Result<LabelChanges, Refusal> {
    let changes = given.clone().unwrap_or_default();
    match base.merged(&changes).iter().count() {
        ..=LABELS_MAX => Ok(changes),
        count => Err(Refusal::bad_request(
            format!("`labels` would leave a task with {count} labels, and the limit is {LABELS_MAX}"),
            "Remove some by giving them null, or keep them in `data`.",
        )),
    }
}

/// Which of a task's budgets is spent, and by how much, in words.
fn spent_budget(task: &Task, allowance: Allowance) -> (LimitName, String) {
    let spent = task.spent_tree;
    match (allowance.max_usd.filter(|max| spent.usd >= *max), allowance.max_tokens.unwrap_or_default()) {
        (Some(max), _) => (
            LimitName::MaxUsd,
            format!("spent ${} with its descendants, where its max_usd is {max}", spent.usd),
        ),
        (None, max) => (
            LimitName::MaxTokens,
            format!("used {} tokens with its descendants, where its max_tokens is {max}", spent.tokens()),
        ),
    }
}

pub(super) fn over_budget(task: &Task, allowance: Allowance, hint: String) -> Refusal {
    Refusal::about(Code::OverBudget, task, format!(", and has {}", spent_budget(task, allowance).1), hint)
}
