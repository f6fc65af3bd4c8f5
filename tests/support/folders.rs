//! Looks at and copies whole folders.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// The path of a fixture in `tests/fixtures/`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(name)
}

/// A copy that is deleted when it is dropped.
pub fn scratch_copy(from: &Path) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    copy(from, folder.path());
    folder
}

/// Every file under a folder with its bytes, and every folder with none. Sockets are left out.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let (mut found, mut next) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = next.pop() {
        let name = path.strip_prefix(folder).unwrap().to_owned();
        if path.is_dir() {
            next.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            found.insert(name, None);
        } else if path.is_file() {
            found.insert(name, Some(fs::read(&path).unwrap()));
        }
    }
    found
}

pub fn copy(from: &Path, to: &Path) {
    for (name, bytes) in contents(from) {
        match bytes {
            Some(bytes) => fs::write(to.join(name), bytes).unwrap(),
            None => fs::create_dir_all(to.join(name)).unwrap(),
        }
    }
}

/// The bytes of all its files, end to end. A file that goes away meanwhile is left out.
pub fn stored(folder: &Path) -> Vec<u8> {
    let (mut bytes, mut next) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(path) = next.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => next.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) => bytes.extend(fs::read(path).unwrap_or_default()),
        }
    }
    bytes
}
