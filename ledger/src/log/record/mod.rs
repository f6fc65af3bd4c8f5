//! A commit as it is stored and sent: its bytes, and the hash that chains it to the one before.
//!
//! The hash covers users' text only through a salted digest, so an erasure breaks no chain.

mod parts;

use batonlog_core::stored::{self, FORMAT, Unreadable};
use batonlog_core::{Commit, Digest, Erasures, Head, Position, Text};
use bytes::Bytes;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use self::parts::{ERASED_MARK, measure};
use self::parts::{Parts, Slot};
use super::salts::Salt;
use crate::{Error, Result};

/// A source of records: it calls the given function with each record, in order.
pub(crate) type Feed<'a> = &'a mut dyn FnMut(&mut dyn FnMut(Record) -> Result<()>) -> Result<()>;

/// The hash, the position, and then [`Parts`]. Every text that a `Record` has matches its digest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Record(Bytes);

impl Record {
    /// Chains a commit to the head before it.
    pub fn seal(commit: &Commit, before: Head, salt: impl FnMut() -> Salt) -> Self {
        Self::seal_packed(stored::pack(commit), before, salt)
    }

    /// Like [`seal`](Self::seal), for a commit that is packed already, in any format.
    pub fn seal_packed(
        (body, texts): (Vec<u8>, Vec<Text>),
        before: Head,
        mut salt: impl FnMut() -> Salt,
    ) -> Self {
        Self::chained(&body, texts.iter().map(|text| Slot::of(salt(), text.as_bytes())), before)
    }

    /// Like [`seal`](Self::seal), for a commit whose texts are erased.
    pub fn seal_erased(body: &[u8], digests: &[Digest], before: Head) -> Self {
        Self::chained(body, digests.iter().map(|digest| Slot { digest: *digest, kept: None }), before)
    }

