//! How commits are encoded for storage. Each format has a table of its own, so that changing a type or its JSON cannot
//! change stored bytes.
//!
//! Users' texts are stored in a list beside the body, so that the hash can cover each by a salted digest.
//! The hash itself, and all I/O, belong to the `batonlog` crate.

#[macro_use]
mod define;
mod packing;
pub mod plain;
mod v1;
mod v2;

use bincode::Options;
use serde::Serialize;

pub use self::packing::Unreadable;
use self::packing::{Packer, Stored, Unpacker};
use self::v1::V1;
use self::v2::V2;
use crate::{Commit, Text};

/// The format that this release writes. Every earlier format can still be read.
pub const FORMAT: u32 = 2;

/// Encodes any value as bincode: little-endian, with variable-length integers.
pub fn encode<T: Serialize + ?Sized>(value: &T, to: &mut Vec<u8>) {
    bincode::options()
        .serialize_into(to, value)
        .expect("stored types have a bincode form, and a Vec takes it");
}

/// Like [`encode`], but returns new bytes.
pub fn encoded<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    bincode::options().serialize(value).expect("stored types have a bincode form")
}

/// Decodes a value that fills `bytes`. No length inside can claim more than is there.
pub fn decode<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Unreadable> {
    Ok(bincode::options().deserialize(bytes)?)
}

/// Splits a commit into its body and its users' text.
pub fn pack(commit: &Commit) -> (Vec<u8>, Vec<Text>) {
    pack_as(FORMAT, commit).expect("the newest format has a form for everything")
}

/// Like [`pack`], but in a given format: a commit keeps the format that it was written in, since its hash covers those
/// bytes.
pub fn pack_as(format: u32, commit: &Commit) -> Result<(Vec<u8>, Vec<Text>), Unreadable> {
    let mut to = Packer::default();
    match format {
        1 => Stored::<V1>::put(commit, &mut to),
        2 => {
            to.put_number(0);
            to.put_number(format.into());
            Stored::<V2>::put(commit, &mut to)
        }
        _ => Err(Unreadable::Newer(format!("format {format}"))),
    }?;
    Ok(to.finish())
}

/// The format of a body. Format 1 starts with a position, and the others with a zero and their number.
pub fn format_of(body: &[u8]) -> u32 {
    if let [0, format, ..] = body { u32::from(*format) } else { 1 }
}

/// Rebuilds a commit from its body and its users' texts.
pub fn unpack(body: &[u8], texts: &[Text]) -> Result<Commit, Unreadable> {
    match format_of(body) {
        1 => Unpacker::whole::<V1, _>(body, texts),
        2 => Unpacker::whole::<V2, _>(&body[2..], texts),
        format => Err(Unreadable::Newer(format!("format {format}"))),
    }
}
