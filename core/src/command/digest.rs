//! The digest of a command's content, by which a retry under the same key is told from another request.

use std::ops::Range;

use serde::Serialize;

use super::bounded::Bounded;
use super::field::Field;
use super::{Command, FieldVisitor};
use crate::{Digest, Refusal, json};

impl Command {
    /// The command as sorted, compact JSON, without the fields that have their default or may differ.
    pub(crate) fn content(&self) -> Content {
        let mut content = Content { json: Vec::with_capacity(1000), fields: Vec::with_capacity(8) };
        content.add(Field::new("op"), &self.op(), false);
        let _ = self.visit_fields(&mut content);
        content.fields.sort_unstable_by_key(|(name, ..)| *name);
        content
    }
}

/// The JSON of a command's fields. Its digests are stored, so they must stay the same in every release.
pub(crate) struct Content {
    json: Vec<u8>,
    /// Each field's name, where its value is in `json`, and whether that is users' text.
    fields: Vec<(&'static str, Range<usize>, bool)>,
}

impl FieldVisitor for Content {
    fn visit(&mut self, field: Field, value: &(impl Bounded + Serialize)) -> Result<(), Refusal> {
        if !field.may_differ_on_retry {
            self.add(field, value, value.is_text());
        }
        Ok(())
    }
}

impl Content {
    fn add(&mut self, field: Field, value: &impl Serialize, is_text: bool) {
        let start = self.json.len();
        json::write(value, &mut self.json);
        if matches!(self.json[start], b'{' | b'[') {
            self.json.truncate(start);
            json::write_sorted(serde_json::json!(value), &mut self.json);
        }
        if self.json[start..] != *field.default_json.as_bytes() {
            self.fields.push((field.name, start..self.json.len(), is_text));
        }
    }

    /// The digest with a `?` in the place of each text. It confirms no guess at a text, so it may outlive an erasure.
    pub fn digest(&mut self) -> Digest {
        self.hash(false)
    }

    /// The digest of the whole content, if that has any text.
    pub fn digest_with_texts(&mut self) -> Option<Digest> {
        self.fields.iter().any(|(.., is_text)| *is_text).then(|| self.hash(true))
    }

    fn hash(&mut self, with_texts: bool) -> Digest {
        let start = self.json.len();
        for (name, value, is_text) in &self.fields {
            self.json.extend(if self.json.len() == start { b"{\"" } else { b",\"" });
            self.json.extend(name.as_bytes());
            self.json.extend(b"\":");
            if *is_text && !with_texts {
                self.json.push(b'?')
            } else {
                self.json.extend_from_within(value.clone())
            }
        }
        self.json.push(b'}');
        let digest = blake3::hash(&self.json[start..]).into();
        self.json.truncate(start);
        digest
    }
}
