//! A commit as it is stored and sent: its bytes, and the hash that chains it to the one before.
//!
//! The hash covers users' text only through a salted digest, so that a later format can put the digest in the
//! place of a pasted secret without breaking the chain.

use std::sync::Arc;

use batonlog_core::stored::{self, FORMAT, Unreadable};
use batonlog_core::{Commit, Digest, Head, Position, Text};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;

use crate::{Error, Result};

pub(crate) type Salt = [u8; 16];

/// Gives each record, in order, to the function that it is called with.
pub(crate) type Feed<'a> = &'a mut dyn FnMut(&mut dyn FnMut(Record) -> Result<()>) -> Result<()>;

const HASH_BYTES: usize = 32;
const HEAD_BYTES: usize = HASH_BYTES + 8;

/// The hash, the position, and then [`Parts`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Record(Arc<[u8]>);

#[derive(Serialize, Deserialize)]
struct Parts<'a> {
    #[serde(with = "serde_bytes")]
    body: &'a [u8],
    texts: Vec<Slot<'a>>,
}

/// An enum, to leave room for an erased text.
#[derive(Serialize, Deserialize)]
enum Slot<'a> {
    Kept { salt: Salt, text: &'a str },
}

impl Parts<'_> {
    fn hash(&self, before: Head) -> Digest {
        let mut hasher = blake3::Hasher::new();
        hasher.update(before.hash.as_bytes()).update(&(before.position + 1).to_le_bytes());
        hasher.update(&(self.body.len() as u64).to_le_bytes()).update(self.body);
        for Slot::Kept { salt, text } in &self.texts {
            hasher.update(blake3::Hasher::new().update(salt).update(text.as_bytes()).finalize().as_bytes());
        }
        hasher.finalize().into()
    }

    fn commit(&self, position: Position) -> Result<Commit> {
        let texts: Vec<Text> = self.texts.iter().map(|Slot::Kept { text, .. }| (*text).into()).collect();
        match stored::unpack(self.body, &texts) {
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

    /// The same, for a commit that is packed already, in any format.
    pub fn seal_packed(
        (body, texts): (Vec<u8>, Vec<Text>),
        before: Head,
        mut salt: impl FnMut() -> Salt,
    ) -> Self {
        let size = 2 * HEAD_BYTES + body.len() + texts.iter().map(|text| text.len() + 24).sum::<usize>();
        let parts = Parts {
            body: &body,
            texts: texts.iter().map(|text| Slot::Kept { salt: salt(), text }).collect(),
        };
        let mut bytes = Vec::with_capacity(size);
        bytes.extend(parts.hash(before).as_bytes());
        bytes.extend((before.position + 1).to_le_bytes());
        stored::encode(&parts, &mut bytes);
        Self(bytes.into())
    }

    /// Takes bytes on trust, if they are long enough to have a head.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (bytes.len() >= HEAD_BYTES).then(|| Self(bytes.into()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn position(&self) -> Position {
        Position::from_le_bytes(std::array::from_fn(|at| self.0[HASH_BYTES + at]))
    }

    /// The head of a log that ends with this record.
    pub fn head(&self) -> Head {
        Head { position: self.position(), hash: Digest::from_bytes(std::array::from_fn(|at| self.0[at])) }
    }

    /// Checks that it is the next link of the chain.
    pub fn follows(&self, before: Head) -> Result<()> {
        self.parts_after(before).map(drop)
    }

    /// Its commit, if it is the next link of the chain.
    pub fn commit_after(&self, before: Head) -> Result<Commit> {
        self.parts_after(before)?.commit(self.position())
    }

    /// Its commit, where the chain has been checked already.
    pub fn commit(&self) -> Result<Commit> {
        self.parts()?.commit(self.position())
    }

    /// The format that its commit was written in, which it keeps for good.
    pub fn format(&self) -> Result<u32> {
        Ok(stored::format_of(self.parts()?.body))
    }

    pub fn salts(&self) -> Result<Vec<Salt>> {
        Ok(self.parts()?.texts.iter().map(|Slot::Kept { salt, .. }| *salt).collect())
    }

    fn parts(&self) -> Result<Parts<'_>> {
        stored::decode(&self.0[HEAD_BYTES..]).map_err(|malformed| Error::damaged(self.position(), malformed))
    }

    fn parts_after(&self, before: Head) -> Result<Parts<'_>> {
        let (head, next) = (self.head(), before.position + 1);
        if head.position != next {
            return Err(Error::damaged(next, format_args!("commit {} is in its place", head.position)));
        }
        let parts = self.parts()?;
        if parts.hash(before) != head.hash {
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

/// Unguessable salts, from one seed of the system's randomness and no further calls.
pub(crate) struct Salts(blake3::OutputReader);

impl Salts {
    pub fn new() -> Self {
        let mut seed = blake3::Hasher::new();
        Self(seed.update(Uuid::new_v4().as_bytes()).update(Uuid::new_v4().as_bytes()).finalize_xof())
    }

    pub fn draw(&mut self) -> Salt {
        let mut salt = Salt::default();
        self.0.fill(&mut salt);
        salt
    }
}
