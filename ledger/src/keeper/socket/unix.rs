//! The keeper's socket. It is in the ledger's folder, which only its user can enter.

use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
pub(crate) use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};
use std::path::Path;

use rustix::io::Errno;

use crate::log::folder::layout::SOCKET;

/// The shortest `sun_path` among the platforms, less its final zero.
const ADDRESS_BYTES_MAX: usize = 103;

pub(crate) fn listen(folder: &Path) -> io::Result<Listener> {
    super::remove(folder);
    let listener = with_address(folder, |address| Listener::bind(address))?;
    std::fs::set_permissions(folder.join(SOCKET), PermissionsExt::from_mode(0o600))?;
    Ok(listener)
}

pub(crate) fn connect(folder: &Path) -> io::Result<Stream> {
    with_address(folder, |address| Stream::connect(address))
}

/// What macOS says of a peer that has closed: EINVAL to `setsockopt`, and EPROTOTYPE to a write as it closes.
pub(crate) fn is_hang_up(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::INVAL | Errno::PROTOTYPE))
}

/// A path too long for an address is reached through a short link, which lasts only for the call.
fn with_address<T>(folder: &Path, call: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let address = folder.join(SOCKET);
    if address.as_os_str().len() > ADDRESS_BYTES_MAX {
        // Not the user's temporary folder, whose own path may be long.
        let link =
            tempfile::Builder::new().prefix("batonlog-").make_in("/tmp", |link| symlink(folder, link))?;
        return call(&link.path().join(SOCKET));
    }
    call(&address)
}
