//! Keeps the first few of any number of items, so that memory does not grow with the ledger.

use std::collections::BinaryHeap;

/// The `MAX` least items of those offered.
pub struct Best<T, const MAX: usize> {
    kept: BinaryHeap<T>,
    pub offered: usize,
}

impl<T: Ord, const MAX: usize> Default for Best<T, MAX> {
    fn default() -> Self {
        Self { kept: BinaryHeap::new(), offered: 0 }
    }
}

impl<T: Ord, const MAX: usize> Best<T, MAX> {
    pub fn offer(&mut self, item: T) {
        self.offered += 1;
        self.kept.push(item);
        if self.kept.len() > MAX {
            self.kept.pop();
        }
    }

    pub fn in_order(self) -> impl Iterator<Item = T> {
        self.kept.into_sorted_vec().into_iter()
    }
}
