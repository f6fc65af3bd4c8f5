//! JSON as JavaScript writes it, read and edited without disturbing what we do not understand.
//!
//! An [`Object`] keeps each member as the text it was. So an edit leaves unknown fields, number spellings,
//! layout and lone surrogate escapes (a prompt cut inside an emoji) exactly as they were.

use std::borrow::Cow;
use std::fmt;

use batonlog_core::json::mend_surrogates;
use serde::de::{Deserialize, DeserializeOwned, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;
use serde_json::value::RawValue;

/// Decodes a file's bytes as text, following a byte order mark and replacing invalid sequences.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Reads one value, or `None` if it has another type.
pub(crate) fn value<T: DeserializeOwned>(raw: &str) -> Option<T> {
    serde_json::from_str(raw).or_else(|_| serde_json::from_str(&mend_surrogates(raw))).ok()
}

/// The elements of an array, each as a slice of `raw`.
pub(crate) fn elements(raw: &str) -> Option<Vec<&str>> {
    let elements: Vec<&RawValue> = serde_json::from_str(raw).ok()?;
    Some(elements.into_iter().map(RawValue::get).collect())
}

/// Calls `visit` with each element of an array, up to any damage, without holding the elements in memory.
pub(crate) fn each_element(source: &str, visit: impl FnMut(&str)) -> Result<(), String> {
    let mut parser = serde_json::Deserializer::from_str(source);
    let parsed = parser.deserialize_seq(Elements(visit)).and_then(|()| parser.end());
    parsed.map_err(|error| complaint(source, &error, "list"))
}

/// Describes a parse error without quoting the source, which may hold secrets.
fn complaint(source: &str, error: &serde_json::Error, expected: &str) -> String {
    match error.classify() {
        _ if source.trim().is_empty() => "it is empty".into(),
        Category::Data => format!("it is not a JSON {expected}"),
        Category::Eof => "it is cut short".into(),
        Category::Syntax | Category::Io => format!("it is not JSON ({error})"),
    }
}

/// `text` as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Serializes a path lossily, for `serialize_with`. serde refuses a path that is not UTF-8, which would fail a whole
/// report.
pub(crate) fn path<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// Where `part`, a slice of `whole`, starts in it.
pub(crate) fn offset(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// A JSON object whose values are left unparsed.
pub(crate) struct Object<'a> {
    source: &'a str,
    /// The source's keys and values, as slices of it.
    members: Vec<(&'a str, &'a str)>,
    /// The new values, or `None` to remove a key, in the order in which they were set.
    changes: Vec<(String, Option<String>)>,
}

impl<'a> Object<'a> {
    pub(crate) fn parse(source: &'a str) -> Result<Self, String> {
        let Keys(keys) = serde_json::from_str(source).map_err(|error| complaint(source, &error, "object"))?;
        let ends = keys.iter().skip(1).map(|next| offset(source, next)).chain([source.len()]);
        let member = |(key, end): (&&'a str, usize)| {
            // The text after the key runs from the colon to the next comma or the closing brace. Strip both ends.
            let value = source[offset(source, key) + key.len()..end].trim_ascii();
            (*key, value[1..value.len() - 1].trim_ascii())
        };
        let members = keys.iter().zip(ends).map(member).collect();
        Ok(Self { source, members, changes: Vec::new() })
    }

    /// The source's names and values, in order.
    pub(crate) fn members(&self) -> impl DoubleEndedIterator<Item = (Cow<'a, str>, &'a str)> {
        self.members.iter().map(|&(key, value)| (name(key), value))
    }

    /// The source's value for `key`. As in JavaScript, the last of duplicate keys wins. Null counts as absent.
    pub(crate) fn raw(&self, key: &str) -> Option<&'a str> {
        self.members().rfind(|(name, _)| name == key).map(|(_, value)| value).filter(|&value| value != "null")
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        value(self.raw(key)?)
    }

    pub(crate) fn object(&self, key: &str) -> Option<Object<'a>> {
        Object::parse(self.raw(key)?).ok()
    }

    /// Gives `key` the JSON text `raw`, in its old place or at the end.
    pub(crate) fn set(&mut self, key: &str, raw: impl Into<String>) {
        self.changes.push((key.to_owned(), Some(raw.into())));
    }

    pub(crate) fn remove(&mut self, key: &str) {
        self.changes.push((key.to_owned(), None));
    }

    pub(crate) fn is_changed(&self) -> bool {
        !self.changes.is_empty()
    }

    /// The source with the changes made.
    pub(crate) fn render(&self) -> String {
        let start = |part: &str| offset(self.source, part);
        let end = |part: &str| start(part) + part.len();
        let inside = self.source.find('{').map_or(0, |brace| brace + 1);
        let head = &self.source[..self.members.first().map_or(inside, |(key, _)| start(key))];
        let tail = &self.source[self.members.last().map_or(inside, |(_, value)| end(value))..];
        let colon = self.members.first().map_or(":", |(key, value)| &self.source[end(key)..start(value)]);
        let comma = format!(",{}", &head[inside..]);

        let mut changes: std::collections::HashMap<&str, Option<&str>> =
            self.changes.iter().map(|(key, raw)| (key.as_str(), raw.as_deref())).collect();
        let mut parts = Vec::new();
        for &(key, value) in &self.members {
            match changes.get(&*name(key)) {
                None => parts.push(self.source[start(key)..end(value)].to_owned()),
                Some(Some(raw)) => parts.push(format!("{key}{colon}{raw}")),
                Some(None) => {}
            }
        }
        for (present, _) in self.members() {
            changes.remove(&*present);
        }
        for (key, _) in &self.changes {
            if let Some(Some(raw)) = changes.remove(key.as_str()) {
                parts.push(format!("{}{colon}{raw}", quote(key)));
            }
        }
        format!("{head}{}{tail}", parts.join(&comma))
    }
}

