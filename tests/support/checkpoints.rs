//! Ledgers with frequent checkpoints, and the plain replay that they must agree with.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use batonlog::testing::{Disk, DiskFile, OsDisk, with_disk};
use batonlog::{History, Ledger, Snapshot};
use tempfile::TempDir;

struct Spaced(u64);

impl Disk for Spaced {
    fn open(&self, path: &Path, create: bool) -> io::Result<Box<dyn DiskFile>> {
        OsDisk.open(path, create)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        OsDisk.rename(from, to)
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        OsDisk.sync_folder(path)
    }

    fn boot(&self) -> Option<String> {
        OsDisk.boot()
    }

    fn checkpoint_spacing(&self) -> Option<u64> {
        Some(self.0)
    }
}

/// A host that writes a checkpoint after about this many events, and a long one after 16 times as many.
pub fn open(folder: &Path, spacing: u64) -> Ledger {
    with_disk(Ledger::options(), Arc::new(Spaced(spacing))).open(folder).unwrap()
}

/// A folder's checkpoints, oldest first.
pub fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder.join("checkpoints")).into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| !name.ends_with("next"));
    names.sort();
    names
}

/// A folder's journal with nothing beside it, so that every answer is replayed from the first commit.
pub struct Plain(TempDir);

impl Plain {
    pub fn of(folder: &Path) -> Self {
        let plain = tempfile::tempdir().unwrap();
        fs::copy(folder.join("journal"), plain.path().join("journal")).unwrap();
        Self(plain)
    }

    pub fn history(&self) -> History {
        History::open(self.0.path()).unwrap()
    }

    /// As of the last commit, with no host taken for dead.
    pub fn end(&self) -> Snapshot {
        self.history().at(self.history().head().unwrap().position).unwrap()
    }
}

/// What a `Ledger` or a `Snapshot` answers to every query.
#[allow(unused_macros, reason = "each test binary uses its own part")]
macro_rules! answers {
    ($source:expr) => {{
        use batonlog::Status::{Active, Completed, Delegated, Interrupted};
        let source = &$source;
        let (tasks, handoffs) = (source.tasks(None).unwrap(), source.handoffs(None).unwrap());
        let mut answers = vec![
            format!("{tasks:?} {handoffs:?}"),
            format!("{:?}", [Active, Completed, Delegated, Interrupted].map(|it| source.tasks(it).unwrap())),
            format!("{:?}", source.profiles().unwrap()),
            format!("{:?}", source.recovery().unwrap()),
        ];
        for task in &tasks {
            answers.push(format!("{:?}", source.task(task).unwrap()));
            answers.push(format!("{:?}", source.why(task).unwrap()));
            answers.push(format!("{:?}", source.resolve(batonlog::Resolve::new(task).mode("ask"))));
        }
        for child in &handoffs {
            let handoff = source.handoff(child).unwrap();
            answers.push(format!("{handoff:?} {:?}", source.handoffs(handoff.state).unwrap()));
        }
        answers
    }};
}

#[allow(unused_imports, reason = "each test binary uses its own part")]
pub(crate) use answers;
