//! A disk that fails on cue, and knows what a power cut would leave.
//!
//! The real files stand for the page cache, since the ledger reads them directly. What is durable is kept here.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use batonlog::testing::{Disk, DiskFile, OsDisk, journal_frames, with_disk};
use batonlog::{Ledger, Position};
use fastrand::Rng;

use crate::faults::image::Image;

/// The second copy of the texts. Only a purge writes to it through the disk.
const TEXTS: &str = "copy/texts";
const SECTOR: usize = 512;
const CHECKPOINT_SPACING: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DiskCall {
    Open,
    Write,
    Sync,
    Rename,
    SyncFolder,
}

/// What a call that reports failure has really done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Landing {
    All,
    /// A failed sync also drops its pages from the cache.
    Nothing,
    /// Half of a write. A sync's pages still read back, and no later sync writes them, as on Linux.
    Part,
}

pub const LANDINGS: [Landing; 3] = [Landing::All, Landing::Nothing, Landing::Part];

#[derive(Clone)]
pub struct FaultyDisk(Arc<Mutex<DiskState>>);

type Hook = Box<dyn FnMut(&DiskState) + Send>;

#[derive(Default)]
pub struct DiskState {
    pub folder: PathBuf,
    pub calls: usize,
    /// The calls that were made to fail.
    pub failed: Vec<DiskCall>,
    failing: Option<(Range<usize>, Landing)>,
    /// Checkpoints have a thread of their own, so their calls are counted apart, to keep both counts repeatable.
    pub checkpoint_calls: usize,
    pub failing_checkpoints: Option<(Range<usize>, Landing)>,
    pub fails_erasing: bool,
    hook: Option<Hook>,
    pub boot: Option<String>,
    files: Vec<Inode>,
    names: BTreeMap<PathBuf, usize>,
    durable_names: BTreeMap<PathBuf, usize>,
    /// The folders, among the ledger's and its ancestors, whose entry in their parent is not durable yet.
    unlinked: BTreeSet<PathBuf>,
}

#[derive(Clone, Default)]
struct Inode {
    durable: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
    length: usize,
}

fn put(file: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    file.resize(file.len().max(offset + bytes.len()), 0);
    file[offset..offset + bytes.len()].copy_from_slice(bytes);
}

impl FaultyDisk {
    /// The machine has just started, and all that is in the folder is durable.
    pub fn boot(folder: &Path) -> Self {
        let unlinked = folder.ancestors().take_while(|path| !path.exists()).map(Path::to_owned).collect();
        let boot = Some(format!("{:?}", SystemTime::now()));
        let mut state = DiskState { folder: folder.into(), boot, unlinked, ..DiskState::default() };
        if let Ok(durable) = std::fs::read(folder.join("journal")) {
            state.files.push(Inode { length: durable.len(), durable, unsynced: Vec::new() });
            state.names.insert(folder.join("journal"), 0);
            state.durable_names = state.names.clone();
        }
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn state(&self) -> MutexGuard<'_, DiskState> {
        self.0.lock().unwrap()
    }

    pub fn open_ledger(&self) -> batonlog::Result<Ledger> {
        let folder = self.state().folder.clone();
        with_disk(Ledger::options(), Arc::new(self.clone())).open(folder)
    }

    /// Fails the calls with these numbers.
    pub fn fail(&self, calls: Range<usize>, landing: Landing) {
        self.state().failing = Some((calls, landing));
    }

    pub fn heal(&self) {
        let mut state = self.state();
        (state.failing, state.failing_checkpoints, state.fails_erasing) = (None, None, false);
    }

    pub fn before_each_call(&self, hook: impl FnMut(&DiskState) + Send + 'static) {
        self.state().hook = Some(Box::new(hook));
    }

    fn call(
        &self,
        call: DiskCall,
        work: impl FnOnce(&mut DiskState, Landing) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut state = self.state();
        state.run_hook();
        let failing = state.failing.clone().filter(|(calls, _)| calls.contains(&state.calls));
        state.calls += 1;
        let Some((_, landing)) = failing else { return work(&mut state, Landing::All) };
        state.failed.push(call);
        work(&mut state, landing).and(Err(io::Error::other("the disk failed")))
    }

    /// No checkpoint is ever synced, so there is nothing to keep track of.
    fn checkpoint_call<T>(&self, work: impl FnOnce(Landing) -> io::Result<T>) -> io::Result<T> {
        let mut state = self.state();
        state.run_hook();
        let failing =
            state.failing_checkpoints.clone().filter(|(calls, _)| calls.contains(&state.checkpoint_calls));
        state.checkpoint_calls += 1;
        let Some((_, landing)) = failing else { return work(Landing::All) };
        if landing != Landing::Nothing {
            work(landing)?;
        }
        Err(io::Error::other("the disk failed"))
    }
}

fn is_checkpoint(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("checkpoints"))
}

impl DiskState {
    fn run_hook(&mut self) {
        if let Some(mut hook) = self.hook.take() {
            hook(self);
            self.hook = Some(hook);
        }
    }

    /// Takes what has been filed since the last purge as durable, and keeps what that purge failed to sync.
    fn adopt_texts(&mut self, path: &Path) {
        let file = *self.names.entry(path.into()).or_insert(self.files.len());
        self.files.resize(self.files.len().max(file + 1), Inode::default());
        self.durable_names.insert(path.into(), file);
        let (Inode { durable, length, .. }, now) = (&mut self.files[file], std::fs::read(path).unwrap());
        durable.truncate(now.len());
        durable.extend(&now[durable.len()..]);
        *length = now.len();
    }

