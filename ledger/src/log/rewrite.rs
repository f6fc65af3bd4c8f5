//! The one way in which what is already in a log changes: it is rewritten beside itself, and switched in one step.

use std::collections::BTreeSet;
use std::sync::Arc;

use batonlog_core::{Erasures, Head, Position};

use super::record::{Feed, Record};
use super::store::Fault;
use super::traits::Log;
use crate::Result;

/// One purge or one trim. Commands go on until [`finish`](Self::finish), and dropping it before then undoes it.
pub(crate) trait Rewrite: Send {
    /// False while another host has one under way. After true, no other can begin.
    fn begin(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn purge(&mut self, purge: &Purge) -> Result<()>;

    /// Puts remnants in the place of the commits up to `base`. It gives the log as that will leave it.
    fn trim(&mut self, base: Head, remnants: Feed<'_>) -> Result<Arc<dyn Log>>;

    /// Switches, and appends the commit that says so, both or neither. The engine appends nothing meanwhile.
    fn finish(&mut self, last: &Record) -> Result<(), Fault>;
}

/// The texts to take out.
pub(crate) struct Purge {
    pub erasures: Erasures,
    /// Every commit that those cover is at one of these.
    pub among: BTreeSet<Position>,
}

impl Purge {
    pub fn apply(&self, mut record: Record) -> Record {
        if self.among.contains(&record.position()) {
            record.erase_if(&self.erasures);
        }
        record
    }
}
