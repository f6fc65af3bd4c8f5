//! What the ledger beside a store knows of its tasks. Reading it takes no lock, and writes nothing.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use batonlog::{Link, Outcome, Status, TaskInfo};

use crate::import::unless_unknown;
use crate::item::{self, Item};
use crate::{Extension, History, Store};

/// The ledger's folder, beside `tasks/`.
pub(crate) const LEDGER: &str = "batonlog";

impl Store {
    /// The folder of the ledger that this store's windows run on, if there is one.
    pub fn ledger(&self) -> Option<PathBuf> {
        if self.extension.is_some_and(|extension| extension != Extension::Zoo) {
            return None;
        }
        let tasks = if self.tasks.ends_with("tasks") {
            self.tasks.clone()
        } else {
            fs::canonicalize(&self.tasks).ok()?
        };
        let folder = tasks.with_file_name(LEDGER);
        // A journal that cannot even be looked at may belong to running windows.
        let is_ledger = folder.is_dir() && folder.join("journal").try_exists().unwrap_or(true);
        is_ledger.then_some(folder)
    }
}

/// The ledger's account of the tasks that are unfinished, awaited or without a record.
pub(crate) struct LedgerView {
    tasks: HashMap<String, TaskInfo>,
    /// The tasks that live windows own, in order of their ids.
    pub running: Vec<String>,
    /// The running tasks, and those that wait on them.
    busy: HashSet<String>,
}

impl History {
    /// Reads the ledger beside the store, if there is one.
    pub(crate) fn ledger_view(&self) -> Option<batonlog::Result<LedgerView>> {
        self.store.ledger().map(|folder| LedgerView::read(folder, self))
    }
}

impl LedgerView {
    fn read(folder: PathBuf, history: &History) -> batonlog::Result<Self> {
        let snapshot = batonlog::History::open(folder)?.snapshot()?;
        let unfinished = history.records.iter().map(|record| &record.item);
        let unfinished = unfinished.filter(|item| *item.status() != item::Status::Completed);
        let linked = unfinished.flat_map(|item| [&*item.id].into_iter().chain(item.awaited()));
        let lost = history.folders.iter().filter(|folder| folder.is_lost()).map(|folder| &*folder.id);
        let owned = [snapshot.tasks(Status::Active)?, snapshot.tasks(Status::Delegated)?].concat();
        let mut tasks = HashMap::new();
        for id in linked.chain(lost).chain(owned.iter().map(|id| id.as_str())) {
            if !tasks.contains_key(id) {
                tasks.extend(unless_unknown(snapshot.task(id))?.map(|task| (id.to_owned(), task)));
            }
        }

        let mut running =
            Vec::from_iter(tasks.iter().filter(|(_, task)| task.owner.is_some()).map(|(id, _)| id.clone()));
        running.sort();
        let mut busy = HashSet::new();
        for id in &running {
            let mut next = tasks.get(id);
            while let Some(task) = next.filter(|task| busy.insert(task.task.to_string())) {
                let parent = task.parent.as_ref().and_then(|parent| tasks.get(parent.as_str()));
                next = parent.filter(|parent| parent.awaiting.contains(&task.task));
            }
        }
        Ok(Self { tasks, running, busy })
    }

    pub(crate) fn is_running(&self, task: &str) -> bool {
        self.tasks.get(task).is_some_and(|task| task.owner.is_some())
    }

    /// Whether a live window runs the task, or one that it waits on.
    pub(crate) fn is_busy(&self, task: &str) -> bool {
        self.busy.contains(task)
    }

    /// Whether the task has ended and its texts are erased, as a deletion leaves it.
    pub(crate) fn is_deleted(&self, task: &str) -> bool {
        self.tasks
            .get(task)
            .is_some_and(|task| task.outcome.is_some() && task.title.is_none() && task.result.is_none())
    }

    /// The child that has ended, and whose result `item`'s task has yet to take.
    pub(crate) fn untaken<'a>(&self, item: &'a Item) -> Option<&'a str> {
        let child = self.tasks.get(item.awaited()?)?;
        let is_awaited = child.link == Some(Link::Awaited) && child.parent.as_deref() == Some(&*item.id);
        let is_owed = is_awaited && is_done(child) && !self.tasks.get(&item.id).is_some_and(is_done);
        item.awaited().filter(|_| is_owed)
    }
}

/// Whether the task ended by itself. The extension has no status for a cancelled task, and shows one as stopped.
pub(crate) fn is_done(task: &TaskInfo) -> bool {
    matches!(task.outcome, Some(Outcome::Success | Outcome::Failure | Outcome::Unknown))
}
