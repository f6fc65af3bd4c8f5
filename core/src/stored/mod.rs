//! The stored form of a commit, kept apart from its JSON form because bincode is positional.
//!
//! Users' text leaves the body for a table beside it, so that the hash can cover it by a salted digest.
//! The hash itself, and all I/O, belong to the `batonlog` crate.

#[macro_use]
mod define;
mod v1;

use bincode::Options;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Commit, Text};

/// Bytes that are not what they should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

/// Encodes any value with the options of format 1: little-endian, with variable-length integers.
pub fn encode<T: Serialize + ?Sized>(value: &T, to: &mut Vec<u8>) {
    bincode::options()
        .serialize_into(to, value)
        .expect("stored types have a bincode form, and a Vec takes it");
}

/// Decodes a value that fills `bytes`. No length inside can claim more than is there.
pub fn decode<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Malformed> {
    bincode::options().deserialize(bytes).map_err(|error| Malformed(error.to_string()))
}

/// Splits a commit into its body and its users' text.
pub fn pack(commit: &Commit) -> (Vec<u8>, Vec<Text>) {
    let (mut body, mut texts) = (Vec::with_capacity(256), Vec::new());
    encode(&commit.pack(&mut texts), &mut body);
    (body, texts)
}

/// Puts a commit together again.
pub fn unpack(body: &[u8], texts: &[Text]) -> Result<Commit, Malformed> {
    Commit::unpack(decode(body)?, texts)
}

/// A type with a stored form.
trait Stored: Sized {
    type Form: Serialize + DeserializeOwned;
    fn pack(&self, texts: &mut Vec<Text>) -> Self::Form;
    fn unpack(form: Self::Form, texts: &[Text]) -> Result<Self, Malformed>;
}

impl Stored for Text {
    /// An index into the commit's texts.
    type Form = u32;

    fn pack(&self, texts: &mut Vec<Text>) -> u32 {
        // A result is also delivered, and is kept once.
        if texts.last() != Some(self) {
            texts.push(self.clone());
        }
        texts.len() as u32 - 1
    }

    fn unpack(index: u32, texts: &[Text]) -> Result<Self, Malformed> {
        texts.get(index as usize).cloned().ok_or_else(|| Malformed(format!("there is no text {index}")))
    }
}

impl<T: Stored> Stored for Option<T> {
    type Form = Option<T::Form>;

    fn pack(&self, texts: &mut Vec<Text>) -> Self::Form {
        self.as_ref().map(|value| value.pack(texts))
    }

    fn unpack(form: Self::Form, texts: &[Text]) -> Result<Self, Malformed> {
        form.map(|form| T::unpack(form, texts)).transpose()
    }
}

impl<T: Stored> Stored for Vec<T> {
    type Form = Vec<T::Form>;

    fn pack(&self, texts: &mut Vec<Text>) -> Self::Form {
        self.iter().map(|value| value.pack(texts)).collect()
    }

    fn unpack(form: Self::Form, texts: &[Text]) -> Result<Self, Malformed> {
        form.into_iter().map(|form| T::unpack(form, texts)).collect()
    }
}

impl<T: Stored> Stored for Box<T> {
    type Form = Box<T::Form>;

    fn pack(&self, texts: &mut Vec<Text>) -> Self::Form {
        Box::new(T::pack(self, texts))
    }

    fn unpack(form: Self::Form, texts: &[Text]) -> Result<Self, Malformed> {
        T::unpack(*form, texts).map(Box::new)
    }
}
