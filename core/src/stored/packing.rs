//! What every format shares: how values, users' text, options and lists are written.

use std::collections::BTreeMap;

use super::plain::{Unread, put_bytes, put_number, put_wide, unzigzag, zigzag};
use crate::{Digest, HostId, Name, TaskId, Text, Time};

/// Why bytes are not a value that this release knows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// The bytes are not a valid encoding.
    #[error("{0}")]
    Malformed(String),
    /// The bytes have this format or tag, which a later release has added.
    #[error("it has {0}, which this release does not know")]
    Newer(String),
}

impl From<bincode::Error> for Unreadable {
    fn from(error: bincode::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

#[cold]
fn malformed(what: &str) -> Unreadable {
    Unreadable::Malformed(format!("a {what} in it is cut short or out of range"))
}

/// A type that a commit's body can hold.
pub(super) trait Stored: Sized {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable>;
    fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable>;
}

pub(super) struct Packer {
    pub format: u32,
    body: Vec<u8>,
    texts: Vec<Text>,
}

impl Packer {
    pub fn new(format: u32) -> Self {
        Self { format, body: Vec::with_capacity(384), texts: Vec::new() }
    }

    /// Writes an enum's tag, unless it came with a later format than this body's.
    #[inline]
    pub fn put_tag(&mut self, tag: u64, since: u32) -> Result<(), Unreadable> {
        if self.format < since {
            return Err(Unreadable::Malformed(format!("it has a value that came with format {since}")));
        }
        self.put_number(tag);
        Ok(())
    }

    pub fn put_number(&mut self, number: u64) {
        put_number(&mut self.body, number);
    }

    pub fn finish(self) -> (Vec<u8>, Vec<Text>) {
        (self.body, self.texts)
    }
}

pub(super) struct Unpacker<'a> {
    pub format: u32,
    body: Unread<'a>,
    texts: &'a [Text],
}

impl<'a> Unpacker<'a> {
    /// Reads a value that fills `body`.
    pub fn whole<T: Stored>(format: u32, body: &'a [u8], texts: &'a [Text]) -> Result<T, Unreadable> {
        let mut from = Self { format, body: Unread(body), texts };
        let value = T::take(&mut from);
        if value.is_ok() && !from.body.0.is_empty() {
            return Err(Unreadable::Malformed("bytes are left after its end".into()));
        }
        value
    }

    #[inline]
    pub fn take_number(&mut self) -> Result<u64, Unreadable> {
        self.body.number().ok_or_else(|| malformed("number"))
    }
}

/// The types that have one form in all formats: how each is put into a body, and taken from one.
macro_rules! stored_plainly {
    (|$value:ident, $to:ident, $from:ident| $($($type:ty),+: $put:expr, $take:expr;)*) => {$($(
        impl Stored for $type {
            #[inline]
            fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
                let ($value, $to) = (self, &mut to.body);
                $put;
                Ok(())
            }
            #[inline]
            fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
                let $from = &mut from.body;
                $take.ok_or_else(|| malformed(stringify!($type)))
            }
        }
    )+)*};
}

stored_plainly! { |value, to, from|
    bool: to.push(u8::from(*value)), from.array().filter(|[byte]| *byte <= 1).map(|[byte]| byte == 1);
    u32: put_number(to, u64::from(*value)), from.number().and_then(|number| number.try_into().ok());
    u64: put_number(to, *value), from.number();
    u128: put_wide(to, *value), from.wide();
    i128: put_wide(to, zigzag(*value)), from.wide().map(unzigzag);
    Time: put_wide(to, zigzag(value.micros().into())),
        from.number().map(|number| Self::from_micros(unzigzag(number.into()) as i64));
    String, TaskId, Name: put_bytes(to, value.as_bytes()), from.text().map(Self::from);
    HostId, Digest: to.extend_from_slice(value.as_bytes()), from.array().map(Self::from_bytes);
}

/// A text is stored as its index in the commit's list of texts.
impl Stored for Text {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
        // A result appears again in its delivery, and is stored only once.
        if to.texts.last() != Some(self) {
            to.texts.push(self.clone());
        }
        to.put_number(to.texts.len() as u64 - 1);
        Ok(())
    }

    fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
        let index = from.take_number()?;
        let text = usize::try_from(index).ok().and_then(|index| from.texts.get(index));
        text.cloned().ok_or_else(|| Unreadable::Malformed(format!("there is no text {index}")))
    }
}

impl<T: Stored> Stored for Option<T> {
    #[inline]
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
        Stored::put(&self.is_some(), to)?;
        self.iter().try_for_each(|value| value.put(to))
    }

    #[inline]
    fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
        if <bool as Stored>::take(from)? { T::take(from).map(Some) } else { Ok(None) }
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
        to.put_number(self.len() as u64);
        self.iter().try_for_each(|value| value.put(to))
    }

    fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
        // Damaged bytes could claim any length, so allocate only as values are read.
        let length = from.take_number()?;
        let mut values = Self::with_capacity(length.min(4) as usize);
        for _ in 0..length {
            values.push(T::take(from)?);
        }
        Ok(values)
    }
}

impl<T: Stored> Stored for BTreeMap<Name, T> {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
        to.put_number(self.len() as u64);
        self.iter().try_for_each(|(name, value)| Stored::put(name, to).and_then(|()| value.put(to)))
    }

    fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
        let mut values = Self::new();
        for _ in 0..from.take_number()? {
            values.insert(Stored::take(from)?, T::take(from)?);
        }
        Ok(values)
    }
}

impl<T: Stored> Stored for Box<T> {
    fn put(&self, to: &mut Packer) -> Result<(), Unreadable> {
        T::put(self, to)
    }

    fn take(from: &mut Unpacker<'_>) -> Result<Self, Unreadable> {
        T::take(from).map(Self::new)
    }
}
