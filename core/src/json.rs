//! JSON as hosts really write it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use crate::{Digest, Refusal};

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

/// Reads a request. An error names the field, as for the `NaN` and `Infinity` that some languages write.
pub fn parse(json: &str) -> Result<Value, String> {
    let json = mend_surrogates(json);
    serde_json::from_str(&json).map_err(|error| {
        let traced =
            serde_path_to_error::deserialize::<_, Value>(&mut serde_json::Deserializer::from_str(&json));
        match traced.err().as_ref().and_then(|traced| traced.path().iter().next()) {
            Some(Segment::Map { key }) => format!("{error}, in field `{key}`"),
            _ => error.to_string(),
        }
    })
}

/// Reads a request's fields, where null is the same as left out, and `1200.0` the same as `1200`.
pub fn from_fields<T: DeserializeOwned>(op: &str, mut fields: Map<String, Value>) -> Result<T, Refusal> {
    fields.retain(|_, value| !value.is_null());
    // `data` is the host's own, and comes back as it was written.
    for (_, value) in fields.iter_mut().filter(|(name, value)| value.is_f64() && *name != "data") {
        let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(number);
        if let Some(whole) = value.as_f64().filter(is_whole) {
            *value = (whole as u64).into();
        }
    }
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
        let place = match error.path().iter().next() {
            Some(_) => format!("`{op}`, field `{}`", error.path()),
            None => format!("`{op}`"),
        };
        Refusal::bad_request(format!("{place}: {}", error.inner()), "Correct the request and send it again.")
    })
}

/// A request's fields, each still as it was written.
pub type RawFields<'a> = BTreeMap<&'a str, &'a RawValue>;

/// The same as [`from_fields`] in a third of the time, for fields that need no mending and have no error to name.
pub(crate) fn from_raw_fields<T: DeserializeOwned>(fields: RawFields<'_>) -> Option<T> {
    // `-0.0` is mended too.
    let is_plain = fields.values().all(|value| !value.get().starts_with('-'));
    let given = fields.into_iter().filter(|(_, value)| value.get() != "null");
    is_plain.then(|| T::deserialize(MapDeserializer::new(given)).ok())?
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
