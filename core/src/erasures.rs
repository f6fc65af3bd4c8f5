//! Tracks the erasures whose texts may still be on disk, so that those texts are hidden until they are purged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Commit, Event, HostId, Moment, Position, TaskId, Time};

/// The erasures that have been recorded. No reply or query shows the texts that they cover.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Erasures {
    /// The last erasure of each task or handoff.
    last: BTreeMap<TaskId, Moment>,
    /// The erasures up to this position have been purged.
    purged: Position,
    /// The host that made the latest erasure.
    by: HostId,
}

impl Erasures {
    /// Adds the next commit's erasures, and drops the erasures that it reports as purged.
    pub fn follow(&mut self, commit: &Commit) {
        // A trim purges all that comes before it.
        if commit.remnant().is_none() {
            self.add(commit);
        }
        if let [Event::Purged { through }] = commit.events[..] {
            self.last.retain(|_, erased| erased.position > through);
            self.purged = through;
        }
    }

    /// Adds the next commit's erasures, and drops none.
    pub fn add(&mut self, commit: &Commit) {
        for event in &commit.events {
            if let Event::Erased { task } = event {
                self.last.insert(task.clone(), Moment { position: commit.position, time: commit.time });
                self.by = commit.host;
            }
        }
    }

    /// Whether a later erasure covers this commit's texts.
    pub fn cover(&self, commit: &Commit) -> bool {
        let erased = |owner| self.last.get(owner).is_some_and(|erased| erased.position > commit.position);
        !self.last.is_empty() && commit.owner_of_texts().is_some_and(erased)
    }

    /// Whether there are no erasures.
    pub fn is_empty(&self) -> bool {
        self.last.is_empty()
    }

    /// Whether an erasure at or before this position may still have to be purged.
    pub fn reach(&self, position: Position) -> bool {
        !self.is_empty() && position > self.purged
    }

    /// The ids of the erased tasks and handoffs.
    pub fn tasks(&self) -> impl Iterator<Item = &TaskId> {
        self.last.keys()
    }

    /// The erased tasks and handoffs, each with the time of its last erasure.
    pub fn times(&self) -> impl Iterator<Item = (&TaskId, Time)> {
        self.last.iter().map(|(task, erased)| (task, erased.time))
    }

    /// The host that made the latest erasure, if there is any.
    pub fn by(&self) -> Option<HostId> {
        (!self.is_empty()).then_some(self.by)
    }
}
