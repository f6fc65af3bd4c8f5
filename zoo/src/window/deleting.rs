//! Deletes tasks from the ledger and from the store.

use std::collections::HashSet;

use batonlog::command::{Abandon, Cancel, Erase};
use batonlog::{TaskId, TaskInfo};

use super::error::Result;
use super::records::stop_waiting;
use super::state::Window;
use crate::import::unless_unknown;
use crate::item::Item;

impl Window {
    /// Ends a task, with `all` its descendants too, erases their texts and removes their records. Returns their ids.
    ///
    /// The rest of their folders is the extension's to remove.
    pub fn delete(&self, task: &str, all: bool) -> Result<Vec<TaskId>> {
        let deleted = if all { self.with_descendants(task)? } else { vec![task.into()] };
        let (known, mut severed) = (self.find(task)?, Vec::new());
        for task in &deleted {
            self.store.expect_unlocked(task)?;
            self.find(task)?.map_or(Ok(()), |known| self.expect_no_other_owner(&known))?;
        }
        for task in &deleted {
            match self.find(task)? {
                Some(_) if all => drop(self.ledger.send(Cancel::new(task).all(true))?),
                Some(known) => severed = self.cancel_without_chain(&known)?,
                None => {}
            }
        }
        // Even an unknown id may name a handoff that was rolled back, which has a title too.
        for erased in self.ledger.send_all(deleted.iter().map(|task| Erase::new(task).all(all).into())) {
            unless_unknown(erased)?;
        }
        if let Some(parent) = known.and_then(|known| known.parent) {
            self.sync_record_with(&parent, |item, record| {
                // The parent's record has a copy of the last result that it took, which must be erased too.
                if item.completed_by.as_deref() == Some(task) {
                    record.remove("completionResultSummary");
                }
                if item.awaited() == Some(task) {
                    stop_waiting(record);
                }
            })?;
        }
        for task in deleted.iter().rev() {
            self.store.remove_record(task)?;
            self.wrote(task);
        }
        self.sync_soon(severed.iter().rev());
        Ok(deleted)
    }

    /// The extension takes `parentTaskId` from a child that it abandons, so only `childIds` may still name a child.
    fn with_descendants(&self, task: &str) -> Result<Vec<TaskId>> {
        let (mut found, mut next) = (vec![TaskId::from(task)], 0);
        let mut seen = HashSet::from([found[0].clone()]);
        while let Some(parent) = found.get(next).cloned() {
            let of_ledger = self.find(&parent)?.map(|known| known.children).unwrap_or_default();
            let listed = self.item(&parent).ok().flatten().map(|item| item.children).unwrap_or_default();
            let is_its = |item: Item| item.parent.is_none_or(|named| named == parent.as_str());
            let listed = listed.iter().filter(|child| self.item(child).ok().flatten().is_some_and(is_its));
            let children = of_ledger.into_iter().chain(listed.map(TaskId::from));
            found.extend(children.filter(|child| seen.insert(child.clone())));
            next += 1;
        }
        Ok(found)
    }

    /// Cancels only this task. Its chain is severed first, since a cancel would end that too. Returns the severed
    /// tasks.
    fn cancel_without_chain(&self, task: &TaskInfo) -> Result<Vec<TaskId>> {
        let mut severed = Vec::new();
        for child in &task.awaiting {
            severed.extend(self.ledger.send(Abandon::new(child))?.reply.severed);
        }
        self.ledger.send(Cancel::new(&task.task))?;
        Ok(severed)
    }
}
