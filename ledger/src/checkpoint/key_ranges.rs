//! The first and the last key for each key prefix in a checkpoint. The prefix is a key's first byte, and names a kind
//! of row.
//!
//! An id that rises with time falls in the ranges of few checkpoints, so the others need not be read.

use serde::{Deserialize, Serialize};

/// The bounds in order: each range begins at an even index and ends at the next.
#[derive(Serialize, Deserialize)]
pub(super) struct KeyRanges(Vec<Vec<u8>>);

impl KeyRanges {
    /// Finds the ranges of `keys`, which are sorted.
    pub fn of(keys: &[&[u8]]) -> Self {
        let groups = keys.chunk_by(|one, next| one.first() == next.first());
        Self(groups.flat_map(|group| [group[0].to_vec(), group[group.len() - 1].to_vec()]).collect())
    }

    fn place(&self, key: &[u8]) -> usize {
        self.0.partition_point(|bound| bound.as_slice() < key)
    }

    /// False only if the checkpoint has no key that starts with `prefix`.
    pub fn may_contain(&self, prefix: &[u8]) -> bool {
        let at = self.place(prefix);
        at % 2 == 1 || self.0.get(at).is_some_and(|bound| bound.starts_with(prefix))
    }

    /// The nearest key on each side of a key that is outside every range.
    pub fn neighbours(&self, key: &[u8]) -> &[Vec<u8>] {
        let at = self.place(key);
        &self.0[at.saturating_sub(1)..self.0.len().min(at + 1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keys_within_the_range_of_a_key_prefix_may_be_present() {
        let key_ranges = KeyRanges::of(&["Hm", "Tbb", "Tc", "Td"].map(str::as_bytes));
        for key in ["", "H", "Hm", "T", "Tb", "Tbb", "Tbz", "Td"] {
            assert!(key_ranges.may_contain(key.as_bytes()), "{key}");
        }
        for (key, neighbours) in
            [("A", "Hm"), ("Hl", "Hm"), ("Hmm", "Hm Tbb"), ("Tba", "Hm Tbb"), ("Tdd", "Td")]
        {
            assert!(!key_ranges.may_contain(key.as_bytes()), "{key}");
            assert_eq!(key_ranges.neighbours(key.as_bytes()).join(&b' '), neighbours.as_bytes());
        }
    }
}
