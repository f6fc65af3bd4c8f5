//! Converts field names between the protocol's snake_case and JavaScript's camelCase. Users' own keys are left
//! alone.

use heck::{ToLowerCamelCase, ToSnakeCase};
use serde_json::Value;

/// Fields whose keys are the user's, wherever they are below a message's own fields.
const OPAQUE: &[&str] = &["data", "value", "modes", "labels", "configuration"];

/// Renames a field at the top level of a request. The only longer names below that are in `charges`, which
/// `lib/channel.ts` renames.
pub fn to_snake_case(field: &str) -> Option<String> {
    field.contains(char::is_uppercase).then(|| field.to_snake_case())
}

/// Renames the fields in a message of the port. The message's own `value` is a reply, and not the user's.
pub fn to_camel_case(mut message: Value) -> Value {
    let mut values = Vec::from_iter(message.as_object_mut().into_iter().flat_map(|own| own.values_mut()));
    while let Some(value) = values.pop() {
        match value {
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => {
                if fields.keys().any(|name| name.contains('_')) {
                    let renamed = std::mem::take(fields).into_iter();
                    fields.extend(renamed.map(|(name, value)| (camel(name), value)));
                }
                let ours = fields.iter_mut().filter(|(name, _)| !OPAQUE.contains(&name.as_str()));
                values.extend(ours.map(|(_, value)| value));
            }
            _ => {}
        }
    }
    message
}

/// A row of `spend` names its fields after the user's labels.
fn camel(name: String) -> String {
    if name.starts_with("label:") { name } else { name.to_lower_camel_case() }
}
