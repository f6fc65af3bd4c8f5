//! The file format of one checkpoint: a header, key ranges, the unfinished state, a Bloom filter, and a sorted table of
//! rows.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use batonlog_core::{Head, Position, Time, stored};
use batonlog_projections::{Boundary, CHECKPOINT_VERSION, Checkpoint, CheckpointData};
use serde::{Deserialize, Serialize};

use super::filter::{self, KeyHash};
use super::key_ranges::KeyRanges;
use super::pages::{PAGE_BYTES, Pages, Section, paginate};
use crate::log::{CheckpointStore, StoredFile};
use crate::threads::lock;
use crate::{Error, Result};

const HEADER_BYTES: usize = 256;
const BLOCK_BYTES: usize = 4 << 10;

pub(super) type TableCursor = grenad::ReaderCursor<Section>;

/// The range of commits that a checkpoint covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub after: Head,
    pub through: Head,
    /// The earliest and the latest of the commits' times, which a clock may have put in any order.
    pub times: Option<(Time, Time)>,
    /// Whether any commit's time is earlier than that of the commit before it.
    pub steps_back: bool,
    /// Whether this is a long checkpoint, which replaces the short ones that it covers.
    pub long: bool,
    /// The replay work of the whole log, up to the end of this span.
    pub replay_cost: u64,
    /// How many rows are unfinished at the end of this span.
    pub unfinished: u64,
}

impl Span {
    pub fn name(&self) -> String {
        format!("v{CHECKPOINT_VERSION}-{:012}-{:012}", self.after.position, self.through.position)
    }

    /// The positions in a checkpoint's name. `None` if the name is of another version.
    pub fn positions_in(name: &str) -> Option<(Position, Position)> {
        let (after, through) = name.strip_prefix(&format!("v{CHECKPOINT_VERSION}-"))?.split_once('-')?;
        after.parse().ok().zip(through.parse().ok()).filter(|(after, through)| after < through)
    }

    pub fn of(data: &CheckpointData, after: Head, through: Head, long: bool) -> Self {
        let (times, Boundary { replay_cost, unfinished, .. }) = (data.times.iter().copied(), data.end);
        let (times, steps_back) = (times.clone().min().zip(times.clone().max()), !times.is_sorted());
        Self { after, through, times, steps_back, long, replay_cost, unfinished }
    }

