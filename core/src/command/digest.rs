//! The digest of a command's content, by which a retry under the same key is told from another request.

use std::ops::Range;

use serde::Serialize;

use super::bounded::Bounded;
use super::field::Field;
use super::{Command, FieldVisitor};
use crate::{Digest, Refusal, json};

impl Command {
    /// Hashes the command as sorted, compact JSON, without the fields that have their default or may differ.
    ///
    /// The digest is stored, so it must stay the same in every release.
    pub(crate) fn digest(&self) -> Digest {
        let mut content = Content { json: Vec::with_capacity(1000), fields: Vec::with_capacity(8) };
        content.add(Field::new("op"), &self.op());
        let _ = self.visit_fields(&mut content);
        content.digest()
    }
}

/// The JSON of a command's fields, in the order of the table.
struct Content {
    json: Vec<u8>,
    /// Each field's name, and where its value is in `json`.
    fields: Vec<(&'static str, Range<usize>)>,
}

impl FieldVisitor for Content {
    fn visit(&mut self, field: Field, value: &(impl Bounded + Serialize)) -> Result<(), Refusal> {
        if !field.may_differ_on_retry {
            self.add(field, value);
        }
        Ok(())
    }
}

impl Content {
    fn add(&mut self, field: Field, value: &impl Serialize) {
        let start = self.json.len();
        json::write(value, &mut self.json);
        if matches!(self.json[start], b'{' | b'[') {
            self.json.truncate(start);
            json::write_sorted(serde_json::json!(value), &mut self.json);
        }
        if self.json[start..] != *field.default_json.as_bytes() {
            self.fields.push((field.name, start..self.json.len()));
        }
    }

    fn digest(mut self) -> Digest {
        self.fields.sort_unstable_by_key(|(name, _)| *name);
        let start = self.json.len();
        for (name, value) in self.fields {
            self.json.extend(if self.json.len() == start { b"{\"" } else { b",\"" });
            self.json.extend(name.as_bytes());
            self.json.extend(b"\":");
            self.json.extend_from_within(value);
        }
        self.json.push(b'}');
        blake3::hash(&self.json[start..]).into()
    }
}
