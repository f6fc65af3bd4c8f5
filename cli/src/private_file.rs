//! Creates the files that hold users' texts.

use std::fs::File;
use std::io;
use std::path::Path;

/// Like [`File::create`], but a new file is private to its user, as the ledger is. An existing one keeps its mode.
pub fn create(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}
