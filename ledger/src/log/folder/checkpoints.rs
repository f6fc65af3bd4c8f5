//! Stores a folder's checkpoints, a file each. The files are not synced: their checksums show any harm from a power
//! cut.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::SystemTime;

use super::disk::Disk;
use super::journal::FolderGuard;
use super::shared_file::SharedFile;
use crate::log::{CheckpointStore, SPACING, StoredFile};
use crate::threads::lock;
use crate::{Error, Result};

pub(super) struct CheckpointFolder {
    pub path: PathBuf,
    /// What a keeper needs to write checkpoints. `None` for a reader.
    pub writer: Option<(Arc<dyn Disk>, Arc<FolderGuard>)>,
}

impl CheckpointFolder {
    fn disk(&self) -> Result<&dyn Disk> {
        let (disk, guard) =
            self.writer.as_ref().ok_or_else(|| Error::Storage("a reader cannot write".into()))?;
        guard.check().map(|()| &**disk)
    }
}

/// Turns "no such file" into `None`.
fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

impl CheckpointStore for CheckpointFolder {
    fn names(&self) -> Result<Vec<String>> {
        let entries = found(fs::read_dir(&self.path)).map_err(Error::io("read", &self.path))?;
        let entries = entries.into_iter().flatten().flatten();
        Ok(entries.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }

    fn open(&self, name: &str) -> Result<Box<dyn StoredFile>> {
        let path = self.path.join(name);
        Ok(Box::new(Checkpoint::open(path.clone()).map_err(Error::io("read", &path))?))
    }

    fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        // The draft is named after its series, since a trim may be writing the next series at the same time.
        let (disk, draft) =
            (self.disk()?, self.path.join(format!("{}.next", name.split('-').next().unwrap_or(name))));
        let put = || {
            fs::create_dir_all(&self.path)?;
            disk.open(&draft, true)?.write_at(0, bytes)?;
            disk.rename(&draft, &self.path.join(name))
        };
        // On a full disk the journal needs the room.
        put().inspect_err(|_| drop(fs::remove_file(&draft))).map_err(Error::io("write to", &self.path))
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.disk().map(|_| self.path.join(name))?;
        found(fs::remove_file(&path)).map(drop).map_err(Error::io("remove", &path))
    }

    fn spacing(&self) -> u64 {
        self.writer.as_ref().and_then(|(disk, _)| disk.checkpoint_spacing()).unwrap_or(SPACING)
    }
}

/// The checkpoints of this process that hold a descriptor, in order of opening.
static HOLDERS: Mutex<VecDeque<Weak<Checkpoint>>> = Mutex::new(VecDeque::new());

/// How many checkpoints may hold a descriptor. The program needs its own, and macOS gives a process 256.
fn holders_max() -> usize {
    const HOLDERS_MAX: u64 = 1024;
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let limit = None::<u64>;
    limit.map_or(HOLDERS_MAX, |limit| HOLDERS_MAX.min(limit / 8)) as usize
}

/// A checkpoint's file. An open file goes on answering after a keeper has removed it, and the newest checkpoints are
/// the ones that get replaced. So those stay open, and any others are opened for each read.
struct Checkpoint {
    path: PathBuf,
    held: Mutex<Option<Arc<File>>>,
    /// Tells the file from a later one of the same name. None if there was no file.
    identity: Option<(u64, Option<SystemTime>)>,
}

fn identity(file: &File) -> io::Result<(u64, Option<SystemTime>)> {
    file.metadata().map(|metadata| (metadata.len(), metadata.modified().ok()))
}

impl Checkpoint {
    fn open(path: PathBuf) -> io::Result<Arc<Self>> {
        let file = found(File::open(&path))?;
        let identity = file.as_ref().map(identity).transpose()?;
        let checkpoint = Arc::new(Self { path, held: Mutex::new(file.map(Arc::new)), identity });
        let mut holders = lock(&HOLDERS);
        holders.retain(|holder| holder.strong_count() > 0);
        holders.push_back(Arc::downgrade(&checkpoint));
        let excess = holders.len().saturating_sub(holders_max());
        holders.drain(..excess).filter_map(|oldest| oldest.upgrade()).for_each(|it| *lock(&it.held) = None);
        Ok(checkpoint)
    }

    fn file(&self) -> io::Result<Option<Arc<File>>> {
        if let Some(file) = lock(&self.held).clone() {
            return Ok(Some(file));
        }
        let Some(file) = found(File::open(&self.path))? else { return Ok(None) };
        Ok((Some(identity(&file)?) == self.identity).then(|| Arc::new(file)))
    }
}

impl StoredFile for Arc<Checkpoint> {
    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let Some(file) = self.file().map_err(Error::io("read", &self.path))? else { return Ok(Vec::new()) };
        let wanted = range.end - range.start;
        let mut bytes = Vec::with_capacity(wanted.min(1 << 20) as usize);
        let read = SharedFile::at(&file, range.start).take(wanted).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(Error::io("read", &self.path))
    }
}
