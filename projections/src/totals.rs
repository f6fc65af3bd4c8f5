//! What each subtree has spent. Every row has its total, so that no query adds up descendants.
//!
//! A charge far down would change a great many rows. There it is only noted, and many are carried up together.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use batonlog_core::{Lookup, Spent, Task, TaskId, Tree, View};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::state::State;

/// A charge down to this depth is carried up at once.
const SHALLOW: u64 = 16;
/// Changing this many totals takes about as long as folding an event.
const TOTALS_FOR_AN_EVENT: u64 = 32;

/// Spending that the rows above it do not have yet. No tree with a budget has any, since the rules read its rows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Arrears {
    /// What a task and each of its ancestors lack, by its depth.
    noted: BTreeMap<(u64, TaskId), Spent>,
    /// What that comes to for each row, once a query has asked.
    #[serde(skip)]
    lacking: OnceLock<Arc<HashMap<TaskId, Spent>>>,
}

impl Arrears {
    fn deepest(&self) -> Option<u64> {
        self.noted.last_key_value().map(|((depth, _), _)| *depth)
    }
}

/// Notes an amount against the parent of a task, if it has one.
fn pass_up(noted: &mut BTreeMap<(u64, TaskId), Spent>, task: &Task, amount: Spent) {
    if let Some(parent) = &task.parent {
        let sum = noted.entry((task.depth - 1, parent.task.clone())).or_default();
        *sum = sum.plus(amount);
    }
}

impl State {
    /// What a task and all its descendants have spent.
    pub(crate) fn spent_tree(&self, task: &Task) -> Lookup<Spent> {
        if task.children == 0 || self.summary.arrears.deepest() < Some(task.depth) {
            return Ok(task.spent_tree);
        }
        Ok(self.lacking()?.get(&task.id).map_or(task.spent_tree, |lacking| task.spent_tree.plus(*lacking)))
    }

    /// Has the totals follow a change in what one task has spent.
    pub(crate) fn retotal(&mut self, id: &TaskId, before: Spent, after: Spent) -> Lookup<()> {
        let added = after.minus(before);
        if before.plus(added) != after {
            // Nothing can be taken from a total that does not have it yet.
            self.settle_arrears()?;
        } else if self.may_defer(&*self.linked(id)?)? {
            return self.defer(id, added);
        }
        let (mut next, mut changed) = (Some(id.clone()), 0);
        while let Some(id) = next {
            changed += 1;
            next = self.update(&id, |task| {
                task.spent_tree = task.spent_tree.minus(before).plus(after);
                task.parent.as_ref().map(|parent| parent.task.clone())
            })?;
        }
        self.work += changed / TOTALS_FOR_AN_EVENT;
        Ok(())
    }

    fn may_defer(&self, task: &Task) -> Lookup<bool> {
        Ok(task.depth > SHALLOW && matches!(self.linked(task.root())?.tree, Tree::Root { budgets: 0, .. }))
    }

    fn defer(&mut self, id: &TaskId, added: Spent) -> Lookup<()> {
        self.update(id, |task| task.spent_tree = task.spent_tree.plus(added))?;
        let (task, arrears) = (self.linked(id)?, &mut self.summary.arrears);
        arrears.lacking.take();
        pass_up(&mut arrears.noted, &task, added);
        drop(task);
        // By now there are enough notes to pay for the way up.
        let is_due = Some(arrears.noted.len() as u64) > arrears.deepest();
        if is_due { self.settle_arrears() } else { Ok(()) }
    }

    pub(crate) fn settle_arrears(&mut self) -> Lookup<()> {
        if self.summary.arrears.noted.is_empty() {
            return Ok(());
        }
        let lacking = self.lacking()?.clone();
        self.summary.arrears = Arrears::default();
        self.work += lacking.len() as u64 / TOTALS_FOR_AN_EVENT;
        lacking.iter().try_for_each(|(id, amount)| {
            self.update(id, |task| task.spent_tree = task.spent_tree.plus(*amount))
        })
    }

    /// The deepest go first, so each row is met once.
    fn lacking(&self) -> Lookup<&Arc<HashMap<TaskId, Spent>>> {
        let arrears = &self.summary.arrears;
        if let Some(known) = arrears.lacking.get() {
            return Ok(known);
        }
        let (mut noted, mut lacking) = (arrears.noted.clone(), HashMap::default());
        while let Some(((_, id), amount)) = noted.pop_last() {
            pass_up(&mut noted, &*self.linked(&id)?, amount);
            lacking.insert(id, amount);
        }
        Ok(arrears.lacking.get_or_init(|| Arc::new(lacking)))
    }
}
