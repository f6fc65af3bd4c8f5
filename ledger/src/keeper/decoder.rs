//! Reads the MessagePack that rmp-serde writes, with named fields.
//!
//! rmp-serde's own reader offers every kind of value to every type, so each type on the wire gets a copy of the whole
//! reader: megabytes in all. This one parses in one place, and offers a type only the kind that it asks for.

use rmp::Marker;
use serde::de::value::{BorrowedStrDeserializer, Error};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess, VariantAccess, Visitor,
};

/// The deepest nesting: far more than any message needs, and far less than a stack holds.
const DEPTH_MAX: usize = 64;

type Result<T> = std::result::Result<T, Error>;

/// A whole value, or the start of one that holds others.
enum Token<'a> {
    Nil,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
}

pub(super) struct Decoder<'a> {
    rest: &'a [u8],
    depth: usize,
}

/// The next token's content, if it is of this kind.
macro_rules! expect {
    ($decoder:expr, $kind:ident) => {
        match $decoder.token()? {
            Token::$kind(content) => content,
            _ => return Err(malformed(concat!("expected ", stringify!($kind)))),
        }
    };
}

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, depth: 0 }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| malformed("the message ends early"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (first, rest) =
            self.rest.split_first_chunk().ok_or_else(|| malformed("the message ends early"))?;
        self.rest = rest;
        Ok(*first)
    }

    fn length<const N: usize>(&mut self) -> Result<usize> {
        Ok(self.array::<N>()?.iter().fold(0, |length, byte| (length << 8) | usize::from(*byte)))
    }

    fn take_counted<const N: usize>(&mut self) -> Result<&'a [u8]> {
        self.length::<N>().and_then(|length| self.take(length))
    }

    #[inline(never)]
    fn token(&mut self) -> Result<Token<'a>> {
        let text =
            |bytes| str::from_utf8(bytes).map(Token::Text).map_err(|_| malformed("a text is not UTF-8"));
        let [marker] = self.array()?;
        Ok(match Marker::from_u8(marker) {
            Marker::Null => Token::Nil,
            Marker::False => Token::Bool(false),
            Marker::True => Token::Bool(true),
            Marker::FixPos(number) => Token::Unsigned(number.into()),
            Marker::U8 => Token::Unsigned(u8::from_be_bytes(self.array()?).into()),
            Marker::U16 => Token::Unsigned(u16::from_be_bytes(self.array()?).into()),
            Marker::U32 => Token::Unsigned(u32::from_be_bytes(self.array()?).into()),
            Marker::U64 => Token::Unsigned(u64::from_be_bytes(self.array()?)),
            Marker::FixNeg(number) => Token::Signed(number.into()),
            Marker::I8 => Token::Signed(i8::from_be_bytes(self.array()?).into()),
            Marker::I16 => Token::Signed(i16::from_be_bytes(self.array()?).into()),
            Marker::I32 => Token::Signed(i32::from_be_bytes(self.array()?).into()),
            Marker::I64 => Token::Signed(i64::from_be_bytes(self.array()?)),
            Marker::F32 => Token::Float(f32::from_be_bytes(self.array()?).into()),
            Marker::F64 => Token::Float(f64::from_be_bytes(self.array()?)),
            Marker::FixStr(length) => text(self.take(length.into())?)?,
            Marker::Str8 => text(self.take_counted::<1>()?)?,
            Marker::Str16 => text(self.take_counted::<2>()?)?,
            Marker::Str32 => text(self.take_counted::<4>()?)?,
            Marker::Bin8 => Token::Bytes(self.take_counted::<1>()?),
            Marker::Bin16 => Token::Bytes(self.take_counted::<2>()?),
            Marker::Bin32 => Token::Bytes(self.take_counted::<4>()?),
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 => Token::Array(self.length::<2>()?),
            Marker::Array32 => Token::Array(self.length::<4>()?),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 => Token::Map(self.length::<2>()?),
            Marker::Map32 => Token::Map(self.length::<4>()?),
            _ => return Err(malformed("no message has an extension type")),
        })
    }

    /// rmp-serde writes a number of 128 bits as its bytes.
    fn wide_number(&mut self) -> Result<[u8; 16]> {
        expect!(self, Bytes).try_into().map_err(|_| malformed("expected 16 bytes"))
    }

    /// Has `read` take all of the next `length` items, one level deeper.
    fn nested<T>(&mut self, length: usize, read: impl FnOnce(&mut Items<'_, 'a>) -> Result<T>) -> Result<T> {
        if self.depth == DEPTH_MAX {
            return Err(malformed("the message is nested too deeply"));
        }
        self.depth += 1;
        let mut items = Items { decoder: self, left: length };
        let value = read(&mut items);
        if items.left > 0 && value.is_ok() {
            return Err(malformed("a value has too many items"));
        }
        self.depth -= 1;
        value
    }
}