    /// The journal as it would be if nothing unsynced survived.
    pub fn durable_journal(&self) -> &[u8] {
        let file = self.durable_names.get(&self.folder.join("journal")).filter(|_| self.unlinked.is_empty());
        file.map_or(&[], |file| &self.files[*file].durable)
    }

    pub fn durable_position(&self) -> Position {
        journal_frames(self.durable_journal()).last().map_or(0, |(_, positions)| positions.end - 1)
    }

    /// The folder after a power cut: each unsynced sector and entry of the journal is there or not, by chance.
    pub fn cut(&self, rng: &mut Rng) -> Image {
        if self.unlinked.iter().any(|_| rng.bool()) {
            return Image::default();
        }
        let mut image = Image::of(&self.folder);
        let texts =
            self.names.contains_key(&self.folder.join(TEXTS)) && image.0.contains_key(Path::new(TEXTS));
        for name in ["journal", "journal.new", "journal.next"].into_iter().chain(texts.then_some(TEXTS)) {
            let time = image.0.remove(Path::new(name)).map_or_else(SystemTime::now, |(_, time)| time);
            let names = if rng.bool() { &self.names } else { &self.durable_names };
            if let Some(file) = names.get(&self.folder.join(name)) {
                image.0.insert(name.into(), (self.files[*file].cut(rng), time));
            }
        }
        image
    }
}

impl Inode {
    fn cut(&self, rng: &mut Rng) -> Vec<u8> {
        let (mut file, odds) = (self.durable.clone(), [0, 1, 2, 2, 3, 4][rng.usize(..6)]);
        for (offset, bytes) in &self.unsynced {
            let mut at = 0;
            while at < bytes.len() {
                let end = bytes.len().min((offset + at + 1).next_multiple_of(SECTOR) - offset);
                if rng.u8(..4) < odds {
                    let torn = if rng.u8(..4) == 0 { rng.usize(at..=end) } else { end };
                    put(&mut file, offset + at, &bytes[at..torn]);
                }
                at = end;
            }
        }
        file
    }
}

impl Disk for FaultyDisk {
    fn open(&self, path: &Path, create: bool) -> io::Result<Box<dyn DiskFile>> {
        if is_checkpoint(path) {
            let file = self.checkpoint_call(|_| OsDisk.open(path, create))?;
            return Ok(Box::new(FaultyCheckpoint { disk: self.clone(), file }));
        }
        let mut opened = None;
        self.call(DiskCall::Open, |state, landing| {
            if landing == Landing::All {
                let cache = OsDisk.open(path, create)?;
                if create {
                    state.names.insert(path.into(), state.files.len());
                    state.files.push(Inode::default());
                } else if path.ends_with(TEXTS) {
                    state.adopt_texts(path);
                }
                opened = Some(FaultyFile { disk: self.clone(), inode: state.names[path], cache });
            }
            Ok(())
        })?;
        Ok(Box::new(opened.unwrap()))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if is_checkpoint(to) {
            return self.checkpoint_call(|_| OsDisk.rename(from, to));
        }
        self.call(DiskCall::Rename, |state, landing| {
            if landing != Landing::Nothing {
                std::fs::rename(from, to)?;
                let file = state.names.remove(from).unwrap();
                state.names.insert(to.into(), file);
            }
            Ok(())
        })
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        self.call(DiskCall::SyncFolder, |state, landing| {
            if landing == Landing::All {
                state.unlinked.retain(|folder| folder.parent() != Some(path));
                if path == state.folder {
                    state.durable_names = state.names.clone();
                }
            }
            Ok(())
        })
    }

    fn boot(&self) -> Option<String> {
        self.state().boot.clone()
    }

    fn checkpoint_spacing(&self) -> Option<u64> {
        Some(CHECKPOINT_SPACING)
    }
}

struct FaultyCheckpoint {
    disk: FaultyDisk,
    file: Box<dyn DiskFile>,
}

impl DiskFile for FaultyCheckpoint {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.disk.checkpoint_call(|landing| {
            self.file
                .write_at(offset, if landing == Landing::Part { &bytes[..bytes.len() / 2] } else { bytes })
        })
    }

    fn sync(&mut self) -> io::Result<()> {
        unreachable!("a checkpoint is never synced")
    }
}

struct FaultyFile {
    disk: FaultyDisk,
    inode: usize,
    cache: Box<dyn DiskFile>,
}

impl DiskFile for FaultyFile {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.disk.call(DiskCall::Write, |state, landing| {
            let bytes = match landing {
                _ if state.fails_erasing && bytes == b"gone" => {
                    return Err(io::Error::other("the disk failed"));
                }
                Landing::All => bytes,
                Landing::Part => &bytes[..bytes.len() / 2],
                Landing::Nothing => return Ok(()),
            };
            let inode = &mut state.files[self.inode];
            inode.length = inode.length.max(offset as usize + bytes.len());
            inode.unsynced.push((offset as usize, bytes.into()));
            self.cache.write_at(offset, bytes)
        })
    }

    fn sync(&mut self) -> io::Result<()> {
        self.disk.call(DiskCall::Sync, |state, landing| {
            let inode = &mut state.files[self.inode];
            for (offset, bytes) in std::mem::take(&mut inode.unsynced) {
                match landing {
                    Landing::All => put(&mut inode.durable, offset, &bytes),
                    Landing::Part => {}
                    Landing::Nothing => {
                        let mut before = inode.durable.get(offset..).unwrap_or_default().to_vec();
                        before.resize(bytes.len(), 0);
                        self.cache.write_at(offset as u64, &before)?;
                    }
                }
            }
            if landing == Landing::All {
                inode.durable.resize(inode.length, 0);
            }
            Ok(())
        })
    }
}
