//! Picks out the events of one task, or of all beneath it, as the log goes by.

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

    /// With what is beneath it already, where a trim has dropped the events that would tell.
    pub fn starting_at(mut self, start: &Snapshot) -> batonlog::Result<Self> {
        if self.descends {
            self.tasks.extend(start.with_descendants(&Vec::from_iter(self.tasks.clone()))?);
        }
        Ok(self)
    }

    /// It must see every later event in order, since that is how it learns of children.
    pub fn admits(&mut self, event: &Event) -> bool {
        let Some(task) = event.task() else { return false };
        if self.descends && parent_named_by(event).is_some_and(|parent| self.tasks.contains(parent)) {
            self.tasks.insert(task.clone());
        }
        self.tasks.contains(task)
    }
}

/// The parent, where the event brings in a child.
pub fn parent_named_by(event: &Event) -> Option<&TaskId> {
    match event {
        Event::Delegated { parent, .. } | Event::Kept { parent, .. } | Event::Prepared { parent, .. } => {
            Some(parent)
        }
        Event::Imported { parent, .. } => parent.as_ref(),
        _ => None,
    }
}
