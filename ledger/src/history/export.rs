//! The log as JSON Lines: a commit to a line, with all that is needed to work out its hash again.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use batonlog_core::{Commit, Digest, Head, HostId, stored};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde::{Deserialize, Serialize};

use super::{Entries, Records, Source};
use crate::folder::journal::format::check_version;
use crate::record::Record;
use crate::{Error, FORMAT, Result};

/// Far more than the largest commit that the default limits allow.
const LINE_BYTES_MAX: u64 = 256 << 20;

#[derive(Serialize)]
struct Line<'a> {
    /// None in the one line of an empty ledger, which an empty file must not pass for.
    #[serde(flatten)]
    commit: Option<&'a Commit>,
    #[serde(flatten)]
    link: Link,
}

#[derive(Serialize, Deserialize)]
struct Link {
    format: u32,
    /// A host's id is 16 bytes in hex, as a salt is.
    salts: Vec<HostId>,
    hash: Digest,
    /// Without it, a file cut at the end of a line would pass for the whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    last: bool,
}

pub(super) fn write(entries: &mut Entries, to: impl Write) -> Result<Head> {
    let failed = |error| Error::Storage(format!("cannot write the export: {error}"));
    let mut to = BufWriter::new(to);
    let mut write = |commit: Option<&Commit>, link| {
        serde_json::to_writer(&mut to, &Line { commit, link })?;
        to.write_all(b"\n")
    };
    let mut next = entries.next_record();
    if matches!(next, Ok(None)) {
        write(None, Link { format: FORMAT, salts: Vec::new(), hash: Digest::default(), last: true })
            .map_err(failed)?;
    }
    while let Some((record, commit)) = next? {
        next = entries.next_record();
        let salts = record.salts()?.into_iter().map(HostId::from_bytes).collect();
        let link = Link {
            format: record.format()?,
            salts,
            hash: record.head().hash,
            last: matches!(next, Ok(None)),
        };
        write(Some(&commit), link).map_err(failed)?;
    }
    to.flush().map_err(failed).map(|()| entries.head())
}

pub(super) struct Export(PathBuf);

impl Export {
    pub fn open(path: &Path) -> Result<Self> {
        let export = Self(path.into());
        let mut lines = export.lines()?;
        // Only its start is looked at, so that a large file of something else is refused quickly.
        let start = lines.file.fill_buf().map_err(Error::io("read", path))?.trim_ascii_start();
        let is_one = start.is_empty()
            || start.starts_with(b"{") && lines.advance().is_ok() && lines.line.contains("\"salts\"");
        if !is_one {
            return Err(Error::NotALedger(format!(
                "{} is not a ledger's folder, nor an export of one",
                path.display()
            )));
        }
        Ok(export)
    }

    fn lines(&self) -> Result<Lines> {
        let file = File::open(&self.0).map_err(Error::io("read", &self.0))?;
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        let file = BufReader::new(DecodeReaderBytesBuilder::new().build(file));
        Ok(Lines { path: self.0.clone(), file, line: String::new(), read: 0, length, whole: false })
    }
}

impl Source for Export {
    fn records(&self) -> Result<Box<dyn Records>> {
        Ok(Box::new(self.lines()?))
    }
}

struct Lines {
    path: PathBuf,
    file: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    line: String,
    read: u64,
    length: u64,
    whole: bool,
}

impl Lines {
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
}

impl Records for Lines {
    fn next(&mut self, head: Head) -> Result<Option<Record>> {
        let position = head.position + 1;
        let damaged = |reason: &dyn std::fmt::Display| {
            Error::damaged(position, format_args!("in the export, {reason}"))
        };
        if !self.advance().map_err(|error| damaged(&error))? {
            return if self.whole { Ok(None) } else { Err(damaged(&"the last lines are missing")) };
        }
        let link: Link = serde_json::from_str(&self.line).map_err(|error| damaged(&error))?;
        check_version(link.format, &self.path.display())?;
        if link.last && position == 1 && link.hash == head.hash {
            self.whole = true;
            return Ok(None);
        }
        let commit = serde_json::from_str(&self.line).map_err(|error| damaged(&error))?;
        let mut salts = link.salts.iter().map(|salt| *salt.as_bytes());
        let packed = stored::pack_as(link.format, &commit).map_err(|error| damaged(&error))?;
        let record = Record::seal_packed(packed, head, || salts.next().unwrap_or_default());
        if record.head() != (Head { position, hash: link.hash }) {
            return Err(damaged(&"the line does not match its hash"));
        }
        self.whole = link.last;
        Ok(Some(record))
    }

    fn progress(&self) -> (u64, u64) {
        (self.read.min(self.length), self.length)
    }
}
