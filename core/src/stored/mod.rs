//! How commits are encoded for storage. The layout is a table of its own, so that changing a type or its JSON cannot
//! change stored bytes.
//!
//! Users' texts are stored in a list beside the body, so that the hash can cover each by a salted digest.
//! The hash itself, and all I/O, belong to the `batonlog` crate.

#[macro_use]
mod define;
mod layout;
mod packing;
pub mod plain;

use bincode::Options;
use serde::Serialize;

pub use self::packing::Unreadable;
use self::packing::{Packer, Stored, Unpacker};
use crate::{Commit, Text};

/// The format that this release writes. Every earlier format can still be read.
pub const FORMAT: u32 = 3;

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
    let mut to = Packer::new(known(format)?);
    if format > 1 {
        to.put_number(0);
        to.put_number(format.into());
    }
    commit.put(&mut to)?;
    Ok(to.finish())
}

/// The format of a body. Format 1 starts with a position, and the others with a zero and their number.
pub fn format_of(body: &[u8]) -> u32 {
    if let [0, format, ..] = body { u32::from(*format) } else { 1 }
}

/// Rebuilds a commit from its body and its users' texts.
pub fn unpack(body: &[u8], texts: &[Text]) -> Result<Commit, Unreadable> {
    let format = known(format_of(body))?;
    Unpacker::whole(format, if format > 1 { &body[2..] } else { body }, texts)
}

fn known(format: u32) -> Result<u32, Unreadable> {
    if (1..=FORMAT).contains(&format) {
        Ok(format)
    } else {
        Err(Unreadable::Newer(format!("format {format}")))
    }
}
