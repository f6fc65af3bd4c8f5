//! Verifies a whole ledger in one pass: the hash chain, that each commit folds, each checkpoint, and the second
//! copy.

use std::sync::Arc;

use batonlog_core::{Commit, Head, TaskId};
use batonlog_projections::State;
use batonlog_replay::Cursor;

use super::absences::Absences;
use super::reader::History;
use crate::checkpoint::{CheckpointFile, CheckpointStack, LogWithCheckpoints, Span};
use crate::log::record::Record;
use crate::log::{Log, SecondCopy};
use crate::{Error, Result};

/// What a check of a whole ledger found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// The last sound commit.
    pub head: Head,
    /// An [`Error::Damaged`], if the log cannot be read past `head`.
    pub damage: Option<Error>,
    /// How a folder's second copy and the checkpoints stand.
    pub second_copy: SecondCopy,
    /// The tasks whose erased texts are still stored, because their purge has failed or its host has ended.
    /// [`Ledger::purge`](crate::Ledger::purge) finishes it.
    pub unpurged: Vec<TaskId>,
}

impl Verification {
    fn damaged(head: Head, damage: Error) -> Self {
        let second_copy = SecondCopy::Unchecked("the log is damaged".into());
        Self { head, damage: Some(damage), second_copy, unpurged: Vec::new() }
    }

    /// Whether no copy was found damaged. A purge that is [owed](Self::unpurged) is no damage.
    pub fn is_ok(&self) -> bool {
        self.damage.is_none() && !matches!(self.second_copy, SecondCopy::Damaged(_))
    }
}

impl History {
    /// Checks the whole ledger. Damage is reported in the result, and not as an error.
    ///
    /// Use [`with_progress`](Self::with_progress) to follow a long check.
    pub fn verify(&self) -> Result<Verification> {
        let mut only_long = false;
        loop {
            let (log, mut source, unsound) = match self.fresh_source() {
                Err(damage @ Error::Damaged { .. }) => {
                    return Ok(Verification::damaged(Head::default(), damage));
                }
                fresh => fresh?,
            };
            if only_long {
                let last_long = source.stack.files().iter().rfind(|file| file.span.long);
                source.stack = source.stack.through(last_long.map_or(0, |file| file.span.through.position));
            }
            let (stack, checked) = (source.stack.clone(), Self::check(source, &unsound));
            // A trim, or a host that replaces short checkpoints with a long one, takes away what the check was reading.
            let was_disturbed = || {
                log.was_trimmed_since()
                    || stack.files().iter().any(|file| file.is_damaged() && file.is_gone())
            };
            if checked.as_ref().is_ok_and(Verification::is_ok) || !was_disturbed() {
                return checked;
            }
            // Only a trim removes a long checkpoint, so a busy ledger cannot keep the check from ending.
            only_long = true;
        }
    }

    fn check(source: LogWithCheckpoints, unsound: &[String]) -> Result<Verification> {
        let mut head = Head::default();
        let check = || {
            let (mut sled, mut checkpoints) =
                (source.log.audit(), CheckpointAudit::new(source.stack.clone(), unsound));
            let log = source.log.clone();
            let (mut cursor, mut absences) = (Cursor::before(source, 0)?, Absences::default());
            cursor.state().track_checkpoints(None);
            loop {
                let commit = match cursor.step() {
                    // The commit was read, so the error comes from folding it.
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
            }
            absences.finish()?;
            let is_purging = !cursor.state().erasures().is_empty();
            let sled = sled.map_or_else(|found| found, |sled| sled.finish(head.position, is_purging));
            let unpurged =
                unpurged(cursor.state(), &*log, matches!(sled, SecondCopy::Sound | SecondCopy::Absent))?;
            let second_copy = match (sled, checkpoints.finish()) {
                (_, checkpoints @ SecondCopy::Damaged(_)) | (SecondCopy::Absent, checkpoints) => checkpoints,
                (sled, _) => sled,
            };
            Ok((second_copy, unpurged))
        };
        match check() {
            Ok((second_copy, unpurged)) => Ok(Verification { head, damage: None, second_copy, unpurged }),
            Err(damage @ Error::Damaged { .. }) => Ok(Verification::damaged(head, damage)),
            Err(error) => Err(error),
        }
    }
}

/// The erasures whose purge is overdue, unless none of their texts is stored, as in a copy that was made meanwhile.
fn unpurged(state: &State, log: &dyn Log, copies_agree: bool) -> Result<Vec<TaskId>> {
    let Some(eraser) = state.erasures().by().filter(|_| log.files().is_some()) else { return Ok(Vec::new()) };
    let overdue: Vec<_> = match log.dead(vec![eraser])?.is_empty() {
        true => state.overdue_purges(log.now()?).map(|(task, _)| task).collect(),
        false => state.erasures().tasks().collect(),
    };
    let mut is_stored = !copies_agree;
    for position in state.commits_naming(&overdue)? {
        let has_text = |record: &Record| record.erased().is_none() && record.is_covered_by(state.erasures());
        is_stored = is_stored || log.read(position - 1, 0)?.records.first().is_some_and(has_text);
    }
    Ok(overdue.into_iter().filter(|_| is_stored).cloned().collect())
}

/// Builds each checkpoint again from the log, and compares it with its file. Rows are evicted to the checkpoints
/// that match, so memory stays small.
struct CheckpointAudit {
    stack: CheckpointStack,
    checked: usize,
    damage: Option<String>,
}

impl CheckpointAudit {
    fn new(stack: CheckpointStack, unsound: &[String]) -> Self {
        let damage = unsound.first().map(|name| format!("the checkpoint {name} is damaged"));
        Self { stack, checked: 0, damage }
    }

    fn compare(&mut self, commit: &Commit, state: &mut State) -> Result<()> {
        let Some(file) = self.stack.files().get(self.checked).filter(|_| self.damage.is_none()) else {
            return Ok(());
        };
        if commit.position < file.span.through.position {
            return Ok(());
        }
        let (data, Span { after, through, long, replay_cost, .. }) = (state.checkpoint_data(), file.span);
        // Take `work` from the file, because a text that has been erased since then counts for less than it did.
        let expected =
            CheckpointFile::build(Span { replay_cost, ..Span::of(&data, after, through, long) }, data);
        match file.is(&expected) {
            Ok(true) => {
                self.checked += 1;
                state.evict_to(Arc::new(self.stack.through(commit.position)), commit.position);
            }
            Err(error) if !file.is_damaged() => return Err(error),
            // A host may have replaced this checkpoint with a long one since the check began.
            Err(_) if file.is_gone() => self.checked = usize::MAX,
            _ => self.damage = Some(format!("the checkpoint {} is not what the log comes to", file.name())),
        }
        Ok(())
    }

    fn finish(self) -> SecondCopy {
        let sound = if self.checked == 0 { SecondCopy::Absent } else { SecondCopy::Sound };
        self.damage.map_or(sound, SecondCopy::Damaged)
    }
}
