//! Keys and values on their way into a checkpoint.

use batonlog_core::stored;
use serde::Serialize;

/// They share one buffer, since there are two or so for every command.
#[derive(Clone, Default)]
pub struct Rows {
    bytes: Vec<u8>,
    /// Where each key begins, and where it and its value end.
    places: Vec<[usize; 3]>,
}

impl Rows {
    pub(crate) fn push(&mut self, shelf: u8, name: &str, value: &impl Serialize) {
        self.push_with(&[&[shelf], name.as_bytes()], |to| stored::encode(value, to));
    }

    pub(crate) fn push_encoded(&mut self, key: &[u8], value: &[u8]) {
        self.push_with(&[key], |to| to.extend_from_slice(value));
    }

    fn push_with(&mut self, key: &[&[u8]], value: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        key.iter().for_each(|part| self.bytes.extend_from_slice(part));
        let middle = self.bytes.len();
        value(&mut self.bytes);
        self.places.push([start, middle, self.bytes.len()]);
    }

    pub(crate) fn sort(&mut self) {
        self.places.sort_by_cached_key(|[start, middle, _]| {
            // Most keys differ in their first bytes, which then need not be fetched to be compared.
            let key = &self.bytes[*start..*middle];
            (u128::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0))), key)
        });
    }

    /// Each key, and its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> {
        self.places
            .iter()
            .map(|[start, middle, end]| (&self.bytes[*start..*middle], &self.bytes[*middle..*end]))
    }
}