#[cold]
#[inline(never)]
fn malformed(why: &str) -> Error {
    Error::custom(why)
}

/// Defines methods of `Deserializer` that ignore their hints, and call another.
macro_rules! same_as {
    ($other:ident: $($method:ident($($hint:ty),*))*) => {
        $(fn $method<V: Visitor<'a>>(self, $(_: $hint,)* visitor: V) -> Result<V::Value> {
            self.$other(visitor)
        })*
    };
}

impl<'a> Deserializer<'a> for &mut Decoder<'a> {
    type Error = Error;

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.token()? {
            Token::Nil => visitor.visit_unit(),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Unsigned(number) => visitor.visit_u64(number),
            Token::Signed(number) => visitor.visit_i64(number),
            Token::Float(number) => visitor.visit_f64(number),
            Token::Text(text) => visitor.visit_borrowed_str(text),
            Token::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Token::Array(length) => self.nested(length, |items| visitor.visit_seq(items)),
            Token::Map(length) => self.nested(length, |items| visitor.visit_map(items)),
        }
    }

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(expect!(self, Bool))
    }

    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_u64(expect!(self, Unsigned))
    }

    fn deserialize_u128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_u128(u128::from_be_bytes(self.wide_number()?))
    }

    fn deserialize_i128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_i128(i128::from_be_bytes(self.wide_number()?))
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(expect!(self, Text))
    }

    fn deserialize_bytes<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_bytes(expect!(self, Bytes))
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.rest.strip_prefix(&[Marker::Null.to_u8()]) {
            Some(rest) => {
                self.rest = rest;
                visitor.visit_none()
            }
            None => visitor.visit_some(self),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'a>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        let length = expect!(self, Array);
        self.nested(length, |_| visitor.visit_unit())
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let length = expect!(self, Array);
        self.nested(length, |items| visitor.visit_seq(items))
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let length = expect!(self, Map);
        self.nested(length, |items| visitor.visit_map(items))
    }

    /// A variant is its name alone, or a map from its name to its content.
    fn deserialize_enum<V: Visitor<'a>>(self, _: &'static str, _: &[&str], visitor: V) -> Result<V::Value> {
        let (name, length) = match self.token()? {
            Token::Text(name) => (name, 0),
            Token::Map(1) => (expect!(self, Text), 1),
            _ => return Err(malformed("expected a variant")),
        };
        self.nested(length, |content| visitor.visit_enum(Variant { name, content }))
    }

    same_as!(deserialize_u64: deserialize_u8() deserialize_u16() deserialize_u32());
    same_as!(deserialize_any: deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64());
    same_as!(deserialize_any: deserialize_f32() deserialize_f64() deserialize_unit() deserialize_ignored_any());
    same_as!(deserialize_str: deserialize_char() deserialize_string() deserialize_identifier());
    same_as!(deserialize_bytes: deserialize_byte_buf());
    same_as!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize));
    same_as!(deserialize_map: deserialize_struct(&'static str, &[&str]));
}

/// What is left of an array, of a map, or of a variant's content.
struct Items<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    left: usize,
}

impl<'a> Items<'_, 'a> {
    fn next_item(&mut self) -> Option<&mut Decoder<'a>> {
        self.left = self.left.checked_sub(1)?;
        Some(self.decoder)
    }
}

impl<'a> SeqAccess<'a> for Items<'_, 'a> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_item().map(|item| seed.deserialize(item)).transpose()
    }

    /// Memory is taken for no more items than the message has bytes.
    fn size_hint(&self) -> Option<usize> {
        Some(self.left.min(self.decoder.rest.len()))
    }
}

impl<'a> MapAccess<'a> for Items<'_, 'a> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.decoder)
    }
}

struct Variant<'i, 'd, 'a> {
    name: &'a str,
    content: &'i mut Items<'d, 'a>,
}

impl<'i, 'a> Variant<'i, '_, 'a> {
    fn into_content(self) -> Result<&'i mut Decoder<'a>> {
        self.content.next_item().ok_or_else(|| malformed("a variant lacks its content"))
    }
}

impl<'a> EnumAccess<'a> for Variant<'_, '_, 'a> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(BorrowedStrDeserializer::<Error>::new(self.name))?, self))
    }
}

impl<'a> VariantAccess<'a> for Variant<'_, '_, 'a> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.into_content()?)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.into_content()?.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'a>>(self, _: &[&str], visitor: V) -> Result<V::Value> {
        self.into_content()?.deserialize_map(visitor)
    }
}
