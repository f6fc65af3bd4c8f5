//! Which tasks are ready and which roots are due, worked out afresh from the manual's words, with no index.

use std::collections::{BTreeMap, BTreeSet};

use batonlog_core::{Cause, HostId, Link, Name, Task, TaskId};

use crate::world::World;

pub type Wanted = BTreeMap<Name, Name>;

impl World {
    pub fn roots(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().map(|task| &**task).filter(|task| task.parent.is_none())
    }

    pub fn tree_of<'a>(&'a self, root: &'a TaskId) -> impl Iterator<Item = &'a Task> {
        self.tasks.iter().map(|task| &**task).filter(move |task| task.root() == root)
    }

    pub fn owners_under(&self, root: &TaskId) -> BTreeSet<HostId> {
        self.tree_of(root).filter_map(Task::owner).map(|host| host.id).collect()
    }

    /// Whether the root is unfinished, and was last taken by a `claim` with `roots`.
    pub fn is_claimed(&self, root: &TaskId) -> bool {
        self.promises.jobs.contains(root) && !self.task(root).unwrap().is_completed()
    }

    /// Whether the task is suspended, and has what it was suspended for.
    pub fn is_woken(&self, task: &Task) -> bool {
        task.is_suspended()
            && match self.promises.suspended_for.get(&task.id) {
                Some(questions) => {
                    questions.iter().any(|name| self.promises.answer(&task.id, name).is_some())
                }
                None => !task.inbox.is_empty() || !task.messages.is_empty(),
            }
    }

    pub fn is_ready(&self, task: &Task) -> bool {
        task.link() != Some(Link::Detached)
            && (task.is_left() || self.is_woken(task))
            && self.awaited_by(task).next().is_none()
    }

    /// The root and, recursively, its unfinished attached children.
    fn work_of<'a>(&'a self, root: &'a Task) -> Vec<&'a Task> {
        let mut work = vec![root];
        // A parent comes before its children.
        for task in self.tasks.iter().filter(|task| !task.is_completed()) {
            if work.iter().any(|above| task.reports_to() == Some(&above.id)) {
                work.push(task);
            }
        }
        work
    }

    pub fn is_parked(&self, root: &Task) -> bool {
        matches!(root.cause(), Some(Cause::Released | Cause::Suspended)) && {
            let work = self.work_of(root);
            work.iter().any(|task| task.is_suspended())
                && !self.promises.jobs_with_news.contains(&root.id)
                && !work.iter().any(|task| self.is_ready(task) || self.is_woken(task))
        }
    }

    pub fn is_due(&self, task: &Task) -> bool {
        task.parent.is_none()
            && (task.is_left() || task.is_suspended())
            && self.tree_of(&task.id).all(|below| below.owner().is_none())
            && !self.is_parked(task)
    }
}
