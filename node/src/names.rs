//! Converts field names between the protocol's snake_case and JavaScript's camelCase. Users' own keys are left
//! alone.

use std::borrow::Cow;

use heck::ToSnakeCase;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

/// Fields whose keys are the user's, wherever they are below a message's own fields.
const OPAQUE: &[&str] = &["data", "value", "modes", "labels", "configuration"];

/// Renames a field at the top level of a request. The only longer names below that are in `charges`, which
/// `lib/channel.ts` renames.
pub fn to_snake_case(field: &str) -> Option<String> {
    field.contains(char::is_uppercase).then(|| field.to_snake_case())
}

/// Writes a message of the port as JSON, with its fields renamed.
pub fn to_camel_case(message: &Value) -> String {
    serde_json::to_string(&Renamed { value: message, is_message: true }).expect("a `Value` is JSON")
}

/// Renames while it writes. To build each object again under new names cost more than the writing.
struct Renamed<'a> {
    value: &'a Value,
    /// A message's own `value` is a reply, and not the user's.
    is_message: bool,
}

impl Serialize for Renamed<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let inner = |value| Renamed { value, is_message: false };
        match self.value {
            Value::Array(items) => to.collect_seq(items.iter().map(inner)),
            Value::Object(fields) => {
                let mut object = to.serialize_map(Some(fields.len()))?;
                for (name, value) in fields {
                    if !self.is_message && OPAQUE.contains(&name.as_str()) {
                        object.serialize_entry(name, value)?;
                    } else {
                        object.serialize_entry(&camel(name), &inner(value))?;
                    }
                }
                object.end()
            }
            plain => plain.serialize(to),
        }
    }
}

fn camel(name: &str) -> Cow<'_, str> {
    // A row of `spend` names its fields after the user's labels.
    if !name.contains('_') || name.starts_with("label:") {
        return name.into();
    }
    let (mut camel, mut begins_word) = (String::with_capacity(name.len()), false);
    for letter in name.chars() {
        if letter != '_' {
            camel.push(if begins_word { letter.to_ascii_uppercase() } else { letter });
        }
        begins_word = letter == '_';
    }
    camel.into()
}
