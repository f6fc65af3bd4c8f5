//! Checks that a trim accounts for any commits missing from a log, and an erasure for any missing texts.

use std::collections::HashMap;

use batonlog_core::{Commit, Digest, Event, Position, TaskId};

use crate::log::record::Record;
use crate::{Error, Result};

/// What is missing, and has not been accounted for yet.
#[derive(Default)]
pub(super) struct Absences {
    /// For each task, the first commit that lacks its texts.
    texts: HashMap<Option<TaskId>, Position>,
    /// The position that the remnants end at, and their digest.
    start: Option<(Position, Option<Digest>)>,
}

impl Absences {
    pub fn follow(&mut self, record: &Record, commit: &Commit) {
        if !commit.erased.is_empty() {
            self.texts.entry(commit.owner_of_texts().cloned()).or_insert(commit.position);
        }
        if let Some((_, base)) = commit.remnant() {
            self.start = Some((base, record.joint()));
        }
        for event in &commit.events {
            match event {
                Event::Erased { task, .. } => _ = self.texts.remove(&Some(task.clone())),
                Event::Trimmed { before, base, .. } => {
                    self.start.take_if(|start| *start == (before.saturating_sub(1), Some(*base)));
                }
                _ => {}
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        if let Some((base, _)) = self.start {
            return Err(Error::damaged(
                base,
                "the commits up to here are missing, and no trim accounts for what stands in their place",
            ));
        }
        let unaccounted =
            |position| Error::damaged(position, "its texts are missing, and no erasure accounts for that");
        self.texts.into_values().min().map(unaccounted).map_or(Ok(()), Err)
    }
}
