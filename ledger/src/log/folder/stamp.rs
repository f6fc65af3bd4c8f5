//! The stamp: a small file that records how far the log had come, and whether sled can be opened without a check.
//!
//! sled rewrites a damaged store as it opens it, and may then answer from an older state without a word. So it
//! is opened only if nothing but a keeper has touched it, and nothing that a keeper wrote can have been lost.
//!
//! sled is trusted if the last keeper closed cleanly or the system has not restarted, and sled's files have the lengths
//! and times that the keeper left, unless it died as it wrote them. A system that gives no id of its boot rebuilds sled
//! after every kill.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use batonlog_core::{Digest, Head, stored};
use serde::{Deserialize, Serialize};

use super::in_use::await_closing;

/// Every stamp is this long, so that writing one needs no room on the disk.
const STAMP_BYTES: usize = 256;
/// The coarsest tick of a filesystem's clock.
const TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// The log has at least this commit.
    pub head: Head,
    pub sled: Sled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Sled {
    /// A keeper went on without sled.
    Unused,
    /// A keeper was writing to sled. A kill leaves sled sound, and a power cut may not.
    Writing { boot: Option<String> },
    /// A keeper had the folder, and had written all of sled out.
    Idle { boot: Option<String>, files: Digest },
    /// The journal was sealed at `head`, and sled was closed with every commit.
    Closed { files: Digest, journal: Digest },
}

impl Stamp {
    pub fn read(path: &Path) -> Option<Self> {
        let bytes = fs::read(path).ok()?;
        let (sum, rest) = bytes.split_first_chunk()?;
        let (length, rest) =
            rest.split_first().filter(|_| crc32fast::hash(rest) == u32::from_le_bytes(*sum))?;
        stored::decode(rest.get(..usize::from(*length))?).ok()
    }

    pub fn write(&self, path: &Path) -> io::Result<File> {
        let mut bytes = vec![0; 5];
        stored::encode(self, &mut bytes);
        bytes[4] = (bytes.len() - 5) as u8;
        bytes.resize(STAMP_BYTES, 0);
        let sum = crc32fast::hash(&bytes[4..]);
        bytes[..4].copy_from_slice(&sum.to_le_bytes());
        let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
        file.write_all(&bytes).map(|()| file)
    }

    /// Whether the keeper closed cleanly, so that no commit came after `head`.
    pub fn is_final(&self) -> bool {
        matches!(self.sled, Sled::Closed { .. })
    }

    pub fn sled_is_trusted(&self, sled: &Path, journal_path: &Path, boot_now: &Option<String>) -> bool {
        let untouched =
            |path: &Path, state, digest: &Digest| fingerprint(path, state).is_ok_and(|now| now == *digest);
        match &self.sled {
            Sled::Unused => false,
            Sled::Writing { boot } => boot.is_some() && boot == boot_now,
            Sled::Idle { boot, files } => {
                boot.is_some() && boot == boot_now && untouched(sled, FileState::Open, files)
            }
            Sled::Closed { files, journal } => {
                untouched(sled, FileState::Closed, files)
                    && untouched(journal_path, FileState::Closed, journal)
            }
        }
    }
}

/// Every file at or under a path, in order.
pub(crate) fn files_under(path: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut next) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = next.pop() {
        if fs::symlink_metadata(&path)?.is_dir() {
            next.extend(fs::read_dir(&path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?);
        } else {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Whether the keeper had the files open when it stamped them. On Windows their times are then not yet sure.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FileState {
    Open,
    Closed,
}

impl FileState {
    fn has_times(self) -> bool {
        self == Self::Closed || !cfg!(windows)
    }
}

/// The files under `path`, without sled's blobs. sled deletes those at any time, even once it is closed, and each has
/// its own checksum.
fn lasting_files(path: &Path) -> io::Result<impl Iterator<Item = PathBuf>> {
    let blobs = path.join("blobs");
    Ok(files_under(path)?.into_iter().filter(move |file| !file.starts_with(&blobs)))
}

/// The [`fingerprint`] to put in a stamp. Recent times are set back first, so that a change within the same tick of the
/// filesystem's clock still shows.
pub(crate) fn backdate_and_fingerprint(path: &Path, state: FileState) -> io::Result<Digest> {
    let a_tick_ago = SystemTime::now() - TICK;
    for file in lasting_files(path)?.filter(|_| state.has_times()) {
        await_closing(&file)?;
        if fs::metadata(&file)?.modified()? > a_tick_ago {
            File::options().write(true).open(&file)?.set_modified(a_tick_ago)?;
        }
    }
    fingerprint(path, state)
}

/// A digest of the names, lengths and times of the files under `path`.
pub(crate) fn fingerprint(path: &Path, state: FileState) -> io::Result<Digest> {
    let mut fingerprint = Vec::new();
    for file in lasting_files(path)? {
        let (name, metadata) =
            (file.file_name().unwrap_or_default().as_encoded_bytes(), fs::metadata(&file)?);
        let time = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH).ok();
        let time = time.filter(|_| state.has_times()).unwrap_or_default();
        stored::encode(&(name, metadata.len(), time), &mut fingerprint);
    }
    Ok(blake3::hash(&fingerprint).into())
}
