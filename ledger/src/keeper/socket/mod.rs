//! How a host reaches the keeper: by a Unix socket, or on Windows by a named pipe that behaves as one.

#[cfg(windows)]
mod pipe;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::path::Path;

#[cfg(windows)]
pub(super) use self::pipe::Stream;
#[cfg(unix)]
pub(super) use self::unix::{Listener, Stream, connect, is_hang_up, listen};
#[cfg(windows)]
pub(super) use self::windows::{Listener, connect, is_hang_up, listen};
use crate::log::folder::layout::SOCKET;

pub(super) fn remove(folder: &Path) {
    let _ = std::fs::remove_file(folder.join(SOCKET));
}
