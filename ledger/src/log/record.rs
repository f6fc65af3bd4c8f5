//! A commit as it is stored and sent: its bytes, and the hash that chains it to the one before.
//!
//! The hash covers users' text only through a salted digest, so that an erasure can put the digest in the
//! place of the text without breaking the chain.

use batonlog_core::stored::plain::{Unread, put_bytes, put_number};
use batonlog_core::stored::{self, FORMAT, Unreadable};
use batonlog_core::{Commit, Digest, Erasures, Head, Position, Text};
use bytes::Bytes;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::salts::Salt;
use crate::{Error, Result};

/// A source of records: it calls the given function with each record, in order.
pub(crate) type Feed<'a> = &'a mut dyn FnMut(&mut dyn FnMut(Record) -> Result<()>) -> Result<()>;

const HASH_BYTES: usize = 32;
const HEAD_BYTES: usize = HASH_BYTES + 8;

/// The hash, the position, and then [`Parts`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Record(Bytes);

/// The body of a commit and its texts, in bincode's layout.
struct Parts<'a> {
    body: &'a [u8],
    texts: Vec<Slot<'a>>,
}

#[derive(Clone, Copy)]
enum Slot<'a> {
    Kept {
        salt: Salt,
        text: &'a [u8],
    },
    Erased {
        digest: Digest,
    },
    /// Follows the texts of a trim's last remnant. That record's head holds the hash that the next commit is chained
    /// to, so the remnant's own hash is stored here.
    Joint {
        hash: Digest,
    },
}

impl<'a> Slot<'a> {
    fn put(&self, to: &mut Vec<u8>) {
        let (tag, bytes): (u8, &[u8]) = match self {
            Self::Kept { salt, .. } => (0, salt),
            Self::Erased { digest } => (1, digest.as_bytes()),
            Self::Joint { hash } => (2, hash.as_bytes()),
        };
        to.push(tag);
        to.extend_from_slice(bytes);
        if let Self::Kept { text, .. } = self {
            put_bytes(to, text);
        }
    }

    fn take(from: &mut Unread<'a>) -> Option<Self> {
        match from.number()? {
            0 => Some(Self::Kept { salt: from.array()?, text: from.bytes()? }),
            1 => from.array().map(|digest| Self::Erased { digest: Digest::from_bytes(digest) }),
            2 => from.array().map(|hash| Self::Joint { hash: Digest::from_bytes(hash) }),
            _ => None,
        }
    }

    fn digest(&self) -> Option<Digest> {
        match self {
            Self::Kept { salt, text } => {
                Some(blake3::Hasher::new().update(salt).update(text).finalize().into())
            }
            Self::Erased { digest } => Some(*digest),
            Self::Joint { .. } => None,
        }
    }
}

impl<'a> Parts<'a> {
    fn take(mut from: Unread<'a>) -> Option<Self> {
        let (body, mut texts) = (from.bytes()?, Vec::new());
        for _ in 0..from.number()? {
            texts.push(Slot::take(&mut from)?);
        }
        from.0.is_empty().then_some(Self { body, texts })
    }

    fn hash(&self, before: Head) -> Digest {
        let mut hasher = blake3::Hasher::new();
        hasher.update(before.hash.as_bytes()).update(&(before.position + 1).to_le_bytes());
        hasher.update(&(self.body.len() as u64).to_le_bytes()).update(self.body);
        for digest in self.texts.iter().filter_map(Slot::digest) {
            hasher.update(digest.as_bytes());
        }
        hasher.finalize().into()
    }

    fn joint(&self) -> Option<Digest> {
        if let Some(Slot::Joint { hash }) = self.texts.last() { Some(*hash) } else { None }
    }

    fn chained_to(&self, before: Head) -> Record {
        self.under(Head { position: before.position + 1, hash: self.hash(before) })
    }

    fn under(&self, head: Head) -> Record {
        let size = |slot: &Slot<'_>| 40 + if let Slot::Kept { text, .. } = slot { text.len() } else { 0 };
        let mut bytes =
            Vec::with_capacity(2 * HEAD_BYTES + self.body.len() + self.texts.iter().map(size).sum::<usize>());
        bytes.extend(head.hash.as_bytes());
        bytes.extend(head.position.to_le_bytes());
        put_bytes(&mut bytes, self.body);
        put_number(&mut bytes, self.texts.len() as u64);
        self.texts.iter().for_each(|slot| slot.put(&mut bytes));
        Record(bytes.into())
    }

    fn commit(&self, position: Position) -> Result<Commit> {
        if self.texts.iter().any(|slot| matches!(slot, Slot::Erased { .. })) {
            let mut commit = self.skeleton(position)?;
            commit.blank();
            return Ok(commit);
        }
        let mut texts = Vec::with_capacity(self.texts.len());
        for slot in &self.texts {
            if let Slot::Kept { text, .. } = slot {
                texts.push(str::from_utf8(text).map_err(|error| Error::damaged(position, error))?.into());
            }
        }
        self.unpack(position, &texts)
    }

    /// The commit, with each text replaced by its index in `texts`.
    fn skeleton(&self, position: Position) -> Result<Commit> {
        let numbers: Vec<_> = (0..self.texts.len()).map(|number| number.to_string().into()).collect();
        self.unpack(position, &numbers)
    }

