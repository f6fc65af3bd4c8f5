//! Collects the keys and values of a checkpoint that is being built.

use batonlog_core::stored;
use serde::Serialize;

/// Encoded keys and values. All share one buffer, to save allocations: every command makes about two rows.
#[derive(Clone, Default)]
pub struct Rows {
    bytes: Vec<u8>,
    /// For each row, the offsets in `bytes` of its key's start, its value's start and its value's end.
    places: Vec<[usize; 3]>,
}

impl Rows {
    pub(crate) fn push(&mut self, kind: u8, name: &str, value: &impl Serialize) {
        self.push_with(&[&[kind], name.as_bytes()], |to| stored::encode(value, to));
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
            // Most keys differ in their first 16 bytes. Caching those as a number saves reading the buffer to compare.
            let key = &self.bytes[*start..*middle];
            (u128::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0))), key)
        });
    }

    /// Iterates over the keys and their values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> {
        self.places
            .iter()
            .map(|[start, middle, end]| (&self.bytes[*start..*middle], &self.bytes[*middle..*end]))
    }
}
