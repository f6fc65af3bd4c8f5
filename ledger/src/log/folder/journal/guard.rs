//! Notices that the folder was deleted, moved or restored from a backup while its keeper had it open.
//!
//! The keeper would otherwise acknowledge commits that nobody will read, and write into another ledger by its path.

use std::fs::File;
use std::io::{self, Read};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use super::format::FRAME_HEADER_BYTES;
use crate::log::folder::shared_file::SharedFile;
use crate::threads::lock;
use crate::{Error, Result};

/// A file's device, and its inode or index on that device.
type FileId = (u64, u64);
type HeaderBytes = [u8; FRAME_HEADER_BYTES];

/// The frame of a usual commit is shorter than this.
const NEAR_BYTES: usize = 1 << 10;

pub(crate) struct FolderGuard {
    path: PathBuf,
    /// The journal, kept open so that no other file can be given its id.
    file: File,
    id: FileId,
    /// The offset and the header of the last frame that is known to be durable.
    last: Mutex<Option<(u64, HeaderBytes)>>,
    ended: OnceLock<Error>,
    retired: AtomicBool,
}

#[cfg(unix)]
fn file_id(file: &File) -> io::Result<FileId> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

#[cfg(windows)]
fn file_id(file: &File) -> io::Result<FileId> {
    winapi_util::file::information(file).map(|file| (file.volume_serial_number(), file.file_index()))
}

#[cfg(windows)]
fn file_id_at(path: &Path) -> io::Result<FileId> {
    use crate::log::folder::in_use::{any_entry, is_being_deleted};
    match any_entry().open(path) {
        Err(error) if is_being_deleted(&error) => Err(io::ErrorKind::NotFound.into()),
        file => file_id(&file?),
    }
}

#[cfg(unix)]
fn file_id_at(path: &Path) -> io::Result<FileId> {
    // Once Linux has been asked for a file's times, the next write changes its inode, and costs more.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
        // An old kernel or a sandbox may lack the call.
        if let Ok(found) = statx(CWD, path, AtFlags::empty(), StatxFlags::INO) {
            return Ok((makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino));
        }
    }
    std::fs::metadata(path).map(|metadata| (metadata.dev(), metadata.ino()))
}

impl FolderGuard {
    pub fn of(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io("read", path))?;
        let id = file_id(&file).map_err(Error::io("read", path))?;
        Ok(Self {
            path: path.into(),
            file,
            id,
            last: Mutex::default(),
            ended: OnceLock::new(),
            retired: AtomicBool::new(false),
        })
    }

    pub fn saw_frame(&self, offset: u64, frame: &[u8]) {
        *lock(&self.last) = frame.first_chunk().map(|header| (offset, *header));
    }

    pub fn saw_frame_at(&self, offset: u64) {
        let mut header = HeaderBytes::default();
        // In a journal with no frame, the bytes there are about to change.
        let is_a_frame = self.read(offset, &mut header).unwrap_or(false) && header[0] != 0;
        *lock(&self.last) = is_a_frame.then_some((offset, header));
    }

    /// Fails for good once the folder is not the one that was opened. Call it before each write by path.
    pub fn check(&self) -> Result<()> {
        self.check_with_end(None)
    }

    /// Like [`check`](Self::check), and also checks that nothing has been written at `end`, where the next frame goes.
    pub fn check_with_end(&self, end: Option<u64>) -> Result<()> {
        self.as_last_checked()?;
        if self.is_retired() {
            return Err(Error::Storage("the journal was opened again meanwhile".into()));
        }
        let Some(change) = self.change(end).map_err(Error::io("read", &self.path))? else { return Ok(()) };
        if self.is_retired() {
            return self.check();
        }
        let folder = self.path.parent().unwrap_or(&self.path).display();
        let ended = Error::HostEnded(format!("the ledger at {folder} was {change} while it was open"));
        Err(self.ended.get_or_init(|| ended).clone())
    }

    /// Stops guarding, because the keeper itself is about to replace or reopen the journal.
    pub fn retire(&self) {
        self.retired.store(true, Ordering::SeqCst);
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::SeqCst)
    }

    pub fn as_last_checked(&self) -> Result<()> {
        self.ended.get().cloned().map_or(Ok(()), Err)
    }

    fn change(&self, end: Option<u64>) -> io::Result<Option<&'static str>> {
        let id = match file_id_at(&self.path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(Some("deleted or moved"));
            }
            id => id?,
        };
        if id != self.id {
            return Ok(Some("replaced"));
        }
        let last = *lock(&self.last);
        let (kept, blank) = match (last, end) {
            // This runs before each commit, so one read covers both the last header and the end.
            (Some((offset, header)), Some(end)) if (offset..offset + NEAR_BYTES as u64).contains(&end) => {
                let now = &mut [0; NEAR_BYTES][..=(end - offset) as usize];
                (self.read(offset, now)? && now.starts_with(&header), now.ends_with(&[0]))
            }
            _ => (
                last.map_or(Ok(true), |(offset, header)| self.has(offset, header))?,
                end.map_or(Ok(true), |end| self.has(end, [0]))?,
            ),
        };
        Ok((!kept || !blank).then_some("written over"))
    }

    fn has<const N: usize>(&self, offset: u64, bytes: [u8; N]) -> io::Result<bool> {
        let mut now = [0; N];
        Ok(self.read(offset, &mut now)? && now == bytes)
    }

    /// Fills `bytes` from `offset`. Returns false if the file ends first.
    fn read(&self, offset: u64, bytes: &mut [u8]) -> io::Result<bool> {
        match SharedFile::at(&self.file, offset).read_exact(bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(false),
            read => read.map(|()| true),
        }
    }
}
