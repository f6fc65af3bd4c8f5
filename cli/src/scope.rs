//! Filters the log's events down to one task or one subtree.

use std::collections::HashSet;

use batonlog::{Event, Snapshot, TaskId};

#[derive(Clone)]
pub struct Scope {
    tasks: HashSet<TaskId>,
    descends: bool,
}

impl Scope {
    pub fn task(task: TaskId) -> Self {
        Self { tasks: HashSet::from([task]), descends: false }
    }

    pub fn subtree(root: TaskId) -> Self {
        Self { descends: true, ..Self::task(root) }
    }

    /// Adds the descendants that exist at `start`, since a trim may have dropped the events that created them.
    pub fn starting_at(mut self, start: &Snapshot) -> batonlog::Result<Self> {
        if self.descends {
            self.tasks.extend(start.with_descendants(&Vec::from_iter(self.tasks.clone()))?);
        }
        Ok(self)
    }

    /// Whether the event is in scope. Call this with every later event in order, since that is how children are learnt.
    pub fn admits(&mut self, event: &Event) -> bool {
        let Some(task) = event.task() else { return false };
        if self.descends && parent_named_by(event).is_some_and(|parent| self.tasks.contains(parent)) {
            self.tasks.insert(task.clone());
        }
        self.tasks.contains(task)
    }
}

/// The parent, if the event introduces a child.
pub fn parent_named_by(event: &Event) -> Option<&TaskId> {
    match event {
        Event::Delegated { parent, .. } | Event::Kept { parent, .. } | Event::Prepared { parent, .. } => {
            Some(parent)
        }
        Event::Imported { parent, .. } => parent.as_ref(),
        _ => None,
    }
}
