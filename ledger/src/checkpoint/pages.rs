//! A checkpoint's bytes in pages with a checksum each, so that a reader checks just what it reads.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::log::StoredFile;
use crate::{Error, Result};

pub(super) const PAGE_BYTES: u64 = 4096;
const CONTENT_BYTES: u64 = PAGE_BYTES - 4;
/// How many pages a section reads at a time. The number grows for as long as pages are asked for in order.
const RUN_PAGES: Range<u64> = 2..32;
/// How many short runs of pages a section caches. Lookups of neighbouring keys come back to the same few.
const RUNS_KEPT: usize = 3;

/// A page's checksum covers the file's name and the page's number, so a page is valid only where it was written.
fn checksum(name: &str, number: u64, content: &[u8]) -> [u8; 4] {
    let mut sum = crc32fast::Hasher::new();
    [name.as_bytes(), &number.to_le_bytes(), content].iter().for_each(|bytes| sum.update(bytes));
    sum.finalize().to_le_bytes()
}

pub(super) fn paginate(name: &str, content: &[u8]) -> Vec<u8> {
    let mut file = Vec::with_capacity(content.len() + content.len() / 1000 + 4);
    for (number, page) in (0..).zip(content.chunks(CONTENT_BYTES as usize)) {
        file.extend(checksum(name, number, page));
        file.extend(page);
    }
    file
}

pub(super) struct Pages {
    pub name: String,
    pub file: Box<dyn StoredFile>,
    damaged: AtomicBool,
}

impl Pages {
    pub fn new(name: &str, file: Box<dyn StoredFile>) -> Self {
        Self { name: name.into(), file, damaged: AtomicBool::new(false) }
    }

    /// Whether a read has found the file damaged, truncated or gone.
    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

    pub fn damage(&self) -> Error {
        self.damaged.store(true, Ordering::Relaxed);
        Error::Storage(format!("the checkpoint {} is damaged or gone", self.name))
    }

    /// Reads a range of the content, which is the file without its checksums.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let (first, wanted) = (range.start / CONTENT_BYTES, (range.end - range.start) as usize);
        let mut content = self.read_pages(first..range.end.div_ceil(CONTENT_BYTES))?;
        content.drain(..content.len().min((range.start % CONTENT_BYTES) as usize));
        content.truncate(wanted);
        if content.len() == wanted { Ok(content) } else { Err(self.damage()) }
    }

    /// Reads the content of as many of these pages as the file has.
    fn read_pages(&self, pages: Range<u64>) -> Result<Vec<u8>> {
        self.content(pages.start, &self.file.read(pages.start * PAGE_BYTES..pages.end * PAGE_BYTES)?)
    }

    /// Checks and strips the checksums of `bytes`, which begin with page number `first`.
    pub fn content(&self, first: u64, bytes: &[u8]) -> Result<Vec<u8>> {
        let mut content = Vec::with_capacity(bytes.len());
        for (number, page) in (first..).zip(bytes.chunks(PAGE_BYTES as usize)) {
            match page.split_first_chunk() {
                Some((sum, page)) if *sum == checksum(&self.name, number, page) => content.extend(page),
                _ => return Err(self.damage()),
            }
        }
        Ok(content)
    }
}

/// A range of the content, read as a file of its own.
#[derive(Clone)]
pub(super) struct Section {
    pages: Arc<Pages>,
    range: Range<u64>,
    offset: u64,
    /// The cached runs of pages, each as its offset and its bytes. The last is the newest.
    runs: Vec<(u64, Vec<u8>)>,
}

impl Section {
    pub fn new(pages: Arc<Pages>, range: Range<u64>) -> Self {
        Self { pages, offset: range.start, range, runs: Vec::new() }
    }

    fn run(&mut self) -> Result<&[u8]> {
        let offset = self.offset;
        let has_offset =
            |(start, bytes): &(u64, Vec<u8>)| (*start..start + bytes.len() as u64).contains(&offset);
        if !self.runs.iter().any(has_offset) {
            let continued = self.runs.last().filter(|(start, bytes)| start + bytes.len() as u64 == offset);
            let count = continued.map_or(0, |(_, bytes)| 4 * bytes.len() as u64 / CONTENT_BYTES);
            let first = offset / CONTENT_BYTES;
            let run = self.pages.read_pages(first..first + count.clamp(RUN_PAGES.start, RUN_PAGES.end))?;
            self.runs.retain(|(_, bytes)| bytes.len() as u64 <= RUN_PAGES.start * CONTENT_BYTES);
            self.runs.drain(..self.runs.len().saturating_sub(RUNS_KEPT - 1));
            self.runs.push((first * CONTENT_BYTES, run));
        }
        let (start, bytes) =
            self.runs.iter().find(|run| has_offset(run)).ok_or_else(|| self.pages.damage())?;
        Ok(&bytes[(offset - start) as usize..])
    }
}

impl Read for Section {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        let wanted = to.len().min(self.range.end.saturating_sub(self.offset) as usize);
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.run().map_err(io::Error::other)?.read(&mut to[..wanted])?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for Section {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => self.range.start.checked_add(offset),
            SeekFrom::End(offset) => self.range.end.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.offset.checked_add_signed(offset),
        };
        self.offset =
            offset.filter(|offset| *offset >= self.range.start).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset - self.range.start)
    }
}
