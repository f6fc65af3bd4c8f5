//! The names in a ledger's folder, and how one is told from any other folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use batonlog_core::HostId;

use super::in_use::patiently;
use super::journal::format;
use super::private::make_private;
use super::stamp::Stamp;
use crate::log::record::check_format;
use crate::{Error, Result};

/// What systems and tools leave in a folder that people think of as empty.
const CLUTTER: [&str; 5] = [".DS_Store", ".gitkeep", "Thumbs.db", "desktop.ini", "lost+found"];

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

    /// Apart from that, since a keeper may mend the journal while it is being rewritten.
    pub fn rewritten_journal(&self) -> PathBuf {
        self.0.join("journal.next")
    }

    /// Format 1's release would mend a missing journal from a sled that it knew, so this one has another name.
    pub fn sled(&self) -> PathBuf {
        self.0.join("sled-2")
    }

    pub fn stamp(&self) -> PathBuf {
        self.0.join("stamp-2")
    }

    pub fn format_1_sled(&self) -> PathBuf {
        self.0.join("sled")
    }

    pub fn format_1_stamp(&self) -> PathBuf {
        self.0.join("stamp")
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.0.join("checkpoints")
    }

    /// What the keeper last stamped, in either format, and the sled that it speaks of.
    pub fn read_stamp(&self) -> (Option<Stamp>, PathBuf) {
        let upgraded = [self.stamp(), self.sled()].iter().any(|path| path.exists());
        let stamp = Stamp::read(&if upgraded { self.stamp() } else { self.format_1_stamp() });
        (
            stamp,
            if self.format_1_sled().exists() && !self.sled().exists() {
                self.format_1_sled()
            } else {
                self.sled()
            },
        )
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

    pub fn all_aside(&self) -> PathBuf {
        self.0.join("aside")
    }

    /// A new name under `aside/`, which keeps what no other file has.
    pub fn aside(&self, what: &str) -> io::Result<PathBuf> {
        let aside = self.all_aside();
        fs::create_dir_all(&aside)?;
        Ok(aside.join(format!("{what}-{}", crate::clock::new_id())))
    }

    /// Whether a ledger was ever made here. The journal comes first, so the others alone mean that it is lost.
    pub fn has_history(&self) -> bool {
        let parts = [self.journal(), self.stamp(), self.sled(), self.format_1_stamp(), self.format_1_sled()];
        parts.iter().any(|path| path.exists())
    }

    /// Says whether there is a ledger here, and fails unless there could be. It changes nothing.
    pub fn inspect(&self) -> Result<bool> {
        let not_one = |why: &str| Error::NotALedger(format!("{} is not a ledger: {why}", self.0.display()));
        let mut entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            Err(error) if error.kind() == ErrorKind::NotADirectory => {
                return Err(not_one("it is not a folder"));
            }
            entries => entries.map_err(Error::io("read", &self.0))?.flatten(),
        };
        let empty = entries.all(|entry| self.is_nothing(&entry.path()));
        match File::open(self.journal()).map(|mut file| format::read_header(&mut file)) {
            Ok(Ok(Some(version))) => check_format(version, &self.0.display()).map(|()| true),
            // The lock is made first, so it is there by now if another host is making the ledger.
            _ if empty || self.keeper_lock().exists() || self.read_stamp().0.is_some() => {
                Ok(self.has_history())
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                Err(Error::io("read", &self.journal())(error))
            }
            _ => Err(not_one("it holds other files")),
        }
    }

    /// Clutter, or what a power cut can leave of a ledger that never had a commit.
    fn is_nothing(&self, entry: &Path) -> bool {
        let only_locks = || {
            let is_lock = |path: PathBuf| path.file_stem()?.to_str()?.parse::<HostId>().ok();
            fs::read_dir(entry).is_ok_and(|files| files.flatten().all(|file| is_lock(file.path()).is_some()))
        };
        CLUTTER.iter().any(|name| entry.ends_with(name))
            || [self.fresh_journal(), self.keeper_pid()].iter().any(|own| own == entry)
            || (entry.ends_with(SOCKET) && (cfg!(windows) || !entry.is_file()) && !entry.is_dir())
            || (entry == self.hosts() && only_locks())
    }

    pub fn expect_ledger(&self) -> Result<()> {
        if self.inspect()? { Ok(()) } else { Err(Error::NotFound(self.0.display().to_string())) }
    }

    /// Makes the folder if need be, private to its user.
    pub fn prepare(&self) -> Result<()> {
        let prepare = || {
            fs::create_dir_all(&self.0)?;
            match patiently(|| File::options().write(true).open(self.journal())) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
            File::options().append(true).create(true).open(self.keeper_lock())?;
            make_private(&self.0)?;
            fs::create_dir_all(self.hosts())
        };
        prepare().map_err(Error::io("write to", &self.0))
    }
}
