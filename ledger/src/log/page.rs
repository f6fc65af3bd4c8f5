//! What the engine gives a host for one read of the log.

use batonlog_core::{Position, Refusal};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::log::record::Record;

/// Some consecutive commits, or those among them that are about one task.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Page {
    pub records: Vec<Record>,
    /// The last position that was looked at. The next page starts after it.
    pub through: Position,
    /// The last position that a trim has dropped. The records start after it, whatever was asked.
    pub base: Position,
}

impl Page {
    pub const BYTES_MAX: usize = 256 << 10;

    /// Fails if the commits after this position begin with one that was dropped.
    pub fn has_all_after(&self, position: Position) -> Result<()> {
        if position < self.base { Err(Refusal::trimmed(self.base).into()) } else { Ok(()) }
    }
}
