//! Reads an open file at any offset, so that many threads can share it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

pub(super) struct SharedFile<'a> {
    file: &'a File,
    offset: u64,
}

impl<'a> SharedFile<'a> {
    pub fn at(file: &'a File, offset: u64) -> Self {
        Self { file, offset }
    }
}

impl Read for SharedFile<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(self.file, to, self.offset)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(self.file, to, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for SharedFile<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.offset = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(by) => self.offset.checked_add_signed(by).ok_or(io::ErrorKind::InvalidInput)?,
            // Nothing relies on the file's own offset.
            SeekFrom::End(_) => self.file.seek(to)?,
        };
        Ok(self.offset)
    }
}
