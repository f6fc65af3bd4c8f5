//! Spares a keeper from testing every host's lock before each request. Linux says when a lock file is closed or removed,
//! and says so before the lock is dropped, so a host that it has not named is still alive.

use std::collections::HashSet;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::{Duration, Instant};

use batonlog_core::HostId;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

/// Every lock is tested at least this often all the same, in case a filesystem reports nothing.
const TRUST_MAX: Duration = Duration::from_secs(1);

pub(super) struct LockWatch {
    inotify: OwnedFd,
    /// The hosts that were found alive, and have not been named since.
    alive: HashSet<HostId>,
    /// The hosts that have been named. Their locks may go at any moment.
    suspects: HashSet<HostId>,
    since: Instant,
}

impl LockWatch {
    /// `None` if the system has no watch to spare.
    pub fn start(hosts: &Path) -> Option<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        inotify::add_watch(&inotify, hosts, WatchFlags::CLOSE_WRITE | WatchFlags::DELETE).ok()?;
        Some(Self { inotify, alive: HashSet::new(), suspects: HashSet::new(), since: Instant::now() })
    }

    /// Takes in what the system has reported. Call it before each round of [`is_alive`](Self::is_alive).
    pub fn catch_up(&mut self) {
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let (mut events, mut has_missed_some) = (inotify::Reader::new(&self.inotify, &mut buffer), false);
        while let Ok(event) = events.next().inspect_err(|error| has_missed_some |= *error != Errno::AGAIN) {
            // An overflow of the queue has no name.
            has_missed_some |= event.file_name().is_none();
            let host =
                event.file_name().and_then(|name| name.to_str().ok()?.strip_suffix(".lock")?.parse().ok());
            self.suspects.extend(host.filter(|host| self.alive.remove(host)));
        }
        if has_missed_some || self.since.elapsed() > TRUST_MAX {
            self.alive.clear();
            self.since = Instant::now();
        }
    }

    /// Whether a host is known to be alive without a test.
    pub fn is_alive(&self, host: HostId) -> bool {
        self.alive.contains(&host)
    }

    /// Notes the result of a test.
    pub fn tested(&mut self, host: HostId, is_alive: bool) {
        if !is_alive {
            self.suspects.remove(&host);
        } else if !self.suspects.contains(&host) {
            self.alive.insert(host);
        }
    }
}
