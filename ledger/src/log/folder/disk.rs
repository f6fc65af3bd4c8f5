//! The few calls through which the journal and the checkpoints change the disk, so that tests can fail each of them.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use super::{boot, in_use};

/// A filesystem.
pub trait Disk: Send + Sync {
    /// Opens a file for writing. With `create` it is made, or emptied.
    fn open(&self, path: &Path, create: bool) -> io::Result<Box<dyn DiskFile>>;
    /// Replaces `to` in one step.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Makes a folder's entries durable.
    fn sync_folder(&self, path: &Path) -> io::Result<()>;
    /// Something that changes whenever unsynced writes may have been lost, if the system has such a thing.
    fn boot(&self) -> Option<String>;
    /// The replay work between checkpoints, for a test that needs many of them.
    fn checkpoint_spacing(&self) -> Option<u64> {
        None
    }
}

/// A file that is open for writing.
pub trait DiskFile: Send {
    /// Writes all the bytes, or fails having written any part of them.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// Writes zeros, to make room for later writes.
    fn write_zeros(&mut self, offset: u64, count: usize) -> io::Result<()> {
        self.write_at(offset, &vec![0; count])
    }
    /// Makes the file's bytes and length durable.
    fn sync(&mut self) -> io::Result<()>;
}

/// The operating system's filesystem.
#[derive(Debug)]
pub struct OsDisk;

impl Disk for OsDisk {
    fn open(&self, path: &Path, create: bool) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(File::options().write(true).create(create).truncate(create).open(path)?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        in_use::replace(from, to)
    }

    #[cfg(unix)]
    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }

    /// Windows does not promise that a folder can be synced, so a refusal is no error.
    #[cfg(windows)]
    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        use std::os::windows::fs::OpenOptionsExt;
        const GENERIC_WRITE: u32 = 0x4000_0000;
        let _ =
            in_use::any_entry().access_mode(GENERIC_WRITE).open(path).and_then(|folder| folder.sync_all());
        Ok(())
    }

    fn boot(&self) -> Option<String> {
        boot::id()
    }
}

impl DiskFile for File {
    #[cfg(unix)]
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::write_all_at(self, bytes, offset)
    }

    #[cfg(windows)]
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.seek(SeekFrom::Start(offset))?;
        self.write_all(bytes)
    }

    /// A page at a time: Linux caches one large write as one large page, and each small write to that is slower.
    fn write_zeros(&mut self, offset: u64, count: usize) -> io::Result<()> {
        const PAGE: [u8; 4096] = [0; 4096];
        self.seek(SeekFrom::Start(offset))?;
        (0..count)
            .step_by(PAGE.len())
            .try_for_each(|done| self.write_all(&PAGE[..PAGE.len().min(count - done)]))
    }

    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }
}
