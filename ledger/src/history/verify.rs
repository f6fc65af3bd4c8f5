//! Checks everything in one pass: each link of the chain, that each commit folds, each checkpoint, and sled.

use std::sync::Arc;

use batonlog_core::{Commit, Head};
use batonlog_projections::State;
use batonlog_replay::Cursor;

use super::absences::Absences;
use super::reader::History;
use crate::checkpoint::{CheckpointFile, CheckpointStack, Span};
use crate::log::{Entries, SecondCopy};
use crate::{Error, Result};

/// What a check of a whole ledger found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// The last sound commit.
    pub head: Head,
    /// An [`Error::Damaged`], if the log cannot be read past that.
    pub damage: Option<Error>,
    /// How the copy in sled and the checkpoints stand.
    pub second_copy: SecondCopy,
}

impl Verification {
    /// Whether nothing was found wrong.
    pub fn is_ok(&self) -> bool {
        self.damage.is_none() && !matches!(self.second_copy, SecondCopy::Damaged(_))
    }
}

impl History {
    /// Checks all of it. Damage is a finding and not an error.
    pub fn verify(&self) -> Result<Verification> {
        self.verify_with(|_| {})
    }

    /// The same, showing `watch` each sound commit's [`Entries`], for its head and its progress.
    pub fn verify_with(&self, mut watch: impl FnMut(&Entries)) -> Result<Verification> {
        let mut head = Head::default();
        let mut check = || {
            let (source, unsound) = self.fresh_source()?;
            let (mut sled, mut checkpoints) =
                (source.log.audit(), Checkpoints::new(source.stack.clone(), &unsound));
            let (mut cursor, mut absences) = (Cursor::before(source, 0)?, Absences::default());
            cursor.state().track_checkpoints(None);
            loop {
                let commit = match cursor.step() {
                    // It was read, so it is the fold that has failed.
                    Err(error) if cursor.commits().entries.head() != head => {
                        Err(Error::damaged(head.position + 1, error))
                    }
                    commit => commit,
                };
                let Some(commit) = commit? else { break };
                head = cursor.commits().entries.head();
                if let Some(record) = &cursor.commits().record {
                    sled.iter_mut().for_each(|sled| sled.compare(record));
                    absences.follow(record, &commit);
                }
                checkpoints.compare(&commit, cursor.state())?;
                watch(&cursor.commits().entries);
            }
            absences.finish()?;
            Ok(
                match (
                    sled.map_or_else(|found| found, |sled| sled.finish(head.position)),
                    checkpoints.finish(),
                ) {
                    (_, damaged @ SecondCopy::Damaged(_)) | (SecondCopy::Absent, damaged) => damaged,
                    (sled, _) => sled,
                },
            )
        };
        let (damage, second_copy) = match check() {
            Ok(second_copy) => (None, second_copy),
            Err(damage @ Error::Damaged { .. }) => {
                (Some(damage), SecondCopy::Unchecked("the log is damaged".into()))
            }
            Err(error) => return Err(error),
        };
        Ok(Verification { head, damage, second_copy })
    }
}

/// Builds each checkpoint again as the log goes by. The state rests on those that are right, so memory stays small.
struct Checkpoints {
    stack: CheckpointStack,
    checked: usize,
    flaw: Option<String>,
}

impl Checkpoints {
    fn new(stack: CheckpointStack, unsound: &[String]) -> Self {
        let flaw = unsound.first().map(|name| format!("the checkpoint {name} is damaged"));
        Self { stack, checked: 0, flaw }
    }

    fn compare(&mut self, commit: &Commit, state: &mut State) -> Result<()> {
        let Some(file) = self.stack.files().get(self.checked).filter(|_| self.flaw.is_none()) else {
            return Ok(());
        };
        if commit.position < file.span.through.position {
            return Ok(());
        }
        let (cut, Span { after, through, long, work, .. }) = (state.checkpoint_data(), file.span);
        // An erased text counts for less work than it did.
        let expected = CheckpointFile::build(Span { work, ..Span::of(&cut, after, through, long) }, cut);
        match file.is(&expected) {
            Ok(true) => {
                self.checked += 1;
                state.evict_to(Arc::new(self.stack.through(commit.position)), commit.position);
            }
            Err(error) if !file.is_damaged() => return Err(error),
            // A host may have put a long one in its place since this began.
            Err(_) if file.is_gone() => self.checked = usize::MAX,
            _ => self.flaw = Some(format!("the checkpoint {} is not what the log comes to", file.name())),
        }
        Ok(())
    }

    fn finish(self) -> SecondCopy {
        let sound = if self.checked == 0 { SecondCopy::Absent } else { SecondCopy::Sound };
        self.flaw.map_or(sound, SecondCopy::Damaged)
    }
}
