//! Parses the fields of a JSON request. Every command and query, from every front end, comes through here.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use crate::Refusal;
use crate::json::{has_rounded_integer, mend_surrogates};

/// A request's fields, each still as it was written. A null field counts as left out.
#[derive(Default)]
pub struct Fields<'a>(BTreeMap<Cow<'a, str>, Cow<'a, RawValue>>);

impl<'a> Fields<'a> {
    /// Splits a JSON object into its fields. The error completes the sentence "the request is ...".
    pub fn parse(json: &'a str) -> Result<Self, String> {
        #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
        struct FieldName<'a>(#[serde(borrow)] Cow<'a, str>);

        let fields: BTreeMap<FieldName<'_>, &RawValue> =
            serde_json::from_str(json).map_err(|_| explain(json))?;
        let given = fields.into_iter().filter(|(_, value)| value.get() != "null");
        Ok(Self(given.map(|(name, value)| (name.0, Cow::Borrowed(value))).collect()))
    }

    /// Renames the fields for which `rename` gives another name.
    #[must_use]
    pub fn renamed(self, rename: impl Fn(&str) -> Option<String>) -> Self {
        Self(
            self.0.into_iter().map(|(name, value)| (rename(&name).map_or(name, Cow::Owned), value)).collect(),
        )
    }

    /// Whether this field is given.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Removes one field and parses it.
    pub fn take<T: DeserializeOwned>(&mut self, op: &str, name: &str) -> Result<Option<T>, Refusal> {
        let Some(value) = self.0.remove(name) else { return Ok(None) };
        let parsed = T::deserialize(&*value).or_else(|error| T::deserialize(&*mend(&value).ok_or(error)?));
        parsed.map(Some).map_err(|error| refuse(op, Some(name), &error))
    }

    /// Parses all the fields as one struct. A refusal names the field that is wrong.
    pub fn read<T: DeserializeOwned>(mut self, op: &str) -> Result<T, Refusal> {
        let is_rounded =
            |name: &&str| self.0.get(*name).is_some_and(|value| has_rounded_integer(value.get()));
        if let Some(name) = ["data", "value"].into_iter().find(is_rounded) {
            let message = format!("`{op}`, field `{name}`: an integer of over 64 bits would lose digits");
            return Err(Refusal::bad_request(message, "Send it as a string."));
        }
        loop {
            let current = Cell::new(None);
            let mut fields = self.0.iter().map(|(name, value)| (&**name, &**value));
            let next = || Some(fields.next()).inspect(|field| current.set(*field))?;
            let error = match T::deserialize(MapDeserializer::new(std::iter::from_fn(next))) {
                Ok(parsed) => return Ok(parsed),
                Err(error) => error,
            };
            let (name, value) = current.get().unzip();
            match name.zip(value.and_then(mend)) {
                Some((name, mended)) => self.0.insert(name.to_owned().into(), Cow::Owned(mended)),
                None => return Err(refuse(op, name, &error)),
            };
        }
    }
}

impl From<Map<String, Value>> for Fields<'_> {
    fn from(fields: Map<String, Value>) -> Self {
        let given = fields.into_iter().filter(|(_, value)| !value.is_null());
        Self(
            given
                .filter_map(|(name, value)| Some((name.into(), Cow::Owned(to_raw_value(&value).ok()?))))
                .collect(),
        )
    }
}

/// Rewrites a value that did not parse, in the two ways that hosts really need: `1200.0` for a count becomes `1200`,
/// and half of an emoji becomes U+FFFD. None if neither applies.
fn mend(value: &RawValue) -> Option<Box<RawValue>> {
    if let Cow::Owned(mended) = mend_surrogates(value.get()) {
        return RawValue::from_string(mended).ok();
    }
    let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(number);
    let (mut parsed, mut changed) = (Value::deserialize(value).ok()?, false);
    let mut values = vec![&mut parsed];
    while let Some(value) = values.pop() {
        match value {
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => values.extend(fields.values_mut()),
            _ => {
                if let Some(whole) = value.as_f64().filter(|number| value.is_f64() && is_whole(number)) {
                    (*value, changed) = ((whole as u64).into(), true);
                }
            }
        }
    }
    to_raw_value(&parsed).ok().filter(|_| changed)
}

fn refuse(op: &str, field: Option<&str>, error: &serde_json::Error) -> Refusal {
    let (field, error) =
        (field.map(|name| format!(", field `{name}`")).unwrap_or_default(), error.to_string());
    // The position is within the field's value, which would mislead.
    let cause = error.rsplit_once(" at line ").map_or(&*error, |(cause, _)| cause);
    Refusal::bad_request(format!("`{op}`{field}: {cause}"), "Correct the request and send it again.")
}

/// Says why a text is not a JSON object, and names the field, as for the `NaN` that some languages write.
fn explain(json: &str) -> String {
    let json = mend_surrogates(json);
    let Err(error) = serde_json::from_str::<Value>(&json) else { return "not a JSON object".into() };
    let traced = serde_path_to_error::deserialize::<_, Value>(&mut serde_json::Deserializer::from_str(&json));
    match traced.err().as_ref().and_then(|traced| traced.path().iter().next()) {
        Some(Segment::Map { key }) => format!("not JSON: {error}, in field `{key}`"),
        _ => format!("not JSON: {error}"),
    }
}
