//! Checks everything: each link of the chain, that each commit folds, and sled against the journal.

use batonlog_core::{Head, Position};
use batonlog_projections::State;

use super::History;
use crate::folder::index::Spare;
use crate::folder::layout::Layout;
use crate::folder::stamp::{Sled, Stamp, outline};
use crate::{Error, Result};

/// What a check of a whole ledger found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// The last sound commit.
    pub head: Head,
    /// An [`Error::Damaged`], if the log cannot be read past that.
    pub damage: Option<Error>,
    /// How the copy in sled stands.
    pub second_copy: SecondCopy,
}

/// How a folder's second copy, in sled, stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecondCopy {
    /// Its log and its checkpoint agree with the journal.
    Sound,
    /// There is none. The next host to keep a folder builds it.
    Absent,
    /// It could not be checked, for this reason.
    Unchecked(String),
    /// It is wrong in this way. [`Ledger::mend`](crate::Ledger::mend) rebuilds it.
    Damaged(String),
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

    /// The same, showing `watch` each sound commit's [`Entries`](super::Entries), for its head and its progress.
    pub fn verify_with(&self, mut watch: impl FnMut(&super::Entries)) -> Result<Verification> {
        let (mut entries, mut state, mut head) = (self.read(), State::for_queries(), Head::default());
        let mut check = || {
            while let Some(entry) = entries.next().transpose()? {
                state.apply(&entry.commit).map_err(|error| Error::damaged(entry.commit.position, error))?;
                head = entries.head();
                watch(&entries);
            }
            Ok(())
        };
        let (damage, second_copy) = match check() {
            Ok(()) => (None, self.0.audit(self)),
            Err(damage @ Error::Damaged { .. }) => {
                (Some(damage), SecondCopy::Unchecked("the log is damaged".into()))
            }
            Err(error) => return Err(error),
        };
        Ok(Verification { head, damage, second_copy })
    }
}

pub(super) fn audit_sled(layout: &Layout, history: &History) -> SecondCopy {
    if !layout.sled().exists() {
        return SecondCopy::Absent;
    }
    let look =
        || (Stamp::read(layout).map(|stamp| (stamp.sled, stamp.head)), outline(&layout.sled(), false).ok());
    let before = look();
    let copied = Spare::copy(layout);
    let filed = match &before.0 {
        Some((Sled::Writing { .. }, _)) => {
            return SecondCopy::Unchecked("a host is writing to it, or died doing so".into());
        }
        _ if before != look() => return SecondCopy::Unchecked("a host is writing to it".into()),
        Some((Sled::Closed { .. }, head)) => head.position,
        _ => 0,
    };
    match copied.map(|folder| compare(Spare::over(folder)?, history, filed)) {
        Err(error) => SecondCopy::Unchecked(error.0),
        Ok(compared) => compared.unwrap_or_else(|error| SecondCopy::Damaged(error.to_string())),
    }
}

fn compare(mut spare: Spare, history: &History, filed: Position) -> Result<SecondCopy> {
    let (mark, usable) = spare.shelves.mark()?;
    let (last, wrong) = (mark.head.position, |how: String| Ok(SecondCopy::Damaged(how)));
    if last < filed {
        return wrong(format!("sled ends at commit {last}, and had {filed}"));
    }
    let (mut entries, mut state) = (history.read(), State::default());
    for position in 1..=last {
        match entries.next_record()? {
            Some((record, commit)) if spare.record(position)? == record => state.apply(&commit)?,
            _ => return wrong(format!("sled and the journal differ at commit {position}")),
        }
    }
    // A checkpoint of another version is rebuilt before it is used.
    if usable && State::restore(spare.shelves.clone())?.rows()? != state.rows()? {
        return wrong(format!("sled's checkpoint is not the state at commit {last}"));
    }
    Ok(SecondCopy::Sound)
}