    fn chained<'a>(body: &'a [u8], slots: impl Iterator<Item = Slot<'a>>, before: Head) -> Self {
        let parts = Parts { body, slots: slots.collect(), joint: None };
        Self(parts.put(Head { position: before.position + 1, hash: parts.hash(before) }).into())
    }

    /// Reads a stored record of any format. `None` if it is malformed, or has a text that is damaged.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Self::from_shared(Bytes::copy_from_slice(bytes))
    }

    /// Like [`from_bytes`](Self::from_bytes), without a copy.
    pub fn from_shared(bytes: Bytes) -> Option<Self> {
        let (mut parts, is_inline) = Parts::take(&bytes)?;
        if !is_inline {
            if parts.slots.iter().all(Slot::matches_its_digest) {
                return Some(Self(bytes));
            }
            bytes.ends_with(&ERASED_MARK).then(|| parts.erase())?;
        }
        Some(Self(parts.put(head_of(&bytes)).into()))
    }

    /// Whether an erasure covers this commit, even if its texts are gone already.
    pub fn is_covered_by(&self, erasures: &Erasures) -> bool {
        // A record that cannot be read shows its texts to nobody.
        !erasures.is_empty() && self.skeleton(&self.parts()).is_ok_and(|commit| erasures.cover(&commit))
    }

    /// Drops the texts, if an erasure covers this commit.
    pub fn erase_if(&mut self, erasures: &Erasures) {
        if self.is_covered_by(erasures) {
            *self = self.without_texts();
        }
    }

    pub fn without_texts(&self) -> Self {
        let mut parts = self.parts();
        parts.erase();
        Self(parts.put(self.head()).into())
    }

    /// Turns this record into a remnant, which is what a trim keeps of a dropped commit, chained to `hash`. The texts
    /// that it keeps stay as they are, erased or not.
    pub fn reduce(&self, remnant: impl FnOnce(Commit) -> Commit, hash: Digest) -> Result<Self> {
        let parts = self.parts();
        let commit = remnant(self.skeleton(&parts)?);
        let (body, numbers) = stored::pack(&commit);
        let slots = numbers.iter().filter_map(|number| parts.slots.get(number.parse::<usize>().ok()?));
        Ok(Self::chained(&body, slots.copied(), Head { position: commit.position - 1, hash }))
    }

    /// Makes the last remnant go by the hash of the commit that it replaces.
    pub fn joined_to(&self, hash: Digest) -> Self {
        let parts = Parts { joint: Some(self.head().hash), ..self.parts() };
        Self(parts.put(Head { hash, ..self.head() }).into())
    }

    /// The digest of all of a trim's remnants, if this record is the last of them.
    pub fn joint(&self) -> Option<Digest> {
        self.parts().joint
    }

    /// The position of a trim's last remnant, if this record is a remnant.
    pub fn base(&self) -> Option<Position> {
        Some(self.skeleton(&self.parts()).ok()?.remnant()?.1)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The part that never changes, and the texts with their mark.
    pub fn split(&self) -> (&[u8], &[u8]) {
        self.0.split_at(measure(&self.0).expect("a record is well formed").0)
    }

    #[inline]
    pub fn position(&self) -> Position {
        self.head().position
    }

    /// The head of a log that ends with this record.
    #[inline]
    pub fn head(&self) -> Head {
        head_of(&self.0)
    }

    /// Checks that this record is the next link of the hash chain after `before`.
    pub fn follows(&self, before: Head) -> Result<()> {
        self.parts_after(before).map(drop)
    }

    /// Decodes the commit, after checking that it is the next link of the hash chain.
    pub fn commit_after(&self, before: Head) -> Result<Commit> {
        self.commit_of(&self.parts_after(before)?)
    }

    /// Decodes the commit, for a caller that has checked the hash chain already.
    pub fn commit(&self) -> Result<Commit> {
        self.commit_of(&self.parts())
    }

    /// The format that the commit was written in. An upgrade does not change it.
    pub fn format(&self) -> u32 {
        stored::format_of(self.parts().body)
    }

    /// The salt of each text that is not erased.
    pub fn salts(&self) -> Vec<Salt> {
        self.parts().slots.iter().filter_map(|slot| Some(slot.kept?.0)).collect()
    }

    /// The commit's body and the digests of its texts, if the texts are erased.
    pub fn erased(&self) -> Option<(&[u8], Vec<Digest>)> {
        let parts = self.parts();
        parts.is_erased().then(|| (parts.body, parts.slots.iter().map(|slot| slot.digest).collect()))
    }

    fn parts(&self) -> Parts<'_> {
        Parts::take(&self.0).expect("a record is well formed").0
    }

    fn parts_after(&self, mut before: Head) -> Result<Parts<'_>> {
        // A trimmed log begins with a remnant, at any position.
        if before == Head::default() && self.base().is_some() {
            before.position = self.position().saturating_sub(1);
        }
        let (head, next) = (self.head(), before.position + 1);
        if head.position != next {
            return Err(Error::damaged(next, format_args!("commit {} is in its place", head.position)));
        }
        let parts = self.parts();
        let joint = parts.joint.filter(|_| self.base() == Some(head.position));
        if parts.hash(before) != joint.unwrap_or(head.hash) {
            return Err(Error::damaged(next, "the commit does not match its hash"));
        }
        Ok(parts)
    }

    fn commit_of(&self, parts: &Parts<'_>) -> Result<Commit> {
        if parts.is_erased() {
            let mut commit = self.skeleton(parts)?;
            commit.blank();
            return Ok(commit);
        }
        let mut texts = Vec::with_capacity(parts.slots.len());
        for (_, text) in parts.slots.iter().filter_map(|slot| slot.kept) {
            texts.push(str::from_utf8(text).map_err(|error| Error::damaged(self.position(), error))?.into());
        }
        self.unpack(parts, &texts)
    }

    /// The commit, with each text replaced by its index.
    fn skeleton(&self, parts: &Parts<'_>) -> Result<Commit> {
        self.unpack(parts, &Vec::from_iter((0..parts.slots.len()).map(|number| number.to_string().into())))
    }

    fn unpack(&self, parts: &Parts<'_>, texts: &[Text]) -> Result<Commit> {
        let position = self.position();
        match stored::unpack(parts.body, texts) {
            Ok(commit) if commit.position == position => Ok(commit),
            Ok(commit) => Err(Error::damaged(position, format_args!("it holds commit {}", commit.position))),
            Err(newer @ Unreadable::Newer(_)) => {
                Err(Error::Incompatible(format!("a newer batonlog wrote commit {position}: {newer}")))
            }
            Err(malformed) => Err(Error::damaged(position, malformed)),
        }
    }
}

/// The hash and the position that a record's bytes begin with. [`measure`] must have accepted the bytes.
#[inline]
pub(crate) fn head_of(record: &[u8]) -> Head {
    let (hash, rest) = record.split_first_chunk().expect("a record has a head");
    let position = rest.first_chunk().expect("a record has a head");
    Head { position: Position::from_le_bytes(*position), hash: Digest::from_bytes(*hash) }
}

/// Why [`Record::from_bytes`] gives nothing.
pub(crate) const UNSOUND: &str = "its record is malformed, or a text does not match its digest";

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::from_bytes(<&[u8]>::deserialize(from)?).ok_or_else(|| D::Error::custom(UNSOUND))
    }
}

/// Refuses a ledger of a later format than this release's.
pub(crate) fn check_format(format: u32, place: &dyn std::fmt::Display) -> Result<()> {
    match format {
        ..=FORMAT => Ok(()),
        _ => Err(Error::Incompatible(format!(
            "{place} has format {format}, and this batonlog reads up to format {FORMAT}"
        ))),
    }
}
