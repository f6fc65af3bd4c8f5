//! What every format shares: how values, users' text, options and lists are written.

use bincode::Options;
use bincode::de::read::SliceReader;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Text;

/// Why bytes are not a value that this release knows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// They are not what they should be.
    #[error("{0}")]
    Malformed(String),
    /// They have this format or tag, which a later release has added.
    #[error("it has {0}, which this release does not know")]
    Newer(String),
}

impl From<bincode::Error> for Unreadable {
    fn from(error: bincode::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// A type with a form in the format `F`.
pub(super) trait Stored<F>: Sized {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable>;
    fn take(from: &mut Unpacker<'_, impl Options>) -> Result<Self, Unreadable>;
}

pub(super) struct Packer {
    body: Vec<u8>,
    texts: Vec<Text>,
}

impl Default for Packer {
    fn default() -> Self {
        Self { body: Vec::with_capacity(256), texts: Vec::new() }
    }
}

impl Packer {
    pub fn put<T: Serialize>(&mut self, value: &T) {
        bincode::options().serialize_into(&mut self.body, value).expect("a Vec takes any plain value");
    }

    pub fn finish(self) -> (Vec<u8>, Vec<Text>) {
        (self.body, self.texts)
    }
}

pub(super) struct Unpacker<'a, O: Options> {
    body: bincode::Deserializer<SliceReader<'a>, O>,
    texts: &'a [Text],
}

impl<'a, O: Options> Unpacker<'a, O> {
    /// Reads a value that fills `body`.
    pub fn whole<F, T: Stored<F>>(body: &'a [u8], options: O, texts: &'a [Text]) -> Result<T, Unreadable> {
        let mut from = Self { body: bincode::Deserializer::from_slice(body, options), texts };
        let value = T::take(&mut from)?;
        match <u8 as serde::Deserialize>::deserialize(&mut from.body) {
            Ok(_) => Err(Unreadable::Malformed("bytes are left after its end".into())),
            Err(_) => Ok(value),
        }
    }

    pub fn take<T: DeserializeOwned>(&mut self) -> Result<T, Unreadable> {
        Ok(T::deserialize(&mut self.body)?)
    }
}

/// An index into the commit's texts.
impl<F> Stored<F> for Text {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
        // A result is also delivered, and is kept once.
        if to.texts.last() != Some(self) {
            to.texts.push(self.clone());
        }
        to.put(&(to.texts.len() - 1));
        Ok(())
    }

    fn take(from: &mut Unpacker<'_, impl Options>) -> Result<Self, Unreadable> {
        let index: usize = from.take()?;
        from.texts
            .get(index)
            .cloned()
            .ok_or_else(|| Unreadable::Malformed(format!("there is no text {index}")))
    }
}

impl<F, T: Stored<F>> Stored<F> for Option<T> {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
        to.put(&self.is_some());
        self.iter().try_for_each(|value| value.put(to))
    }

    fn take(from: &mut Unpacker<'_, impl Options>) -> Result<Self, Unreadable> {
        from.take::<bool>()?.then(|| T::take(from)).transpose()
    }
}

impl<F, T: Stored<F>> Stored<F> for Vec<T> {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
        to.put(&self.len());
        self.iter().try_for_each(|value| value.put(to))
    }

    fn take(from: &mut Unpacker<'_, impl Options>) -> Result<Self, Unreadable> {
        // Room is taken as the values come, never on the word of the length.
        let length: usize = from.take()?;
        let mut values = Self::with_capacity(length.min(4));
        for _ in 0..length {
            values.push(T::take(from)?);
        }
        Ok(values)
    }
}

impl<F, T: Stored<F>> Stored<F> for Box<T> {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
        T::put(self, to)
    }

    fn take(from: &mut Unpacker<'_, impl Options>) -> Result<Self, Unreadable> {
        T::take(from).map(Self::new)
    }
}
