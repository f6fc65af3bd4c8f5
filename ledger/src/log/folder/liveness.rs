//! Which hosts are alive, and which one is the keeper. Both are file locks that the system drops when a process dies.
//!
//! The standard library opens files close-on-exec, so the processes that a host spawns do not inherit them.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use batonlog_core::HostId;
use same_file::Handle;

use super::in_use::{IN_USE_WAIT, is_being_deleted, retry_while_in_use};
use super::layout::Layout;
#[cfg(target_os = "linux")]
use super::lock_watch::LockWatch;
use crate::{Error, Result};

/// An exclusive lock on a file.
pub(crate) struct FileLock(Handle);

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec has the file open too.
        let _ = self.0.as_file().unlock();
    }
}

impl FileLock {
    fn is_at(&self, path: &Path) -> bool {
        Handle::from_path(path).is_ok_and(|named| named == self.0)
    }

    fn attempt(path: &Path, file: io::Result<File>) -> Result<Option<Self>> {
        let file = file.and_then(Handle::from_file).map_err(Error::io("open", path))?;
        match file.as_file().try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io("lock", path)(error)),
        }
    }
}

/// The keeper's lock, which is the right to write the journal and sled.
pub(crate) struct KeeperLock {
    /// People delete lock files that look stale, so the folder is locked too. Windows refuses the deletion.
    folder: Option<FileLock>,
    _file: FileLock,
}

impl KeeperLock {
    /// Whether the folder that was locked has been moved or replaced, so that its path is now another keeper's.
    pub fn is_displaced(&self, layout: &Layout) -> bool {
        !self.folder.as_ref().is_none_or(|folder| folder.is_at(layout.folder()))
    }
}

/// Takes the keeper's lock. `None` if another host has it.
pub(crate) fn try_keep(layout: &Layout) -> Result<Option<KeeperLock>> {
    let (path, folder) = (layout.keeper_lock(), layout.folder());
    let mut options = File::options();
    // FILE_SHARE_READ and FILE_SHARE_WRITE, without FILE_SHARE_DELETE.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 1 | 2);
    let file =
        retry_while_in_use(IN_USE_WAIT, || options.write(true).create(true).truncate(false).open(&path));
    let Some(file) = FileLock::attempt(&path, file)? else { return Ok(None) };
    Ok(match FileLock::attempt(folder, File::open(folder)) {
        Ok(None) => None,
        held => Some(KeeperLock { folder: held.unwrap_or(None), _file: file }),
    })
}

/// A host's lock on its file in `hosts/`. The host counts as alive for as long as it holds this.
pub(crate) struct HostLock {
    path: PathBuf,
    lock: FileLock,
}

impl HostLock {
    pub fn begin(layout: &Layout, host: HostId) -> Result<Self> {
        let path = layout.host_lock(host);
        // The file is locked before it gets its name, or a sweep could take it for a dead host's.
        let unnamed = path.with_extension("new");
        let begin = || {
            let file = File::create(&unnamed)?;
            // The file's length tells this host from one of format 1, whose file is empty. The length takes no disk
            // space.
            file.set_len(crate::FORMAT.into())?;
            file.lock()?;
            let held = FileLock(Handle::from_file(file)?);
            retry_while_in_use(IN_USE_WAIT, || fs::rename(&unnamed, &path)).map(|()| held)
        };
        let lock = begin().map_err(Error::io("write to", layout.folder()))?;
        Ok(Self { path, lock })
    }

    /// Whether the lock file is still there. If not, the folder at that path is not the one that the host opened.
    pub fn is_in_place(&self) -> bool {
        self.lock.is_at(&self.path)
    }
}

