//! The bytes of a record after its head: the body, a slot for each text, and then the texts themselves.
//!
//! The body and the slots never change. An erasure first sets the mark that follows the texts, and then zeroes them. So
//! a text that does not match its digest is erased if the mark is set, however far the zeroing came, and damaged if not.

use batonlog_core::stored::plain::{Unread, put_bytes, put_number};
use batonlog_core::{Digest, Head};

use crate::log::salts::Salt;

/// A record's hash and position.
pub(super) const HEAD_BYTES: usize = 32 + 8;
/// The mark after texts that are erased. It is zeros after texts that are kept.
pub(crate) const ERASED_MARK: [u8; 4] = *b"gone";

mod tag {
    /// Formats 1 and 2 have a salt and its text in the slot itself.
    pub const INLINE: u8 = 0;
    pub const ERASED: u8 = 1;
    pub const JOINT: u8 = 2;
    /// A digest, and the length of a text that follows the slots.
    pub const BESIDE: u8 = 3;
}

pub(super) struct Parts<'a> {
    pub body: &'a [u8],
    pub slots: Vec<Slot<'a>>,
    /// The own hash of a trim's last remnant, whose head holds the hash that the next commit is chained to.
    pub joint: Option<Digest>,
}

#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    pub digest: Digest,
    /// The salt and the text, unless they are erased.
    pub kept: Option<(Salt, &'a [u8])>,
}

impl<'a> Slot<'a> {
    pub fn of(salt: Salt, text: &'a [u8]) -> Self {
        Self {
            digest: blake3::Hasher::new().update(&salt).update(text).finalize().into(),
            kept: Some((salt, text)),
        }
    }

    pub fn matches_its_digest(&self) -> bool {
        self.kept.is_none_or(|(salt, text)| Self::of(salt, text).digest == self.digest)
    }
}

/// The lengths of the part of a record that never changes, and of the texts and the mark that follow it.
pub(crate) fn measure(record: &[u8]) -> Option<(usize, usize)> {
    let (mut from, mut texts) = (Unread(record.get(HEAD_BYTES..)?), 0_usize);
    from.bytes()?;
    for _ in 0..from.number()? {
        match from.array()? {
            [tag::INLINE] => _ = (from.array::<16>()?, from.bytes()?),
            [tag::BESIDE] => {
                from.array::<32>()?;
                texts =
                    texts.checked_add(size_of::<Salt>() + u32::try_from(from.number()?).ok()? as usize)?;
            }
            _ => _ = from.array::<32>()?,
        }
    }
    Some((record.len() - from.0.len(), if texts == 0 { 0 } else { texts + ERASED_MARK.len() }))
}

impl<'a> Parts<'a> {
    /// Splits a record, without checking its texts. Also says whether it has the form of formats 1 and 2.
    pub fn take(record: &'a [u8]) -> Option<(Self, bool)> {
        let (fixed, _) = measure(record).filter(|(fixed, texts)| fixed + texts == record.len())?;
        let (mut from, mut texts) = (Unread(&record[HEAD_BYTES..fixed]), Unread(&record[fixed..]));
        let (mut parts, mut is_inline) =
            (Self { body: from.bytes()?, slots: Vec::new(), joint: None }, false);
        for _ in 0..from.number()? {
            match from.array()? {
                [tag::INLINE] => {
                    is_inline = true;
                    parts.slots.push(Slot::of(from.array()?, from.bytes()?));
                }
                [tag::ERASED] => {
                    parts.slots.push(Slot { digest: Digest::from_bytes(from.array()?), kept: None })
                }
                [tag::JOINT] => parts.joint = Some(Digest::from_bytes(from.array()?)),
                [tag::BESIDE] => {
                    let (digest, length) = (Digest::from_bytes(from.array()?), from.number()? as usize);
                    parts
                        .slots
                        .push(Slot { digest, kept: Some((texts.array()?, texts.0.split_off(..length)?)) });
                }
                _ => return None,
            }
        }
        Some((parts, is_inline))
    }

    /// The bytes of a record with this head.
    pub fn put(&self, head: Head) -> Vec<u8> {
        let kept = self.slots.iter().filter_map(|slot| slot.kept);
        let room = 64 * self.slots.len() + kept.clone().map(|(_, text)| text.len()).sum::<usize>();
        let mut to = Vec::with_capacity(2 * HEAD_BYTES + self.body.len() + room);
        to.extend(head.hash.as_bytes());
        to.extend(head.position.to_le_bytes());
        put_bytes(&mut to, self.body);
        put_number(&mut to, (self.slots.len() + usize::from(self.joint.is_some())) as u64);
        for Slot { digest, kept } in &self.slots {
            to.push(if kept.is_some() { tag::BESIDE } else { tag::ERASED });
            to.extend(digest.as_bytes());
            kept.iter().for_each(|(_, text)| put_number(&mut to, text.len() as u64));
        }
        if let Some(hash) = self.joint {
            to.push(tag::JOINT);
            to.extend(hash.as_bytes());
        }
        let fixed = to.len();
        for (salt, text) in kept {
            to.extend(salt);
            to.extend_from_slice(text);
        }
        if to.len() > fixed {
            to.extend(ERASED_MARK.map(|_| 0));
        }
        to
    }

    pub fn hash(&self, before: Head) -> Digest {
        let mut hasher = blake3::Hasher::new();
        hasher.update(before.hash.as_bytes()).update(&(before.position + 1).to_le_bytes());
        hasher.update(&(self.body.len() as u64).to_le_bytes()).update(self.body);
        self.slots.iter().for_each(|slot| _ = hasher.update(slot.digest.as_bytes()));
        hasher.finalize().into()
    }

    /// A commit's texts are erased together.
    pub fn is_erased(&self) -> bool {
        self.slots.iter().any(|slot| slot.kept.is_none())
    }

    pub fn erase(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.kept = None);
    }
}
