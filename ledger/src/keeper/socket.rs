//! The keeper's socket. It is in the ledger's folder, which only its user can enter.

use std::io;
#[cfg(unix)]
pub(super) use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

#[cfg(windows)]
pub(super) use uds_windows::{UnixListener, UnixStream};

use crate::log::folder::layout::SOCKET;

/// The shortest `sun_path` among the platforms, less its final zero.
#[cfg(unix)]
const ADDRESS_BYTES_MAX: usize = 103;

pub(super) fn listen(folder: &Path) -> io::Result<UnixListener> {
    remove(folder);
    let listener = with_address(folder, |address| UnixListener::bind(address))?;
    #[cfg(unix)]
    std::fs::set_permissions(folder.join(SOCKET), std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(listener)
}

pub(super) fn connect(folder: &Path) -> io::Result<UnixStream> {
    with_address(folder, |address| UnixStream::connect(address))
}

pub(super) fn remove(folder: &Path) {
    let _ = std::fs::remove_file(folder.join(SOCKET));
}

/// A path too long for an address is reached through a short link, which lasts only for the call.
fn with_address<T>(folder: &Path, call: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let address = folder.join(SOCKET);
    #[cfg(unix)]
    if address.as_os_str().len() > ADDRESS_BYTES_MAX {
        // Not the user's temporary folder, whose own path may be long.
        let link = tempfile::Builder::new()
            .prefix("batonlog-")
            .make_in("/tmp", |link| std::os::unix::fs::symlink(folder, link))?;
        return call(&link.path().join(SOCKET));
    }
    call(&address)
}
