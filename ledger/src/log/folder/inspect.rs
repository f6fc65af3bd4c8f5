//! Tells a ledger's folder from any other folder, and prepares an empty one to hold a ledger.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use batonlog_core::HostId;

use super::in_use::{IN_USE_WAIT, retry_while_in_use};
use super::journal::format;
use super::layout::{Layout, SOCKET};
use super::private::make_private;
use crate::log::record::check_format;
use crate::{Error, Result};

/// What systems and tools leave in a folder that people think of as empty.
const CLUTTER: [&str; 5] = [".DS_Store", ".gitkeep", "Thumbs.db", "desktop.ini", "lost+found"];

impl Layout {
    /// Whether the folder holds a ledger. Fails if it holds anything else, or a ledger of a later format. Changes
    /// nothing.
    pub fn inspect(&self) -> Result<bool> {
        let not_one =
            |why: &str| Error::NotALedger(format!("{} is not a ledger: {why}", self.folder().display()));
        let mut entries = match fs::read_dir(self.folder()) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            Err(error) if error.kind() == ErrorKind::NotADirectory => {
                return Err(not_one("it is not a folder"));
            }
            entries => entries.map_err(Error::io("read", self.folder()))?.flatten(),
        };
        let empty = entries.all(|entry| self.is_nothing(&entry.path()));
        match File::open(self.journal()).map(|mut file| format::read_header(&mut file)) {
            Ok(Ok(Some(version))) => check_format(version, &self.folder().display()).map(|()| true),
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

    /// Whether an entry is only clutter, or what a power cut can leave of a ledger that never had a commit.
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
        if self.inspect()? { Ok(()) } else { Err(Error::NotFound(self.folder().display().to_string())) }
    }

    /// Makes the folder if need be, private to its user.
    pub fn prepare(&self) -> Result<()> {
        let prepare = || {
            fs::create_dir_all(self.folder())?;
            match retry_while_in_use(IN_USE_WAIT, || File::options().write(true).open(self.journal())) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
            File::options().append(true).create(true).open(self.keeper_lock())?;
            make_private(self.folder())?;
            fs::create_dir_all(self.hosts())
        };
        prepare().map_err(Error::io("write to", self.folder()))
    }
}
