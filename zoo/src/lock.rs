//! The extension's file lock, as the npm package proper-lockfile makes it: an empty directory beside the file.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use crate::Error;
use crate::disk::{self};

/// A holder touches its lock every 10 s. A holder that has not done so for this long is taken to be dead.
pub(crate) const STALE_AFTER: Duration = Duration::from_secs(31);
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LockState {
    Free,
    Held,
    Stale,
}

/// The state of the lock directory at `path`.
pub(crate) fn state(path: &Path) -> LockState {
    match touched(path).map(|time| time.elapsed()) {
        None => LockState::Free,
        Some(Ok(age)) if age > STALE_AFTER => LockState::Stale,
        // A new lock's time can be in the future.
        Some(_) => LockState::Held,
    }
}

/// The lock directory of `file`.
pub(crate) fn path_of(file: &Path) -> PathBuf {
    let mut path = file.as_os_str().to_owned();
    path.push(".lock");
    path.into()
}

fn touched(path: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(path).and_then(|metadata| metadata.modified()).ok()
}

/// Waits until no live writer holds the lock of `file`. Changes nothing.
pub(crate) fn wait_for_release(file: &Path, deadline: Instant) -> Result<LockState, Error> {
    let path = path_of(file);
    loop {
        match state(&path) {
            LockState::Held if Instant::now() >= deadline => return Err(Error::Locked { path }),
            LockState::Held => thread::sleep(POLL),
            state => return Ok(state),
        }
    }
}

/// A held lock. The extension's own writes give up after 2.5 s, so hold it briefly, and only one at a time.
#[derive(Debug)]
pub(crate) struct Lock {
    file: PathBuf,
    taken: Option<SystemTime>,
}

impl Lock {
    pub(crate) fn take(file: &Path, lock_timeout: Duration) -> Result<Self, Error> {
        let (path, deadline) = (path_of(file), Instant::now() + lock_timeout);
        loop {
            if wait_for_release(file, deadline)? == LockState::Stale {
                disk::unless_absent(fs::remove_dir(&path)).map_err(Error::io("remove", &path))?;
            }
            match batonlog::retry_while_in_use(crate::disk::IN_USE_WAIT, || fs::create_dir(&path)) {
                Ok(()) => return Ok(Self { file: file.to_owned(), taken: touched(&path) }),
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(Error::io("create", &path)(cause)),
            }
        }
    }

    /// The file that the lock guards.
    pub(crate) fn file(&self) -> &Path {
        &self.file
    }

    /// Gives the locked file this content, or removes the file if `content` is `None`. Unlike the extension's writes,
    /// a replacement leaves no moment without a file.
    pub(crate) fn replace(&self, content: Option<&[u8]>) -> Result<(), Error> {
        let Some(bytes) = content else {
            self.check()?;
            disk::remove(&self.file)?;
            return disk::sync_folder_of(&self.file);
        };
        disk::write_via_draft(&self.file, bytes, &self.file, || self.check())
    }

    /// Fails if we were paused for so long that another writer broke the lock.
    fn check(&self) -> Result<(), Error> {
        let path = path_of(&self.file);
        if touched(&path) == self.taken { Ok(()) } else { Err(Error::Locked { path }) }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.check().is_ok() {
            // A lock that cannot be removed expires by itself.
            let _ = fs::remove_dir(path_of(&self.file));
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn backdate(file: &Path, seconds: u64) {
        let then = SystemTime::now() - Duration::from_secs(seconds);
        fs::File::open(path_of(file)).unwrap().set_modified(then).unwrap();
    }

    #[test]
    fn a_lock_is_broken_only_once_stale_and_its_old_holder_then_keeps_off() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("record");
        let paused = Lock::take(&file, Duration::ZERO).unwrap();
        backdate(&file, 20);
        assert!(matches!(Lock::take(&file, Duration::ZERO), Err(Error::Locked { .. })));

        backdate(&file, 32);
        let mut second = Lock::take(&file, Duration::ZERO).unwrap();
        backdate(&file, 1); // Within one tick of the file system's clock, the two times would be equal.
        second.taken = touched(&path_of(&file));
        assert!(paused.check().is_err());
        drop(paused);
        assert_eq!(state(&path_of(&file)), LockState::Held);
        drop(second);
        assert_eq!(state(&path_of(&file)), LockState::Free);
    }
}
