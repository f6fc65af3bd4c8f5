//! Seams for this project's fault tests and fuzzers. Nothing here is promised to hosts.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use batonlog_core::Head;

use crate::engine::Engine;
pub use crate::folder::disk::{Disk, DiskFile, OsDisk};
use crate::folder::journal::{Mark, Reader, format};
use crate::store::MemoryStore;
use crate::{Options, Result};

/// Makes the journal's writes go through `disk`.
pub fn with_disk(mut options: Options, disk: Arc<dyn Disk>) -> Options {
    options.disk = disk;
    options
}

/// The bytes that a journal of this format starts with.
pub fn journal_header(version: u32) -> Vec<u8> {
    format::header(version)
}

/// Reads bytes as a journal, down to its commits.
pub fn read_journal(bytes: &[u8]) -> Result<Head> {
    let (mut reader, mut head) =
        (Reader::over(Cursor::new(bytes), Path::new("journal"), Mark::default())?, Head::default());
    while let Some(records) = reader.next()? {
        for record in records {
            // Decoded first, since a fuzzer cannot get past the hash.
            record.commit()?;
            record.follows(head)?;
            head = record.head();
        }
    }
    Ok(head)
}

/// What a keeper answers to a peer that sends these bytes.
pub fn converse(mut bytes: &[u8]) -> Vec<u8> {
    let (engine, mut answer) = (Engine::start(Box::new(MemoryStore::default()), Arc::default()), Vec::new());
    let _ = crate::share::keeper::converse(&engine, &mut bytes, &mut answer);
    answer
}
