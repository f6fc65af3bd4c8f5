//! Takes cursors and snapshots of a [`History`].

use batonlog_core::{Position, Refusal};

use super::cursor::Cursor;
use super::reader::{History, was_trimmed};
use super::snapshot::Snapshot;
use crate::Result;
use crate::checkpoint::{CheckpointStack, LogWithCheckpoints};
use crate::log::{Log, TrimmedLog};

impl History {
    /// A cursor at the last checkpoint that is no later than a position. With 0 it stands at the [base](Self::base).
    pub fn cursor(&self, position: Position) -> Result<Cursor> {
        self.across_trims(|| {
            let (log, stack) = self.redacted()?;
            let cursor = Cursor::before(self.source_of(log.clone(), stack).for_queries(), position)?;
            Ok(cursor.within(self.clone(), log))
        })
    }

    /// The ledger as it is now. A host that has died shows as dead, whether or not that has been recorded.
    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(self.fixed.as_deref().cloned().map_or_else(|| self.take_present(), Ok)?.1)
    }

    pub(super) fn take_present(&self) -> Result<(TrimmedLog, Snapshot)> {
        // The latest state already knows which texts are erased, so the log needs no redaction.
        self.take(Self::log_and_checkpoints, |source| Cursor::before(source, Position::MAX)?.present())
    }

    /// The ledger as it was at a position, which it must have reached.
    pub fn at(&self, position: Position) -> Result<Snapshot> {
        let taken = self.take(Self::redacted, |source| {
            if source.base > 0 && position <= source.base {
                return Err(Refusal::trimmed(source.base).into());
            }
            let mut cursor = Cursor::before(source, position)?;
            cursor.seek(position)?;
            super::snapshot::past_the_end(position, cursor.position()).map(|()| cursor.into_snapshot())
        });
        Ok(taken?.1)
    }

    /// Takes a snapshot, and starts again if a trim got in the way.
    fn take(
        &self,
        open: fn(&Self) -> Result<(TrimmedLog, CheckpointStack)>,
        take: impl Fn(LogWithCheckpoints) -> Result<Snapshot>,
    ) -> Result<(TrimmedLog, Snapshot)> {
        let pins = self.pins && self.fixed.is_none();
        loop {
            // A pinned snapshot reads through its own connection, so it cannot share checkpoint files with other passes.
            let history = if pins { self.unshared() } else { self.clone() };
            let (log, stack) = self.across_trims(|| open(&history))?;
            let taken = take(self.source_of(log.clone(), stack).for_queries());
            if taken.is_ok() && pins {
                log.pin_snapshot()?;
            }
            if !was_trimmed(&log) {
                return taken.map(|snapshot| (log, snapshot));
            }
        }
    }
}
