//! Maintains what each subtree has spent. Every row stores its total, so that no query adds up descendants.
//!
//! A charge deep in a tree would change very many rows. Such charges are deferred, and then added to their ancestors in
//! a batch.

use std::collections::BTreeMap;
use std::sync::Arc;

use batonlog_core::{Lookup, Spent, Task, TaskId, Time, Tree, View};
use foldhash::HashMap;

use crate::globals::DeferredTotals;
use crate::state::State;

/// A charge at this depth or less is added to its ancestors' totals at once.
const EAGER_DEPTH_MAX: u64 = 16;
/// Changing this many totals takes about as long as folding an event.
const TOTALS_PER_EVENT: u64 = 32;

/// Defers an amount to a task's parent, if the task has one.
fn pass_up(pending: &mut BTreeMap<(u64, TaskId), Spent>, task: &Task, amount: Spent) {
    if let Some(parent) = &task.parent {
        let sum = pending.entry((task.depth - 1, parent.task.clone())).or_default();
        *sum = sum.plus(amount);
    }
}

/// Notes when a task's budget came to be spent, or that it is spent no longer.
pub(crate) fn date_spent_budget(task: &mut Task, now: Time) {
    let is_spent = task.limits.is_some() && task.is_over_budget();
    if let Some(allowance) = &mut task.limits {
        allowance.spent_since = is_spent.then(|| allowance.spent_since.unwrap_or(now));
    }
}

impl State {
    /// What a task and all its descendants have spent.
    pub(crate) fn total_with_deferred(&self, task: &Task) -> Lookup<Spent> {
        if task.children == 0 || self.globals.deferred.deepest() < Some(task.depth) {
            return Ok(task.spent_tree);
        }
        Ok(self.missing()?.get(&task.id).map_or(task.spent_tree, |missing| task.spent_tree.plus(*missing)))
    }

    /// Updates the totals of a task and its ancestors after the task's own spending changed.
    pub(crate) fn update_totals(&mut self, id: &TaskId, before: Spent, after: Spent) -> Lookup<()> {
        let added = after.minus(before);
        if before.plus(added) != after {
            // The spending went down. The totals must include every deferred charge before anything is subtracted.
            self.apply_deferred_totals()?;
        } else if self.may_defer(&*self.linked(id)?)? {
            return self.defer(id, added);
        }
        let (mut next, mut changed, now) = (Some(id.clone()), 0, self.made.time);
        while let Some(id) = next {
            changed += 1;
            next = self.update(&id, |task| {
                task.spent_tree = task.spent_tree.minus(before).plus(after);
                date_spent_budget(task, now);
                task.parent.as_ref().map(|parent| parent.task.clone())
            })?;
        }
        self.replay_cost += changed / TOTALS_PER_EVENT;
        Ok(())
    }

    fn may_defer(&self, task: &Task) -> Lookup<bool> {
        Ok(task.depth > EAGER_DEPTH_MAX
            && matches!(self.linked(task.root())?.tree, Tree::Root { budgets: 0, .. }))
    }

    fn defer(&mut self, id: &TaskId, added: Spent) -> Lookup<()> {
        self.update(id, |task| task.spent_tree = task.spent_tree.plus(added))?;
        let (task, deferred) = (self.linked(id)?, &mut self.globals.deferred);
        deferred.missing.take();
        pass_up(&mut deferred.pending, &task, added);
        drop(task);
        // Apply the batch once it has more entries than levels to climb, so that each charge costs constant time.
        let is_due = Some(deferred.pending.len() as u64) > deferred.deepest();
        if is_due { self.apply_deferred_totals() } else { Ok(()) }
    }

    pub(crate) fn apply_deferred_totals(&mut self) -> Lookup<()> {
        if self.globals.deferred.pending.is_empty() {
            return Ok(());
        }
        let missing = self.missing()?.clone();
        self.globals.deferred = DeferredTotals::default();
        self.replay_cost += missing.len() as u64 / TOTALS_PER_EVENT;
        missing.iter().try_for_each(|(id, amount)| {
            self.update(id, |task| task.spent_tree = task.spent_tree.plus(*amount))
        })
    }

    /// The amount that each row's total is missing. The deepest entries go first, so that each row is visited once.
    fn missing(&self) -> Lookup<&Arc<HashMap<TaskId, Spent>>> {
        let deferred = &self.globals.deferred;
        if let Some(known) = deferred.missing.get() {
            return Ok(known);
        }
        let (mut pending, mut missing) = (deferred.pending.clone(), HashMap::default());
        while let Some(((_, id), amount)) = pending.pop_last() {
            pass_up(&mut pending, &*self.linked(&id)?, amount);
            missing.insert(id, amount);
        }
        Ok(deferred.missing.get_or_init(|| Arc::new(missing)))
    }
}
