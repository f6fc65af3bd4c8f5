//! What crosses the socket: a greeting that every version can read, then frames of a length and a value.

use std::io::{self, ErrorKind, Read, Write};

use batonlog_core::stored;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Changes whenever a request or a response does, down to the commands and answers in them.
pub(crate) const VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"batonlog";

pub(crate) const REQUEST_BYTES_MAX: usize = 32 << 20;
pub(crate) const RESPONSE_BYTES_MAX: usize = 1 << 30;

pub(crate) fn greet(to: &mut impl Write) -> io::Result<()> {
    to.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())
}

/// The other side's version.
pub(crate) fn hear_greeting(from: &mut impl Read) -> io::Result<u32> {
    let (mut magic, mut version) = ([0; 8], [0; 4]);
    from.read_exact(&mut magic)?;
    if magic != *MAGIC {
        return Err(invalid("not a batonlog host"));
    }
    from.read_exact(&mut version).map(|()| u32::from_le_bytes(version))
}

/// None if the value is over the limit.
pub(crate) fn frame(value: &impl Serialize, bytes_max: usize) -> Option<Vec<u8>> {
    let mut frame = Vec::with_capacity(512);
    frame.resize(4, 0);
    stored::encode(value, &mut frame);
    let length = Some(frame.len() - 4).filter(|length| *length <= bytes_max)?;
    frame[..4].copy_from_slice(&(length as u32).to_le_bytes());
    Some(frame)
}

/// Memory is taken as the bytes arrive, never on the word of the length.
pub(crate) fn receive<T: DeserializeOwned>(from: &mut impl Read, bytes_max: usize) -> io::Result<T> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > bytes_max {
        return Err(invalid("the frame is over the limit"));
    }
    let mut bytes = Vec::with_capacity(length.min(64 << 10));
    if from.take(length as u64).read_to_end(&mut bytes)? < length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    stored::decode(&bytes).map_err(invalid)
}

fn invalid(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why.to_string())
}
