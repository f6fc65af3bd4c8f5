//! What a store gives for one read.

use batonlog_core::Position;
use serde::{Deserialize, Serialize};

use crate::record::Record;

/// A stretch of the log.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Page {
    pub records: Vec<Record>,
    /// The last position that was looked at. The next page starts after it.
    pub through: Position,
}

impl Page {
    pub const BYTES_MAX: usize = 256 << 10;

    /// As many of these records, which follow `after` with no gap, as make a page.
    pub fn of<'a>(after: Position, records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut bytes = 0;
        let fits = |record: &&Record| {
            let before = bytes;
            bytes += record.bytes().len();
            before < Self::BYTES_MAX
        };
        let records: Vec<_> = records.into_iter().take_while(fits).cloned().collect();
        Self { through: records.last().map_or(after, Record::position), records }
    }
}
