//! What crosses the socket: a greeting with the host's version, then frames of MessagePack with named fields.
//!
//! A frame is its length, the number of its call, whether more of that message follows, and the bytes.

use std::io::{self, ErrorKind, Read, Write};

use serde::{Deserialize, Serialize};

use super::decoder::Decoder;

/// The first bytes that each side sends. Hosts talk only if theirs are equal, so messages may change in any release.
///
/// The padding lets releases up to 0.1.1, which read eight bytes after the name, refuse this one at once.
const GREETING: &str = concat!("batonlog", env!("CARGO_PKG_VERSION"), "\0\0\0");

/// The largest request. A request is one frame.
pub(crate) const REQUEST_BYTES_MAX: usize = 32 << 20;
/// The largest frame of a response, which has as many frames as it needs.
pub(crate) const PART_BYTES_MAX: usize = 64 << 10;

const LENGTH_BYTES: usize = 4;
const HEADER_BYTES: usize = LENGTH_BYTES + 5;

pub(crate) fn greet(to: &mut impl Write) -> io::Result<()> {
    to.write_all(GREETING.as_bytes())
}

/// Reads the other side's greeting up to its first difference from this one's. Returns whether they are equal.
pub(crate) fn has_same_version(from: &mut impl Read) -> io::Result<bool> {
    for expected in GREETING.bytes() {
        if read_array(from)? != [expected] {
            return Ok(false);
        }
    }
    Ok(true)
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

    /// Whether these bytes start with a whole frame, which can then be read without waiting.
    pub fn is_in(buffer: &[u8]) -> bool {
        buffer
            .split_first_chunk()
            .is_some_and(|(length, rest)| rest.len() >= u32::from_le_bytes(*length) as usize)
    }
}

/// A whole message in one frame. None if it is over the limit for a request.
pub(crate) fn frame(call: u32, message: &impl Serialize) -> Option<Vec<u8>> {
    let mut frame = empty_frame();
    rmp_serde::encode::write_named(&mut frame, message).ok()?;
    (frame.len() - HEADER_BYTES <= REQUEST_BYTES_MAX).then(|| {
        write_header(&mut frame, call, false);
        frame
    })
}

/// Sends each frame of a message as soon as it is full.
pub(crate) fn stream(
    call: u32,
    message: &impl Serialize,
    send: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut parts = Parts { call, frame: empty_frame(), send };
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
        write_header(&mut self.frame, self.call, more);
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

pub(crate) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> io::Result<T> {
    T::deserialize(&mut Decoder::new(bytes)).map_err(invalid)
}

pub(crate) fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why.to_string())
}

fn empty_frame() -> Vec<u8> {
    let mut frame = Vec::with_capacity(512);
    frame.resize(HEADER_BYTES, 0);
    frame
}

fn write_header(frame: &mut [u8], call: u32, more: bool) {
    let length = (frame.len() - LENGTH_BYTES) as u32;
    frame[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
    frame[LENGTH_BYTES..HEADER_BYTES - 1].copy_from_slice(&call.to_le_bytes());
    frame[HEADER_BYTES - 1] = more.into();
}

fn read_array<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes).map(|()| bytes)
}
