//! Works out a trim from the log, and gives it to the store. No command waits for this work.

use std::sync::Arc;

use batonlog_core::{Digest, Head, Position, View};
use batonlog_replay::{Cursor, TrimPlan, TrimPlanner};

use crate::checkpoint::{self, CheckpointStack, LogWithCheckpoints};
use crate::log::{Entries, Log, Rewrite, TrimmedLog};
use crate::{Error, Result};

/// A log, from the time that a rewrite has it to itself.
pub(super) struct Planner {
    source: LogWithCheckpoints,
    present: Cursor<LogWithCheckpoints>,
}

/// A trim that needs only its commit.
pub(super) struct PlannedTrim {
    pub trimming: TrimPlan,
    /// The digest of the remnants' chain.
    pub digest: Digest,
    /// The last commit that is known not to spoil it.
    pub checked: Head,
}

impl Planner {
    pub fn new(log: Arc<dyn Log>) -> Result<Self> {
        let log = Arc::new(TrimmedLog::of(log.reopen()?.unwrap_or(log))?);
        let source =
            LogWithCheckpoints::new(log.clone(), CheckpointStack::default().reload(&*log)?.0).for_queries();
        let mut present = Cursor::before(source.clone(), Position::MAX)?;
        present.seek(Position::MAX)?;
        Ok(Self { source, present })
    }

    /// Plans a trim. None if another host has trimmed as far, if erasures must be purged first, or if a commit has spoiled it.
    pub fn trim(&mut self, rewrite: &mut dyn Rewrite, before: Position) -> Result<Option<PlannedTrim>> {
        rewrite.announce_trim(before)?;
        self.present.seek(Position::MAX)?;
        let (present, base) = (self.present.current(), before - 1);
        if base <= present.extent().0 || present.erasures().reach(base) {
            return Ok(None);
        }
        let mut then = Cursor::before(self.source.clone(), base)?;
        then.seek(base)?;
        let (mut survey, base) = (TrimPlanner::new(present, then.current())?, then.commits().entries.head());
        drop(then);
        self.entries(Head::default()).each_through(base, |_, commit| {
            survey.observe(&commit);
            Ok(())
        })?;
        let (trimming, mut last) = (survey.finish(), Head::default());
        let trimmed = rewrite.trim(base, &mut |keep| {
            self.entries(Head::default()).each_through(base, |record, _| {
                let Some(place) = trimming.remnant_position(record.position()) else { return Ok(()) };
                let remnant = record.reduce(|commit| trimming.remnant(commit, place), last.hash)?;
                last = remnant.head();
                keep(if place == base.position { remnant.joined_to(base.hash) } else { remnant })
            })
        })?;
        // Without checkpoints, the switch would hold up every command for a replay of all that is kept.
        let written = checkpoint::write_all(Arc::new(TrimmedLog::of(trimmed)?));
        let mut planned =
            PlannedTrim { trimming, digest: last.hash, checked: self.present.commits().entries.head() };
        // A commit that spoils it cannot be folded either, which is then no failure.
        planned.still_holds(self.source.log.clone())?.then(|| written.map(|()| planned)).transpose()
    }

    /// A checkpoint that cannot be read calls for mending, as damage does.
    pub fn blame(&self, error: Error) -> Error {
        if self.source.stack.is_damaged() {
            Error::damaged(self.source.stack.end().through.position, error)
        } else {
            error
        }
    }

    fn entries(&self, after: Head) -> Entries {
        Entries::new(Ok(self.source.log.clone()), after, None)
    }
}

impl PlannedTrim {
    /// Whether the commits since the planning have left alone all that it drops.
    pub fn still_holds(&mut self, log: Arc<dyn Log>) -> Result<bool> {
        let mut since = Entries::new(Ok(log), self.checked, None);
        for entry in &mut since {
            if self.trimming.is_invalidated_by(&entry?.commit) {
                return Ok(false);
            }
        }
        self.checked = since.head();
        Ok(true)
    }
}
