//! Which texts have been erased, and may still be on disk.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Commit, Event, HostId, Position, TaskId};

/// Erasures that have been recorded. No answer shows the texts that they cover.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Erasures {
    /// Each task's or handoff's last.
    last: BTreeMap<TaskId, Position>,
    /// Those up to here have been purged.
    purged: Position,
    /// The host that made the latest.
    by: HostId,
}

impl Erasures {
    /// Takes the next commit, and keeps only those that are still to be purged.
    pub fn follow(&mut self, commit: &Commit) {
        // A trim purges all that comes before it.
        if commit.remnant().is_none() {
            self.add(commit);
        }
        if let [Event::Purged { through }] = commit.events[..] {
            self.last.retain(|_, position| *position > through);
            self.purged = through;
        }
    }

    /// Takes the next commit, and keeps them all.
    pub fn add(&mut self, commit: &Commit) {
        for event in &commit.events {
            if let Event::Erased { task } = event {
                self.last.insert(task.clone(), commit.position);
                self.by = commit.host;
            }
        }
    }

    /// Whether they cover this commit's texts.
    pub fn cover(&self, commit: &Commit) -> bool {
        let erased = |owner| self.last.get(owner).is_some_and(|position| *position > commit.position);
        !self.last.is_empty() && commit.owner_of_texts().is_some_and(erased)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.last.is_empty()
    }

    /// Whether one at or before this position may still have to be purged.
    pub fn reach(&self, position: Position) -> bool {
        !self.is_empty() && position > self.purged
    }

    /// The tasks and handoffs that they name.
    pub fn tasks(&self) -> impl Iterator<Item = &TaskId> {
        self.last.keys()
    }

    /// The host that made the latest, if there is any.
    pub fn by(&self) -> Option<HostId> {
        (!self.is_empty()).then_some(self.by)
    }
}
