//! Reads of a store's files, and durable changes to them. Each change takes effect whole or not at all,
//! whenever the process dies.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Error;

/// Turns "no such file" into `None`.
pub(crate) fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// How long a change waits for a file that Windows has in use: well under the 2.5 s for which the extension waits
/// for a lock.
pub(crate) const IN_USE_WAIT: Duration = Duration::from_secs(1);

pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    read_file(path).map_err(Error::io("read", path))
}

pub(crate) fn read_file(path: &Path) -> io::Result<Option<Vec<u8>>> {
    read_end(path, u64::MAX)
}

/// Reads up to `bytes_max` from the end of a file. Reads only a regular file: opening a FIFO would wait for a writer,
/// and a device may have no end.
pub(crate) fn read_end(path: &Path, bytes_max: u64) -> io::Result<Option<Vec<u8>>> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let Some(mut file) = unless_absent(options.read(true).open(path))? else { return Ok(None) };
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let (mut bytes, length) = (Vec::new(), metadata.len().min(bytes_max));
    if length < metadata.len() {
        file.seek(SeekFrom::Start(metadata.len() - length))?;
    }
    bytes.try_reserve_exact(usize::try_from(length).unwrap_or(usize::MAX))?;
    // The extension replaces a file and never appends to one, so stopping at the known length saves a system call.
    file.take(length).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

pub(crate) fn remove(path: &Path) -> Result<(), Error> {
    unless_absent(batonlog::retry_while_in_use(crate::disk::IN_USE_WAIT, || fs::remove_file(path)))
        .map(drop)
        .map_err(Error::io("remove", path))
}

/// Atomically writes one of batonlog's own files, with the permissions and owner of the file `model`.
pub(crate) fn write(path: &Path, bytes: &[u8], model: &Path) -> Result<(), Error> {
    write_via_draft(path, bytes, model, || Ok(()))
}

/// The temporary file that is written before being renamed to `path`. The name is fixed, so that the next write clears
/// what a killed process left.
pub(crate) fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.batonlog.tmp", path.file_name().unwrap_or_default().display()))
}

/// Writes and syncs a temporary file, and renames it over `path` if `last_check` then passes.
pub(crate) fn write_via_draft(
    path: &Path,
    bytes: &[u8],
    model: &Path,
    last_check: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    let draft = draft_of(path);
    remove(&draft)?;
    let written = write_new(&draft, bytes, fs::metadata(model).ok())
        .map_err(Error::io("write", path))
        .and_then(|()| last_check())
        .and_then(|()| {
            batonlog::retry_while_in_use(crate::disk::IN_USE_WAIT, || fs::rename(&draft, path))
                .map_err(Error::io("replace", path))
        });
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.and_then(|()| sync_folder_of(path))
}

fn write_new(path: &Path, bytes: &[u8], model: Option<Metadata>) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    if let Some(model) = model {
        file.set_permissions(model.permissions())?;
        #[cfg(unix)]
        {
            // Under sudo, the file must keep its owner. For other users this call may fail, but they own the file
            // already.
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(&file, Some(model.uid()), Some(model.gid()));
        }
    }
    file.write_all(bytes)?;
    file.sync_all()
}

/// Makes the creation, renaming or removal of `path` durable. Windows cannot open a folder to do so.
pub(crate) fn sync_folder_of(path: &Path) -> Result<(), Error> {
    match path.parent() {
        Some(folder) if cfg!(unix) => {
            File::open(folder).and_then(|folder| folder.sync_all()).map_err(Error::io("sync", folder))
        }
        _ => Ok(()),
    }
}

/// Makes a running extension read the store again. The extension watches `tasks/` but not the folders inside, so this
/// creates and removes a file directly in `tasks/`.
pub(crate) fn trigger_rescan(tasks: &Path) {
    let marker = tasks.join(".batonlog-rescan");
    // Errors are ignored, because the extension also rescans every five minutes.
    let _ = File::create_new(&marker);
    let _ = fs::remove_file(marker);
}
