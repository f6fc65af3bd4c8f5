//! Reads a store for diagnosis only, dropping the prompts and results that make up most of its size.

use crate::item::Item;
use crate::{Diagnosis, Error, History, Store};

/// A [`History`] without its results, and with only the start of each long prompt.
#[derive(Debug)]
pub struct Outline(History);

impl Store {
    /// Like [`Store::read`], in less time and memory, for a diagnosis alone.
    pub fn outline(&self) -> Result<Outline, Error> {
        self.read_with(Item::abridge).map(Outline)
    }
}

impl Outline {
    /// Diagnoses the store, like [`History::diagnose`].
    pub fn diagnose(&self) -> Diagnosis {
        self.0.diagnose()
    }

    /// The tasks' ids, like [`History::ids`].
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.ids()
    }

    /// The start of a task's prompt.
    pub fn title(&self, id: &str) -> Option<String> {
        self.0.title(id)
    }
}
