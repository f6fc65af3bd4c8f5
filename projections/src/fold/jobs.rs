//! Keeps what workers need to know of a tree: whether its root is due, and how often its tasks have crashed.

use batonlog_core::{Cause, Crashes, HostId, Lookup, Outcome, Task, TaskId, Tree, View};

use crate::indexes::Mark;
use crate::state::State;

impl State {
    /// Marks each root that a commit has made due, and unmarks each that is due no longer.
    pub(super) fn settle_due_roots(&mut self) -> Lookup<()> {
        while let Some(id) = self.indexes.unsettled_roots.pop() {
            // A root that has left memory is completed, and so is not due.
            let Some(root) = self.tasks.get_in_memory(&id) else { continue };
            let is_due = self.is_due(root)?;
            if matches!(root.tree, Tree::Root { due_since, .. } if due_since.is_some() != is_due) {
                self.edit_row(&id, |root, now| {
                    if let Tree::Root { due_since, .. } = &mut root.tree {
                        *due_since = is_due.then_some(now);
                    }
                })?;
            }
        }
        Ok(())
    }

    fn is_due(&self, root: &Task) -> Lookup<bool> {
        let is_free = (root.is_left() || root.is_suspended()) && !self.indexes.owners.contains_key(&root.id);
        Ok(is_free && !self.is_parked(root)?)
    }

    /// Whether the root's worker let go of it to wait for something that has not come.
    fn is_parked(&self, root: &Task) -> Lookup<bool> {
        Ok(matches!(root.cause(), Some(Cause::Released | Cause::Suspended))
            && matches!(root.tree, Tree::Root { has_news: false, .. })
            && self.has_work(root, Mark::Suspended)?
            && !self.has_work(root, Mark::Woken)?
            && !self.has_work(root, Mark::Ready)?)
    }

    /// Whether a task with this mark is the root, or hangs from it by unfinished attached tasks alone.
    fn has_work(&self, root: &Task, mark: Mark) -> Lookup<bool> {
        for id in self.indexes.marked(&root.id, mark) {
            let mut task = self.linked(id)?;
            while let Some(parent) = task.reports_to().filter(|_| !task.is_completed()) {
                task = self.linked(parent)?;
            }
            if task.id == root.id {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Wakes a job in which a child was stopped, though the job waits on other questions too. `host` made the commit.
    pub(super) fn note_news(&mut self, parent: &TaskId, outcome: Outcome, host: HostId) -> Lookup<()> {
        let root = self.linked(self.linked(parent)?.root())?;
        // A worker cancels children itself before it parks.
        if !root.is_claimed_root() || outcome == Outcome::Cancelled && root.is_owned_by(host) {
            return Ok(());
        }
        self.edit_row(&root.id, |root, _| {
            if let Tree::Root { has_news, .. } = &mut root.tree {
                *has_news = true;
            }
        })
    }

    /// Clears the crashes of every task in this task's tree, because the tree has got somewhere.
    pub(super) fn clear_crashes(&mut self, id: &TaskId) -> Lookup<()> {
        let crashed = self.crashed_in_tree_of(id)?;
        crashed.iter().try_for_each(|id| self.edit_row(id, |task, _| task.crashes = Crashes::default()))
    }

    /// The tasks that have crashes, in the tree of this task.
    pub fn crashed_in_tree_of(&self, id: &TaskId) -> Lookup<Vec<TaskId>> {
        let Some(task) = self.task(id)? else { return Ok(Vec::new()) };
        Ok(self.indexes.marked(task.root(), Mark::Crashed).cloned().collect())
    }
}
