//! The two ways in which what is already in a log changes: a purge takes texts out, and a trim replaces its start.

use std::collections::BTreeSet;
use std::sync::Arc;

use batonlog_core::{Erasures, Head, Position};

use super::record::{Feed, Record};
use super::traits::Log;
use crate::Result;
use crate::error::Fault;

/// One purge or one trim. Commands go on beside it. Dropping a trim before [`finish`](Self::finish) undoes it.
pub(crate) trait Rewrite: Send {
    /// Returns false while another host has a rewrite under way. After true, no other can begin.
    fn begin(&mut self) -> Result<bool> {
        Ok(true)
    }

    /// Takes the texts out for good. After a failure or a crash, some may be out already.
    fn purge(&mut self, purge: &Purge) -> Result<()>;

    /// Tells the store's other engines, if it has any, of a trim before this position, for as long as this lasts.
    fn announce_trim(&mut self, _before: Position) -> Result<()> {
        Ok(())
    }

    /// Puts remnants in the place of the commits up to `base`. Returns the log as that will leave it.
    fn trim(&mut self, base: Head, remnants: Feed<'_>) -> Result<Arc<dyn Log>>;

    /// Switches to the trimmed log, and appends the commit that says so, both or neither. The engine appends nothing meanwhile.
    fn finish(&mut self, last: &Record) -> Result<(), Fault>;
}

/// The texts to take out.
pub(crate) struct Purge {
    pub erasures: Erasures,
    /// The positions of all the commits that the erasures cover, and of some others.
    pub among: BTreeSet<Position>,
}

impl Purge {
    pub fn covers(&self, record: &Record) -> bool {
        self.among.contains(&record.position()) && record.is_covered_by(&self.erasures)
    }
}
