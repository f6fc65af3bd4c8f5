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

/// How deeply arrays and objects nest in this JSON text.
pub(crate) fn depth(json: &str) -> usize {
    let (mut depth, mut deepest, mut quoted) = (0_usize, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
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
