//! The edits that bring back lost records and free stuck tasks: planning them, making them, and taking them back.

mod apply;
mod backup;
mod edit;
mod patch;
mod plan;
mod refill;
mod undo;

use std::collections::HashMap;

pub use self::edit::{Edit, Skipped};
use self::patch::Patch;
use self::refill::Refill;
pub use self::undo::{Left, Undone};
use crate::Store;

/// The edits that a store needs.
#[derive(Clone, Debug)]
pub struct Repair {
    store: Store,
    /// Whether tasks have files of their own, once the lost ones are restored. Otherwise the index is the store.
    has_files: bool,
    /// The restorations and refills, and then one edit for each patch.
    edits: Vec<Edit>,
    refills: HashMap<String, Refill>,
    patches: Vec<Patch>,
    skipped: Vec<Skipped>,
    concerned: Vec<String>,
}

impl Repair {
    /// The edits, in order: restorations, refills, then each chain from its deepest task up, then the rest.
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// The tasks that need a repair but must be left as they are.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// The tasks that must not be running. The store cannot tell, so ask the user before [`Repair::apply`].
    pub fn concerned(&self) -> &[String] {
        &self.concerned
    }
}
