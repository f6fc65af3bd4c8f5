//! A folder's files in memory, with their times, since a ledger trusts a file that looks untouched.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fastrand::Rng;
use tempfile::TempDir;

#[derive(Clone, Default, PartialEq)]
pub struct Image(pub BTreeMap<PathBuf, (Vec<u8>, SystemTime)>);

#[derive(Clone, Copy, Debug)]
#[expect(dead_code, reason = "a failing case prints them")]
pub enum Harm {
    Flip { at: usize, bits: u8 },
    Cut { length: usize },
    Delete,
}

impl Image {
    /// A file that goes away meanwhile is left out.
    pub fn of(folder: &Path) -> Self {
        let (mut image, mut next) = (Self::default(), vec![folder.to_owned()]);
        while let Some(path) = next.pop() {
            if let Ok(entries) = fs::read_dir(&path) {
                next.extend(entries.flatten().map(|entry| entry.path()));
            } else if let (Ok(bytes), Ok(metadata)) = (fs::read(&path), fs::metadata(&path)) {
                image
                    .0
                    .insert(path.strip_prefix(folder).unwrap().into(), (bytes, metadata.modified().unwrap()));
            }
        }
        image
    }

    pub fn restore(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, (bytes, time)) in &self.0 {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let mut file = File::create(path).unwrap();
            file.write_all(bytes).and_then(|()| file.set_modified(*time)).unwrap();
        }
        folder
    }

    pub fn bytes(&mut self, name: impl AsRef<Path>) -> &mut Vec<u8> {
        &mut self.0.get_mut(name.as_ref()).unwrap().0
    }

    pub fn names_under(&self, folder: &str) -> Vec<PathBuf> {
        self.0.keys().filter(|name| name.starts_with(folder)).cloned().collect()
    }

    pub fn remove(&mut self, folder: &str) {
        self.0.retain(|name, _| !name.starts_with(folder));
    }

    /// Flips a byte of this file, cuts it or deletes it. Its time stays, as when a disk decays.
    pub fn harm(&mut self, name: &Path, rng: &mut Rng) -> Harm {
        let bytes = self.bytes(name);
        if bytes.is_empty() || rng.u8(..10) == 0 {
            self.0.remove(name);
            return Harm::Delete;
        }
        // Most of a file may be padding, or one long text. What surrounds them matters more.
        let tries = if rng.u8(..4) == 0 { 0 } else { 1000 };
        let places: Vec<usize> = (0..=tries).map(|_| rng.usize(..bytes.len())).collect();
        let telling = |at: &usize| bytes[*at..].iter().take(32).any(|byte| *byte != bytes[*at]);
        let at = places.iter().copied().find(telling).unwrap_or(places[0]);
        if rng.u8(..4) == 0 {
            bytes.truncate(at);
            return Harm::Cut { length: at };
        }
        let bits = rng.u8(1..);
        bytes[at] ^= bits;
        Harm::Flip { at, bits }
    }
}