/// The name that a quoted key spells.
fn name(key: &str) -> Cow<'_, str> {
    if key.contains('\\') {
        value::<String>(key).unwrap_or_default().into()
    } else {
        key[1..key.len() - 1].into()
    }
}

/// An object's keys, as slices of the source. The values are taken from between the keys, because parsing a value as a
/// `RawValue` would read it twice.
struct Keys<'a>(Vec<&'a str>);

impl<'de> Deserialize<'de> for Keys<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Keys(Vec::with_capacity(24)))
    }
}

impl<'de> Visitor<'de> for Keys<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, IgnoredAny)) = map.next_entry::<&RawValue, _>()? {
            self.0.push(key.get());
        }
        Ok(self)
    }
}

struct Elements<F>(F);

impl<'de, F: FnMut(&str)> Visitor<'de> for Elements<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while let Some(element) = elements.next_element::<&RawValue>()? {
            self.0(element.get());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(source: &str) -> String {
        let mut object = Object::parse(source).unwrap();
        object.remove("a");
        object.set("b", "2");
        object.set("z", "true");
        object.render()
    }

    #[test]
    fn a_value_is_its_own_text_whatever_stands_around_it() {
        let object = Object::parse(" {\t\"a\" :\r\n\" :,} \" ,\"é:\":{\"b\":[1 ,2]}, \"c\":0\n} \n").unwrap();
        let members: Vec<_> = object.members().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(members, [r#"a=" :,} ""#, r#"é:={"b":[1 ,2]}"#, "c=0"]);
        assert_eq!(Object::parse("{ }").unwrap().members().count(), 0);
    }

    #[test]
    fn an_edit_keeps_the_rest_as_it_was() {
        assert_eq!(
            edited(r#"{"a":1,"t":"cut \ud83d","\udc00":1.50e999,"b":1}"#),
            r#"{"t":"cut \ud83d","\udc00":1.50e999,"b":2,"z":true}"#
        );
        assert_eq!(
            edited("{\r\n  \"b\": 1,\r\n  \"a\": [ ]\r\n}\r\n"),
            "{\r\n  \"b\": 2,\r\n  \"z\": true\r\n}\r\n"
        );
        assert_eq!(edited(" {} "), r#" {"b":2,"z":true} "#);
    }

    #[test]
    fn repeated_and_escaped_keys_read_and_change_as_in_javascript() {
        let source = r#"{"a":1,"\u0061":2,"n":null}"#;
        let object = Object::parse(source).unwrap();
        assert_eq!((object.get("a"), object.raw("n")), (Some(2), None));
        assert_eq!(edited(source), r#"{"n":null,"b":2,"z":true}"#);
    }

    #[test]
    fn a_complaint_never_quotes_the_text() {
        let complaint = |source| Object::parse(source).err().unwrap();
        assert_eq!(complaint(r#""sk-secret""#), "it is not a JSON object");
        assert_eq!(complaint(r#"{"key":"sk-secret"#), "it is cut short");
        assert_eq!(complaint(r#"{"key":sk-secret}"#), "it is not JSON (expected value at line 1 column 8)");
    }
}
