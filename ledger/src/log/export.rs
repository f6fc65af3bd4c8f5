//! The log as JSON Lines: a commit to a line, with all that is needed to work out its hash again.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use batonlog_core::{Commit, Digest, Head, HostId, Position, stored};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde::{Deserialize, Serialize};

use super::entries::Entries;
use super::traits::{Chunk, Log};
use crate::log::record::{Record, check_format};
use crate::threads::lock;
use crate::{Error, FORMAT, Result};

/// Far more than the largest commit that the default limits allow.
const LINE_BYTES_MAX: u64 = 256 << 20;

#[derive(Serialize)]
struct ExportLine<'a> {
    /// `None` in the only line of an empty ledger. That line keeps an empty file from passing for an export.
    #[serde(flatten)]
    commit: Option<&'a Commit>,
    #[serde(flatten)]
    chain: ChainFields,
}

/// The fields that a line has beside its commit, from which the hash chain is rebuilt.
#[derive(Serialize, Deserialize)]
struct ChainFields {
    format: u32,
    /// `HostId` is borrowed for its encoding: like a salt, it is 16 bytes in hex.
    salts: Vec<HostId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    erased: Option<Erased>,
    hash: Digest,
    /// Marks the last line. Otherwise a file that was truncated between two lines would look complete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    last: bool,
}

/// What the hash needs of a commit that no longer has its texts.
#[derive(Serialize, Deserialize)]
struct Erased {
    #[serde(with = "hex")]
    body: Vec<u8>,
    digests: Vec<Digest>,
}

pub(crate) fn write(entries: &mut Entries, to: impl Write) -> Result<Head> {
    let failed = |error| Error::Storage(format!("cannot write the export: {error}"));
    let mut to = BufWriter::new(to);
    let mut write = |commit: Option<&Commit>, chain| {
        serde_json::to_writer(&mut to, &ExportLine { commit, chain })?;
        to.write_all(b"\n")
    };
    let mut next = entries.next_record();
    if matches!(next, Ok(None)) {
        let hash = Digest::default();
        write(None, ChainFields { format: FORMAT, salts: Vec::new(), erased: None, hash, last: true })
            .map_err(failed)?;
    }
    while let Some((record, commit)) = next? {
        next = entries.next_record();
        let salts = record.salts().into_iter().map(HostId::from_bytes).collect();
        let chain = ChainFields {
            format: record.format(),
            salts,
            erased: record.erased().map(|(body, digests)| Erased { body: body.into(), digests }),
            hash: record.head().hash,
            last: matches!(next, Ok(None)),
        };
        write(Some(&commit), chain).map_err(failed)?;
    }
    to.flush().map_err(failed).map(|()| entries.head())
}

pub(crate) struct Export {
    path: PathBuf,
    /// The reader as the last read left it, so that reading in order does not start the file again.
    reader: Mutex<Option<ExportReader>>,
}

impl Export {
    pub fn open(path: &Path) -> Result<Self> {
        let mut reader = ExportReader::open(path)?;
        // Only the start of the file is checked, so that a large file of something else is refused quickly.
        let start = reader.file.fill_buf().map_err(Error::io("read", path))?.trim_ascii_start();
        let is_export = start.is_empty()
            || start.starts_with(b"{") && reader.advance().is_ok() && reader.line.contains("\"salts\"");
        let refused = || {
            Error::NotALedger(format!("{} is not a ledger's folder, nor an export of one", path.display()))
        };
        is_export.then(|| Self { path: path.into(), reader: Mutex::default() }).ok_or_else(refused)
    }
}

impl Log for Export {
    fn read(&self, after: Position, bytes: usize) -> Result<Chunk> {
        let mut kept = lock(&self.reader);
        let mut reader = kept
            .take()
            .filter(|reader| reader.head.position <= after)
            .map_or_else(|| ExportReader::open(&self.path), Ok)?;
        while reader.head.position < after {
            if reader.next()?.is_none() {
                return Ok(Chunk::default());
            }
        }
        let (mut chunk, mut taken) = (Chunk { previous_hash: Some(reader.head.hash), ..Chunk::default() }, 0);
        while taken <= bytes {
            match reader.next() {
                Ok(Some(record)) => {
                    taken += record.bytes().len();
                    chunk.records.push(record);
                }
                Ok(None) => break,
                Err(error) if chunk.records.is_empty() => return Err(error),
                // Return the good records. The next read starts the file again, and reports the error.
                Err(_) => return Ok(chunk),
            }
        }
        chunk.progress = (reader.read.min(reader.length), reader.length);
        *kept = Some(reader);
        Ok(chunk)
    }
}

struct ExportReader {
    path: PathBuf,
    file: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    line: String,
    read: u64,
    length: u64,
    head: Head,
    saw_last_line: bool,
}

impl ExportReader {
    fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io("read", path))?;
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        let (path, file) = (path.into(), BufReader::new(DecodeReaderBytesBuilder::new().build(file)));
        Ok(Self {
            path,
            file,
            line: String::new(),
            read: 0,
            length,
            head: Head::default(),
            saw_last_line: false,
        })
    }

    /// Reads the next line that is not blank, if there is one.
    fn advance(&mut self) -> std::io::Result<bool> {
        loop {
            self.line.clear();
            let bytes = (&mut self.file).take(LINE_BYTES_MAX).read_line(&mut self.line)?;
            self.read += bytes as u64;
            if bytes == 0 || !self.line.trim().is_empty() {
                return Ok(bytes > 0);
            }
        }
    }

    fn next(&mut self) -> Result<Option<Record>> {
        let (head, position) = (self.head, self.head.position + 1);
        let damaged = |reason: &dyn std::fmt::Display| {
            Error::damaged(position, format_args!("in the export, {reason}"))
        };
        if !self.advance().map_err(|error| damaged(&error))? {
            return if self.saw_last_line { Ok(None) } else { Err(damaged(&"the last lines are missing")) };
        }
        let chain: ChainFields = serde_json::from_str(&self.line).map_err(|error| damaged(&error))?;
        check_format(chain.format, &self.path.display())?;
        if chain.last && position == 1 && chain.hash == head.hash {
            self.saw_last_line = true;
            return Ok(None);
        }
        let commit: Commit = serde_json::from_str(&self.line).map_err(|error| damaged(&error))?;
        // A trimmed ledger begins with a remnant, at any position.
        let base = commit.remnant().map(|(_, base)| base);
        let position = if position == 1 && base.is_some() { commit.position.max(1) } else { position };
        let before = Head { position: position - 1, ..head };
        let mut record = match &chain.erased {
            Some(Erased { body, digests }) => Record::seal_erased(body, digests, before),
            None => {
                let mut salts = chain.salts.iter().map(|salt| *salt.as_bytes());
                let packed = stored::pack_as(chain.format, &commit).map_err(|error| damaged(&error))?;
                Record::seal_packed(packed, before, || salts.next().unwrap_or_default())
            }
        };
        if base == Some(position) {
            record = record.joined_to(chain.hash);
        }
        let says_the_same = |mut stored: Commit| {
            stored.erased.clear();
            stored == commit
        };
        if record.head() != (Head { position, hash: chain.hash })
            || chain.erased.is_some() && !record.commit().is_ok_and(says_the_same)
        {
            return Err(damaged(&"the line does not match its hash"));
        }
        (self.head, self.saw_last_line) = (record.head(), chain.last);
        Ok(Some(record))
    }
}