impl Drop for HostLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Removes the lock file of a host whose connection has ended, if the host has died. Nothing else would notice a host
/// that died before it joined.
pub(crate) fn clear_up_after(layout: &Layout, host: HostId) {
    let mut probe = LivenessProbe { removes: true, ..LivenessProbe::new(layout.clone(), None) };
    // A dying process may close its socket before its lock.
    for pause_ms in [1, 10, 100, 1000, 0] {
        if !matches!(probe.is_alive(host), Ok(true)) {
            return;
        }
        std::thread::sleep(Duration::from_millis(pause_ms));
    }
}

/// Tests other hosts' locks. The lock files stay open, so that a test is one system call.
pub(crate) struct LivenessProbe {
    layout: Layout,
    own: Option<HostId>,
    /// Whether the file of a dead host is removed. A host with no file is dead too, so nothing is forgotten.
    removes: bool,
    files: HashMap<HostId, File>,
    files_max: usize,
    #[cfg(target_os = "linux")]
    watch: Option<LockWatch>,
}

/// How many lock files to keep open. Each host's connection needs a descriptor too, and macOS gives a process 256.
fn files_max() -> usize {
    const FILES_MAX: u64 = 128;
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let limit = None::<u64>;
    limit.map_or(FILES_MAX, |limit| FILES_MAX.min(limit / 8)) as usize
}

impl LivenessProbe {
    /// `own` is the calling host. A reader passes `None`, and then removes no files.
    pub fn new(layout: Layout, own: Option<HostId>) -> Self {
        Self {
            layout,
            own,
            removes: own.is_some(),
            files: HashMap::new(),
            files_max: files_max(),
            #[cfg(target_os = "linux")]
            watch: None,
        }
    }

    /// Returns the hosts among `hosts` whose locks are no longer held.
    pub fn dead(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>> {
        let mut dead = Vec::new();
        for host in hosts {
            if !self
                .is_alive(host)
                .map_err(|error| Error::io("probe", &self.layout.host_lock(host))(error))?
            {
                dead.push(host);
            }
        }
        Ok(dead)
    }

    /// Like [`dead`](Self::dead), for a keeper, which asks before every request.
    #[cfg(target_os = "linux")]
    pub fn dead_of_many(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>> {
        /// With fewer hosts than this, the tests cost no more than the watch.
        const WATCHED_MIN: usize = 8;
        if self.watch.is_none() && self.files.len() >= WATCHED_MIN {
            self.watch = LockWatch::start(&self.layout.hosts());
        }
        let Some(watch) = &mut self.watch else { return self.dead(hosts) };
        watch.catch_up();
        let unsure: Vec<_> = hosts.filter(|host| !watch.is_alive(*host)).collect();
        let dead = self.dead(&mut unsure.iter().copied())?;
        self.watch
            .iter_mut()
            .for_each(|watch| unsure.iter().for_each(|host| watch.tested(*host, !dead.contains(host))));
        Ok(dead)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn dead_of_many(&mut self, hosts: &mut dyn Iterator<Item = HostId>) -> Result<Vec<HostId>> {
        self.dead(hosts)
    }

    fn is_alive(&mut self, host: HostId) -> io::Result<bool> {
        if Some(host) == self.own {
            return Ok(true);
        }
        let file = match self.files.remove(&host).map_or_else(|| File::open(self.layout.host_lock(host)), Ok)
        {
            Err(error) if error.kind() == ErrorKind::NotFound || is_being_deleted(&error) => {
                return Ok(false);
            }
            file => file?,
        };
        // A shared lock, so that two probes never take each other for the host.
        match file.try_lock_shared() {
            Ok(()) => {
                if self.removes {
                    let _ = fs::remove_file(self.layout.host_lock(host));
                }
                Ok(false)
            }
            Err(TryLockError::WouldBlock) => {
                if self.files.len() >= self.files_max {
                    self.files.clear();
                }
                self.files.insert(host, file);
                Ok(true)
            }
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Tests every host that has a lock file, to remove the files of hosts that died while the folder had no keeper.
    pub fn sweep(&mut self) {
        self.layout.hosts_with_locks().for_each(|host| drop(self.is_alive(host)));
    }
}
