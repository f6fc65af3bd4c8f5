//! Helpers for JSON: mending what hosts really write, and hashing a value whatever the order of its keys.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::Digest;

/// Replaces each lone surrogate escape with `\ufffd`.
///
/// JavaScript writes one when a string is cut in the middle of an emoji, and serde_json refuses it.
pub fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| {
        let hex = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(hex, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut past = 0;
    for (at, _) in json.match_indices('\\') {
        if at < past {
            continue;
        }
        past = at + 2;
        match unit(at) {
            Some(0xD800..=0xDBFF) if matches!(unit(at + 6), Some(0xDC00..=0xDFFF)) => past = at + 12,
            Some(0xD800..=0xDFFF) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    mended
}

/// The digest of a value, whatever the order of its keys.
pub(crate) fn digest(value: Value) -> Digest {
    let mut json = Vec::new();
    write_sorted(value, &mut json);
    blake3::hash(&json).into()
}

pub(crate) fn write_sorted(mut value: Value, to: &mut Vec<u8>) {
    value.sort_all_objects();
    write(&value, to);
}

pub(crate) fn write(value: &impl Serialize, to: &mut Vec<u8>) {
    serde_json::to_writer(to, value).expect("its keys are strings, and a Vec takes it");
}

/// The bytes of this JSON text that are in no string, each with its index.
fn outside_strings(json: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut bytes, mut quoted) = (json.bytes().enumerate(), false);
    std::iter::from_fn(move || {
        loop {
            match bytes.next()? {
                (_, b'\\') => drop(bytes.next()),
                (_, b'"') => quoted = !quoted,
                found if !quoted => return Some(found),
                _ => {}
            }
        }
    })
}

/// How deeply arrays and objects nest in this JSON text.
pub(crate) fn depth(json: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for (_, byte) in outside_strings(json) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Whether this JSON text has an integer that would lose digits, since one past 64 bits is parsed as a float.
///
/// JavaScript writes a float such as 1e20 out in digits, and that loses none.
pub(crate) fn has_rounded_integer(json: &str) -> bool {
    let is_rounded = |number: &str| {
        number.len() >= 20
            && !number.contains(['.', 'e', 'E'])
            && number.parse::<u64>().is_err()
            && number.parse::<i64>().is_err()
            && number.parse::<f64>().is_ok_and(|float| float.to_string() != number)
    };
    let mut start = None;
    outside_strings(json).chain([(json.len(), b' ')]).any(|(at, byte)| {
        if matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E') {
            start.get_or_insert(at);
            return false;
        }
        start.take().and_then(|start| json.get(start..at)).is_some_and(is_rounded)
    })
}

/// Reads JSON's null as the default value. A positional encoding has no null, and no tag to skip.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    if !from.is_human_readable() {
        return T::deserialize(from);
    }
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// Whether a field has its default, for a field that JSON then leaves out.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
