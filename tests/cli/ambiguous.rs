//! The ledger's own ambiguous commits, as `replay` shows them.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use batonlog::Ledger;
use batonlog::command::Start;
use batonlog::testing::{Disk, DiskFile, OsDisk, with_disk};

use crate::cli::scene::Scene;

/// Passes calls on to `inner`. Once armed, the next write lands and then reports failure.
struct Lying<T> {
    inner: T,
    armed: Arc<AtomicBool>,
}

impl Disk for Lying<OsDisk> {
    fn open(&self, path: &Path, create: bool) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(Lying { inner: self.inner.open(path, create)?, armed: self.armed.clone() }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.inner.rename(from, to)
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        self.inner.sync_folder(path)
    }

    fn boot(&self) -> Option<String> {
        self.inner.boot()
    }
}

impl DiskFile for Lying<Box<dyn DiskFile>> {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.inner.write_at(offset, bytes)?;
        if self.armed.swap(false, Ordering::SeqCst) {
            Err(io::Error::other("the disk hiccuped"))
        } else {
            Ok(())
        }
    }

    fn sync(&mut self) -> io::Result<()> {
        self.inner.sync()
    }
}

#[test]
fn a_failed_append_is_shown_with_its_verdict_and_evidence() {
    let (scene, armed) = (Scene::empty(), Arc::new(AtomicBool::new(false)));
    let disk = Arc::new(Lying { inner: OsDisk, armed: armed.clone() });
    let ledger = with_disk(Ledger::options().name("a"), disk).open(scene.path("ledger")).unwrap();
    ledger.send(Start::new().task("first")).unwrap();
    armed.store(true, Ordering::SeqCst);
    ledger.send(Start::new().task("second")).unwrap();

    let replay = scene.text("replay");
    assert!(
        replay.lines().any(|line| line.contains("append-failed") && line.contains("the disk hiccuped")),
        "{replay}"
    );
    assert!(replay.contains("is exact: it is in the log, at #2"), "{replay}");
}
