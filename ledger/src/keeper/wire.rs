//! What crosses the socket: a greeting that every release can read, then frames of MessagePack with named fields.
//!
//! A frame is its length, the number of its call, whether more of that message follows, and the bytes.

use std::io::{self, ErrorKind, Read, Write};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The versions that this release speaks. Two hosts talk if they have one in common.
///
/// A new op, query or optional field needs no new version. Renaming or removing one does, as does a new meaning.
pub(crate) const VERSIONS: RangeInclusive<u32> = 2..=2;
/// The first release speaks only this, and its greeting ends there.
const POSITIONAL: u32 = 1;
const MAGIC: &[u8; 8] = b"batonlog";

/// A request is one frame.
pub(crate) const REQUEST_BYTES_MAX: usize = 32 << 20;
/// An answer is as many as it takes.
pub(crate) const PART_BYTES_MAX: usize = 64 << 10;
/// Far more than any message needs, and far less than a stack holds.
pub(crate) const DEPTH_MAX: usize = 64;

const LENGTH_BYTES: usize = 4;
const HEADER_BYTES: usize = LENGTH_BYTES + 5;

pub(crate) fn greet(to: &mut impl Write) -> io::Result<()> {
    to.write_all(&[&MAGIC[..], &VERSIONS.end().to_le_bytes(), &VERSIONS.start().to_le_bytes()].concat())
}

/// The other side's versions.
pub(crate) fn hear_greeting(from: &mut impl Read) -> io::Result<RangeInclusive<u32>> {
    if read_array(from)? != *MAGIC {
        return Err(invalid("not a batonlog host"));
    }
    let newest = u32::from_le_bytes(read_array(from)?);
    let oldest = if newest == POSITIONAL { newest } else { u32::from_le_bytes(read_array(from)?) };
    Ok(oldest..=newest)
}

/// The newest version that both sides speak.
pub(crate) fn agree(theirs: &RangeInclusive<u32>) -> Option<u32> {
    VERSIONS.rev().find(|version| theirs.contains(version))
}

pub(crate) struct Frame {
    pub call: u32,
    pub more: bool,
    pub bytes: Vec<u8>,
}

impl Frame {
    /// Memory is taken as the bytes arrive, never on the word of the length.
    pub fn read(from: &mut impl Read, bytes_max: usize) -> io::Result<Self> {
        let length = u32::from_le_bytes(read_array(from)?) as usize;
        let length = length.checked_sub(HEADER_BYTES - LENGTH_BYTES).filter(|length| *length <= bytes_max);
        let length = length.ok_or_else(|| invalid("the frame's length is out of bounds"))?;
        let (call, [more]) = (u32::from_le_bytes(read_array(from)?), read_array(from)?);
        let mut bytes = Vec::with_capacity(length.min(PART_BYTES_MAX));
        if from.take(length as u64).read_to_end(&mut bytes)? < length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(Self { call, more: more != 0, bytes })
    }

    /// Whether these bytes start with a whole one, which can then be read without waiting.
    pub fn is_in(buffer: &[u8]) -> bool {
        buffer
            .split_first_chunk()
            .is_some_and(|(length, rest)| rest.len() >= u32::from_le_bytes(*length) as usize)
    }
}

/// A whole message in one frame. None if it is over the limit for a request.
pub(crate) fn frame(call: u32, message: &impl Serialize) -> Option<Vec<u8>> {
    let mut frame = blank();
    rmp_serde::encode::write_named(&mut frame, message).ok()?;
    (frame.len() - HEADER_BYTES <= REQUEST_BYTES_MAX).then(|| {
        label(&mut frame, call, false);
        frame
    })
}

/// Hands on each frame of a message as soon as it is full.
pub(crate) fn stream(
    call: u32,
    message: &impl Serialize,
    send: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut parts = Parts { call, frame: blank(), send };
    rmp_serde::encode::write_named(&mut parts, message).map_err(io::Error::other)?;
    parts.send(false)
}

struct Parts<F> {
    call: u32,
    frame: Vec<u8>,
    send: F,
}

impl<F: FnMut(&[u8]) -> io::Result<()>> Parts<F> {
    fn send(&mut self, more: bool) -> io::Result<()> {
        label(&mut self.frame, self.call, more);
        (self.send)(&self.frame).map(|()| self.frame.truncate(HEADER_BYTES))
    }
}

impl<F: FnMut(&[u8]) -> io::Result<()>> Write for Parts<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const FULL: usize = HEADER_BYTES + PART_BYTES_MAX;
        if self.frame.len() == FULL {
            self.send(true)?;
        }
        let taken = bytes.len().min(FULL - self.frame.len());
        self.frame.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The error names what was not understood.
pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, String> {
    let mut from = rmp_serde::Deserializer::from_read_ref(bytes);
    from.set_max_depth(DEPTH_MAX);
    T::deserialize(&mut from).map_err(|error| {
        let mut why = error.to_string();
        // What follows is every name that this release does know.
        why.truncate(why.find(", expected one of").unwrap_or(why.len()));
        why
    })
}

pub(crate) fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why.to_string())
}

fn blank() -> Vec<u8> {
    let mut frame = Vec::with_capacity(512);
    frame.resize(HEADER_BYTES, 0);
    frame
}

fn label(frame: &mut [u8], call: u32, more: bool) {
    let length = (frame.len() - LENGTH_BYTES) as u32;
    frame[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
    frame[LENGTH_BYTES..HEADER_BYTES - 1].copy_from_slice(&call.to_le_bytes());
    frame[HEADER_BYTES - 1] = more.into();
}

fn read_array<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes).map(|()| bytes)
}
