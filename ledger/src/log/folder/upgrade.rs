//! Checks whether a folder of an earlier format may be upgraded. The upgrade writes its journal anew, with the same records.
//!
//! An earlier release refuses an upgraded folder by its format or, if `journal` has been deleted, as damaged.

use std::fs;

use super::layout::Layout;
use super::liveness::LivenessProbe;
use crate::{Error, FORMAT, Result};

/// Fails if a host of an earlier release is alive, even one that has never joined. The length of a host's lock file
/// is its format, or 0 for format 1.
///
/// An older host that opens later finds the new header, or a keeper that it cannot talk to, and writes no commit.
pub(super) fn expect_no_older_host(layout: &Layout) -> Result<()> {
    // The file itself is asked, since on Windows the length in a folder's listing may be out of date.
    let is_older =
        |host: &_| fs::metadata(layout.host_lock(*host)).is_ok_and(|metadata| metadata.len() < FORMAT.into());
    let older: Vec<_> = layout.hosts_with_locks().filter(is_older).collect();
    match older.len() - LivenessProbe::new(layout.clone(), None).dead(&mut older.into_iter())?.len() {
        0 => Ok(()),
        alive => Err(Error::Incompatible(format!(
            "{} has an earlier format, and {alive} of its hosts {} of an older batonlog; close {}, and this one will upgrade it",
            layout.folder().display(),
            if alive == 1 { "is" } else { "are" },
            if alive == 1 { "that" } else { "those" },
        ))),
    }
}