    fn unpack(&self, position: Position, texts: &[Text]) -> Result<Commit> {
        match stored::unpack(self.body, texts) {
            Ok(commit) if commit.position == position => Ok(commit),
            Ok(commit) => Err(Error::damaged(position, format_args!("it holds commit {}", commit.position))),
            Err(newer @ Unreadable::Newer(_)) => {
                Err(Error::Incompatible(format!("a newer batonlog wrote commit {position}: {newer}")))
            }
            Err(malformed) => Err(Error::damaged(position, malformed)),
        }
    }
}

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
        let texts = texts.iter().map(|text| Slot::Kept { salt: salt(), text: text.as_bytes() }).collect();
        Parts { body: &body, texts }.chained_to(before)
    }

    /// Like [`seal`](Self::seal), for a commit whose texts are erased.
    pub fn seal_erased(body: &[u8], digests: &[Digest], before: Head) -> Self {
        Parts { body, texts: digests.iter().map(|digest| Slot::Erased { digest: *digest }).collect() }
            .chained_to(before)
    }

    /// Replaces the texts with their digests, if an erasure covers this commit. The record's hash does not change.
    pub fn erase_if(&mut self, erasures: &Erasures) {
        let erase =
            |slot: &mut Slot<'_>| *slot = slot.digest().map_or(*slot, |digest| Slot::Erased { digest });
        // A record that cannot be read shows its texts to nobody, so it can stay.
        let Ok(mut parts) = self.parts() else { return };
        if parts.skeleton(self.position()).is_ok_and(|commit| erasures.cover(&commit)) {
            parts.texts.iter_mut().for_each(erase);
            *self = parts.under(self.head());
        }
    }

    /// Turns this record into a remnant, which is what a trim keeps of a dropped commit, chained to `hash`. The texts
    /// that it keeps stay as they are, erased or not.
    pub fn reduce(&self, remnant: impl FnOnce(Commit) -> Commit, hash: Digest) -> Result<Self> {
        let parts = self.parts()?;
        let commit = remnant(parts.skeleton(self.position())?);
        let (body, numbers) = stored::pack(&commit);
        let texts = numbers.iter().filter_map(|number| parts.texts.get(number.parse::<usize>().ok()?));
        Ok(Parts { body: &body, texts: texts.copied().collect() }
            .chained_to(Head { position: commit.position - 1, hash }))
    }

    /// Makes the last remnant go by the hash of the commit that it replaces.
    pub fn joined_to(&self, hash: Digest) -> Result<Self> {
        let mut parts = self.parts()?;
        parts.texts.push(Slot::Joint { hash: self.head().hash });
        Ok(parts.under(Head { hash, ..self.head() }))
    }

    /// The digest of all of a trim's remnants, if this record is the last of them.
    pub fn joint(&self) -> Option<Digest> {
        self.parts().ok()?.joint()
    }

    /// The position of a trim's last remnant, if this record is a remnant.
    pub fn base(&self) -> Option<Position> {
        Some(self.parts().ok()?.skeleton(self.position()).ok()?.remnant()?.1)
    }

    /// Wraps bytes as a record, checking only that they are long enough to have a head.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (bytes.len() >= HEAD_BYTES).then(|| Self(Bytes::copy_from_slice(bytes)))
    }

    /// Like [`from_bytes`](Self::from_bytes), for an encoded list of records. The records share the list's buffer.
    pub fn from_list(list: Vec<u8>) -> Option<Vec<Self>> {
        let list = Bytes::from(list);
        let record = |bytes: &[u8]| (bytes.len() >= HEAD_BYTES).then(|| Self(list.slice_ref(bytes)));
        stored::decode::<Vec<&[u8]>>(&list).ok()?.into_iter().map(record).collect()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub fn position(&self) -> Position {
        self.head().position
    }

    /// The head of a log that ends with this record.
    #[inline]
    pub fn head(&self) -> Head {
        let (hash, rest) = self.0.split_first_chunk().expect("a record has a head");
        let position = rest.first_chunk().expect("a record has a head");
        Head { position: Position::from_le_bytes(*position), hash: Digest::from_bytes(*hash) }
    }

    /// Checks that this record is the next link of the hash chain after `before`.
    pub fn follows(&self, before: Head) -> Result<()> {
        self.parts_after(before).map(drop)
    }

    /// Decodes the commit, after checking that it is the next link of the hash chain.
    pub fn commit_after(&self, before: Head) -> Result<Commit> {
        self.parts_after(before)?.commit(self.position())
    }

    /// Decodes the commit, for a caller that has checked the hash chain already.
    pub fn commit(&self) -> Result<Commit> {
        self.parts()?.commit(self.position())
    }

    /// The format that the commit was written in. An upgrade does not change it.
    pub fn format(&self) -> Result<u32> {
        Ok(stored::format_of(self.parts()?.body))
    }

    /// The salt of each text that is not erased.
    pub fn salts(&self) -> Result<Vec<Salt>> {
        let salt = |slot: &Slot<'_>| if let Slot::Kept { salt, .. } = slot { Some(*salt) } else { None };
        Ok(self.parts()?.texts.iter().filter_map(salt).collect())
    }

    /// The commit's body and the digests of its texts, if the texts are erased.
    pub fn erased(&self) -> Result<Option<(&[u8], Vec<Digest>)>> {
        let Parts { body, texts } = self.parts()?;
        let erased = matches!(texts.first(), Some(Slot::Erased { .. }));
        Ok(erased.then(|| (body, texts.iter().filter_map(Slot::digest).collect())))
    }

    fn parts(&self) -> Result<Parts<'_>> {
        let malformed = || Error::damaged(self.position(), "its record is malformed");
        Parts::take(Unread(&self.0[HEAD_BYTES..])).ok_or_else(malformed)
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
        let parts = self.parts()?;
        let joint = parts.joint().filter(|_| self.base() == Some(head.position));
        if parts.hash(before) != joint.unwrap_or(head.hash) {
            return Err(Error::damaged(next, "the commit does not match its hash"));
        }
        Ok(parts)
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::from_bytes(<&[u8]>::deserialize(from)?).ok_or_else(|| D::Error::custom("a record is too short"))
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
