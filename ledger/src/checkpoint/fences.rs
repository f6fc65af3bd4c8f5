//! The first and the last key on each shelf of a checkpoint. Ids that rise with time are then in few checkpoints'
//! ranges, and the others need not be read.

use serde::{Deserialize, Serialize};

/// In order, so each range begins at an even place and ends at the next.
#[derive(Serialize, Deserialize)]
pub(super) struct Fences(Vec<Vec<u8>>);

impl Fences {
    /// The keys are in order.
    pub fn of(keys: &[&[u8]]) -> Self {
        let shelves = keys.chunk_by(|one, next| one.first() == next.first());
        Self(shelves.flat_map(|shelf| [shelf[0].to_vec(), shelf[shelf.len() - 1].to_vec()]).collect())
    }

    fn place(&self, key: &[u8]) -> usize {
        self.0.partition_point(|fence| fence.as_slice() < key)
    }

    /// False only if the checkpoint has no key that starts so.
    pub fn admit(&self, prefix: &[u8]) -> bool {
        let at = self.place(prefix);
        at % 2 == 1 || self.0.get(at).is_some_and(|fence| fence.starts_with(prefix))
    }

    /// The nearest key on each side of one that it does not admit.
    pub fn beside(&self, key: &[u8]) -> &[Vec<u8>] {
        let at = self.place(key);
        &self.0[at.saturating_sub(1)..self.0.len().min(at + 1)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_admits_what_is_within_a_shelf_and_nothing_else() {
        let fences = Fences::of(&["Hm", "Tbb", "Tc", "Td"].map(str::as_bytes));
        for key in ["", "H", "Hm", "T", "Tb", "Tbb", "Tbz", "Td"] {
            assert!(fences.admit(key.as_bytes()), "{key}");
        }
        for (key, beside) in [("A", "Hm"), ("Hl", "Hm"), ("Hmm", "Hm Tbb"), ("Tba", "Hm Tbb"), ("Tdd", "Td")]
        {
            assert!(!fences.admit(key.as_bytes()), "{key}");
            assert_eq!(fences.beside(key.as_bytes()).join(&b' '), beside.as_bytes());
        }
    }
}
