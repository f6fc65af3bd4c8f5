//! The name of each file in a ledger's folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use batonlog_core::HostId;

use super::stamp::Stamp;
use crate::{Error, Result};

pub(crate) const SOCKET: &str = "socket";

#[derive(Clone, Debug)]
pub(crate) struct Layout(PathBuf);

impl Layout {
    /// The path is fixed now, since a host may change its working folder later.
    pub fn new(folder: &Path) -> Result<Self> {
        std::path::absolute(folder).map(Self).map_err(Error::io("find", folder))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("journal")
    }

    pub fn fresh_journal(&self) -> PathBuf {
        self.0.join("journal.new")
    }

    /// The draft of a trim. The name differs from `fresh_journal`, since a keeper may mend the journal
    /// meanwhile.
    pub fn rewritten_journal(&self) -> PathBuf {
        self.0.join("journal.next")
    }

    /// sled, and the file of texts.
    pub fn second_copy(&self) -> PathBuf {
        self.0.join("copy")
    }

    /// The second copy's folder in each format, newest first. The names differ, since an earlier release would mend a
    /// missing journal from a sled that it recognised.
    pub fn second_copies(&self) -> [PathBuf; 3] {
        [self.second_copy(), self.0.join("sled-2"), self.0.join("sled")]
    }

    pub fn stamp(&self) -> PathBuf {
        self.0.join("stamp-2")
    }

    pub fn format_1_stamp(&self) -> PathBuf {
        self.0.join("stamp")
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.0.join("checkpoints")
    }

    /// The keeper's last stamp, in any format, and the second copy that the stamp describes.
    pub fn read_stamp(&self) -> (Option<Stamp>, PathBuf) {
        let copies = self.second_copies();
        let upgraded = self.stamp().exists() || copies[..2].iter().any(|copy| copy.exists());
        let stamp = Stamp::read(&if upgraded { self.stamp() } else { self.format_1_stamp() });
        (stamp, copies.into_iter().find(|copy| copy.exists()).unwrap_or_else(|| self.second_copy()))
    }

    pub fn keeper_lock(&self) -> PathBuf {
        self.0.join("keeper.lock")
    }

    pub fn keeper_pid(&self) -> PathBuf {
        self.0.join("keeper.pid")
    }

    pub fn hosts(&self) -> PathBuf {
        self.0.join("hosts")
    }

    pub fn host_lock(&self, host: HostId) -> PathBuf {
        self.hosts().join(format!("{host}.lock"))
    }

    /// The hosts that have a lock file, whether or not they are alive.
    pub fn hosts_with_locks(&self) -> impl Iterator<Item = HostId> + use<> {
        let entries = fs::read_dir(self.hosts()).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.strip_suffix(".lock")?.parse().ok())
    }

    pub fn all_aside(&self) -> PathBuf {
        self.0.join("aside")
    }

    /// A new path under `aside/`, where damaged or torn bytes are kept before they are dropped.
    pub fn aside(&self, what: &str) -> io::Result<PathBuf> {
        let aside = self.all_aside();
        fs::create_dir_all(&aside)?;
        Ok(aside.join(format!("{what}-{}", crate::clock::new_id())))
    }

    /// Whether a ledger was ever made here. The journal is made first, so the other files alone mean that it is lost.
    pub fn has_history(&self) -> bool {
        let files = [self.journal(), self.stamp(), self.format_1_stamp()];
        files.iter().chain(&self.second_copies()).any(|path| path.exists())
    }
}
