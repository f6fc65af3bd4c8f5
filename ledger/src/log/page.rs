//! What a store gives for one read.

use batonlog_core::Position;
use serde::{Deserialize, Serialize};

use crate::log::record::Record;

/// A stretch of the log.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Page {
    pub records: Vec<Record>,
    /// The last position that was looked at. The next page starts after it.
    pub through: Position,
}

impl Page {
    pub const BYTES_MAX: usize = 256 << 10;
}