    pub fn boundary(&self) -> Boundary {
        Boundary {
            position: self.through.position,
            replay_cost: self.replay_cost,
            unfinished: self.unfinished,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct CheckpointHeader {
    span: Span,
    /// Where the key ranges, the unfinished state, the filter and the table end. The sections are contiguous.
    ends: [u64; 4],
}

pub(crate) struct CheckpointFile {
    pub span: Span,
    pub(super) key_ranges: KeyRanges,
    ends: [u64; 4],
    pages: Arc<Pages>,
    lookups: AtomicU32,
    filter: OnceLock<Vec<u8>>,
    /// A cursor over the table, kept so that the table's index is read only once.
    rows: Mutex<Option<TableCursor>>,
}

impl CheckpointFile {
    /// Encodes a checkpoint. A given range of a log always gives the same bytes.
    pub fn build(span: Span, data: CheckpointData) -> Vec<u8> {
        let Checkpoint { unfinished, rows } = data.checkpoint();
        let keys: Vec<_> = rows.iter().map(|(key, _)| key).collect();
        let (filter, key_ranges) = (filter::build(&keys), stored::encoded(&KeyRanges::of(&keys)));
        let mut table = grenad::Writer::builder().block_size(BLOCK_BYTES).memory();
        rows.iter().for_each(|(key, value)| table.insert(key, value).expect("writing to a Vec cannot fail"));
        drop(rows);
        let sections =
            [key_ranges, unfinished, filter, table.into_inner().expect("writing to a Vec cannot fail")];
        let mut content = Vec::with_capacity(HEADER_BYTES + sections.iter().map(Vec::len).sum::<usize>());
        content.resize(HEADER_BYTES, 0);
        let ends = sections.map(|section| {
            content.extend(section);
            content.len() as u64
        });
        let header = stored::encoded(&CheckpointHeader { span, ends });
        content[0] = header.len() as u8;
        content[1..=header.len()].copy_from_slice(&header);
        paginate(&span.name(), &content)
    }

    /// Opens the named checkpoints. A checkpoint that is damaged or gone comes back as `None`.
    pub fn open_all(files: &dyn CheckpointStore, names: &[String]) -> Result<Vec<Option<Self>>> {
        let opened = if names.is_empty() { Vec::new() } else { files.open_all(names, PAGE_BYTES)? };
        names.iter().zip(opened).map(|(name, (file, page))| Self::open(name, file, &page)).collect()
    }

    fn open(name: &str, file: Box<dyn StoredFile>, first_page: &[u8]) -> Result<Option<Self>> {
        let pages = Arc::new(Pages::new(name, file));
        let start = pages.content(0, first_page).unwrap_or_default();
        let header = start.first().and_then(|length| start.get(1..=usize::from(*length)));
        let header = header.and_then(|bytes| stored::decode::<CheckpointHeader>(bytes).ok());
        let Some(CheckpointHeader { span, ends }) = header.filter(|CheckpointHeader { span, ends }| {
            span.name() == name && ends[0] >= HEADER_BYTES as u64 && ends.is_sorted()
        }) else {
            return Ok(None);
        };
        let key_ranges = match start.get(HEADER_BYTES..ends[0] as usize) {
            Some(bytes) => stored::decode(bytes),
            None => match pages.read(HEADER_BYTES as u64..ends[0]) {
                Err(_) if pages.is_damaged() => return Ok(None),
                bytes => stored::decode(&bytes?),
            },
        };
        Ok(key_ranges.ok().map(|key_ranges| Self {
            span,
            key_ranges,
            ends,
            pages,
            lookups: AtomicU32::new(0),
            filter: OnceLock::new(),
            rows: Mutex::default(),
        }))
    }

    pub fn name(&self) -> &str {
        &self.pages.name
    }

    pub fn is_damaged(&self) -> bool {
        self.pages.is_damaged()
    }

    /// Whether the file has been removed, as opposed to damaged.
    pub fn is_gone(&self) -> bool {
        self.pages.file.read(0..1).is_ok_and(|bytes| bytes.is_empty())
    }

    fn section(&self, number: usize) -> Range<u64> {
        self.ends[number - 1]..self.ends[number]
    }

    pub fn unfinished(&self) -> Result<Vec<u8>> {
        self.pages.read(self.section(1))
    }

    /// Whether the stored file is exactly `bytes`.
    pub fn is(&self, bytes: &[u8]) -> Result<bool> {
        Ok(paginate(self.name(), &self.pages.read(0..self.ends[3])?) == bytes)
    }

    /// Calls `read` with a cursor over the table of rows.
    pub(super) fn with_rows<T>(
        &self,
        read: impl FnOnce(&mut TableCursor) -> Result<T, grenad::Error>,
    ) -> Result<T> {
        let mut kept = lock(&self.rows);
        // After an error the table's cursor is not to be used.
        let open = || grenad::Reader::new(Section::new(self.pages.clone(), self.section(3)))?.into_cursor();
        let mut rows = kept.take().map_or_else(open, Ok).map_err(unreadable)?;
        let found = read(&mut rows).map_err(unreadable)?;
        *kept = Some(rows);
        Ok(found)
    }

    pub(super) fn get(&self, key: &[u8], key_hash: &KeyHash) -> Result<Option<Vec<u8>>> {
        // The filter is worth reading only for a host, or a replay, that goes on asking.
        const LOOKUPS_WITHOUT_A_FILTER: u32 = 32;
        let filter = self.filter.get();
        if filter.is_some_and(|filter| !filter::may_contain(filter, key_hash))
            || !self.key_ranges.may_contain(key)
        {
            return Ok(None);
        }
        if filter.is_none() && self.lookups.fetch_add(1, Ordering::Relaxed) >= LOOKUPS_WITHOUT_A_FILTER {
            let _ = self.filter.set(self.pages.read(self.section(2))?);
        }
        self.with_rows(|rows| Ok(rows.move_on_key_equal_to(key)?.map(|(_, value)| value.to_vec())))
    }
}

pub(super) fn unreadable(error: grenad::Error) -> Error {
    Error::Storage(error.to_string())
}
