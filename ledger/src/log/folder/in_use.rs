//! Changes files that another program has open, which Windows resists. On other systems each function is the plain
//! call.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long the ledger waits for a file that is in use. sled's threads and virus scanners let go in far less.
pub(super) const IN_USE_WAIT: Duration = Duration::from_secs(2);
const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;
const ERROR_LOCK_VIOLATION: i32 = 33;
const ERROR_DIR_NOT_EMPTY: i32 = 145;
const ERROR_DELETE_PENDING: i32 = 303;

/// The suffix of a file that [`replace`] has moved out of the way.
const DISPLACED: &str = ".displaced-";

fn code(error: &io::Error) -> Option<i32> {
    error.raw_os_error().filter(|_| cfg!(windows))
}

/// A deleted file may keep its name until its last handle is closed. In a private folder nothing else denies access.
pub(crate) fn is_being_deleted(error: &io::Error) -> bool {
    matches!(code(error), Some(ERROR_ACCESS_DENIED | ERROR_DELETE_PENDING))
}

/// Whether a read failed on a lock. Windows enforces locks, so a file that sled has locked cannot be read.
pub(super) fn is_locked(error: &io::Error) -> bool {
    code(error) == Some(ERROR_LOCK_VIOLATION)
}

/// Repeats `attempt` for up to `limit` while Windows refuses it because another program has the file open.
///
/// Editors and virus scanners do that for a moment at a time. On other systems `attempt` runs once.
pub fn retry_while_in_use<T>(limit: Duration, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let is_in_use = |error: &io::Error| {
        is_being_deleted(error)
            || is_locked(error)
            || matches!(code(error), Some(ERROR_SHARING_VIOLATION | ERROR_DIR_NOT_EMPTY))
    };
    let began = Instant::now();
    loop {
        match attempt() {
            Err(error) if is_in_use(&error) && began.elapsed() < limit => {
                std::thread::sleep(Duration::from_millis(5))
            }
            done => return done,
        }
    }
}

/// Removes a file, or a folder with all that is in it, if it is there.
pub(super) fn remove_all(path: &Path) -> io::Result<()> {
    let remove = || if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match retry_while_in_use(IN_USE_WAIT, remove) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Puts `from` in the place of `to`.
///
/// NTFS does so in one step even if `to` is open. Where that is refused, as on FAT and under Wine, `to` is moved out
/// of the way first. Between the steps [`open`] finds it there, and after a crash [`put_back`] does.
pub(super) fn replace(from: &Path, to: &Path) -> io::Result<()> {
    retry_while_in_use(IN_USE_WAIT, || match fs::rename(from, to) {
        Err(error) if code(&error) == Some(ERROR_ACCESS_DENIED) && to.is_file() => {
            let mut displaced = to.as_os_str().to_owned();
            displaced.push(format!("{DISPLACED}{}", uuid::Uuid::now_v7()));
            fs::rename(to, &displaced)?;
            fs::rename(from, to).inspect_err(|_| drop(fs::rename(&displaced, to)))?;
            // If this fails, `put_back` removes the file at the next opening.
            let _ = fs::remove_file(displaced);
            Ok(())
        }
        renamed => renamed,
    })
}

/// Opens a file for reading, even while it is being replaced.
pub(super) fn open(path: &Path) -> io::Result<File> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            displaced(path).pop().and_then(|last| File::open(last).ok()).map_or_else(|| File::open(path), Ok)
        }
        file => file,
    }
}

/// Undoes a [`replace`] that stopped halfway, and removes the files that finished ones left behind.
pub(super) fn put_back(path: &Path) -> io::Result<()> {
    let mut displaced = displaced(path);
    if let Some(last) = displaced.pop_if(|_| !path.exists()) {
        retry_while_in_use(IN_USE_WAIT, || fs::rename(&last, path))?;
    }
    // A file that a reader has open goes when the reader closes it.
    displaced.iter().for_each(|left| drop(fs::remove_file(left)));
    Ok(())
}

/// The files that [`replace`] has moved away from `path`, oldest first.
fn displaced(path: &Path) -> Vec<PathBuf> {
    let prefix = format!("{}{DISPLACED}", path.file_name().unwrap_or_default().display());
    let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let mut displaced: Vec<_> = entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
        .map(|entry| entry.path())
        .collect();
    displaced.sort();
    displaced
}

/// Waits until nothing has the file open for writing, since only then is its time sure on Windows.
#[cfg_attr(not(windows), expect(unused_variables))]
pub(super) fn await_closing(path: &Path) -> io::Result<()> {
    #[cfg(windows)]
    {
        use std::os::windows::fs::OpenOptionsExt;
        const ALL_BUT_WRITING: u32 = 1 | 4;
        retry_while_in_use(IN_USE_WAIT, || {
            File::options().read(true).share_mode(ALL_BUT_WRITING).open(path)
        })?;
    }
    Ok(())
}

/// Options that open a folder as well as a file. No access is asked for, so no lock or scanner stands in the way.
#[cfg(windows)]
pub(super) fn any_entry() -> fs::OpenOptions {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    File::options().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).clone()
}
