//! Plans a repair. Planning changes nothing.
//!
//! A dead chain is freed by marking every waiting task below the blocked one as interrupted. The blocked task
//! is left alone: it then waits on an interrupted child, which the extension lets it replace.
//!
//! Beside a ledger, only lost records and values are restored. The windows write statuses and links from the ledger, so they
//! would undo an edit, or take it for a person's wish to give up a child and its result.

use std::collections::{HashMap, HashSet};

use super::Repair;
use super::edit::{Edit, Skipped};
use super::patch::{Field, Patch, Precondition};
use super::refill::Refill;
use crate::chains::DeadChain;
use crate::history::{FileStatus, Record, Source};
use crate::item::{Item, Status};
use crate::json::quote;
use crate::ledger_view::LedgerView;
use crate::store::INDEX;
use crate::{Extension, History};

const UNDER_REPAIR: &str = "The extension has begun a repair of its own here. Start it once, then try again.";
const STATE_ONLY: &str = "It is recorded only in the editor's state, which is never written. \
                          Start a current version of the extension once, then try again.";
const KILO: &str = "Kilo Code lists its tasks in the editor's state, which is never written. \
                    `batonlog zoo import` takes the task as it is.";
const IN_USE: &str =
    "A record that it depends on is being written or cannot be opened. Close every window, then try again.";
const DAMAGED_CHILD: &str =
    "The record of the child that it waits on is damaged. Mend or delete that, then try again.";
const RUNNING: &str = "A window is running it, or a task that it waits on. Stop that task, then try again.";
const LEDGER_UNREADABLE: &str = "The ledger beside the store cannot be read, so the task may be running. `batonlog zoo doctor` says more.";
/// What Zoo Code's start-up gives a parent whose child has kept no result.
const NO_RESULT: &str = "Task completed (recovered after interruption)";

impl History {
    /// Plans a repair.
    pub fn plan_repair(&self) -> Repair {
        // Once one task has its own file, the extension stops relying on the lists. So if a record is rebuilt, the
        // tasks in the lists need files too.
        let rebuilds = self.extension != Some(Extension::Kilo) && self.records.iter().any(Record::is_rebuilt);
        let repair = Repair {
            store: self.store.clone(),
            has_files: self.has_files || rebuilds,
            edits: Vec::new(),
            refills: HashMap::new(),
            patches: Vec::new(),
            skipped: Vec::new(),
            concerned: Vec::new(),
        };
        let mut planner =
            Planner { history: self, ledger: self.ledger_view(), repair, patched: HashSet::new() };
        planner.restore_records();
        self.records.iter().for_each(|record| planner.refill(record));
        if planner.ledger.is_none() {
            planner.free_chains();
            (0..self.records.len()).for_each(|at| planner.mend(at));
        }

        let (mut repair, mut named) = (planner.repair, HashSet::new());
        repair.concerned.retain(|task| named.insert(task.clone()));
        repair
    }
}

struct Planner<'a> {
    history: &'a History,
    ledger: Option<batonlog::Result<LedgerView>>,
    repair: Repair,
    patched: HashSet<usize>,
}

impl Planner<'_> {
    fn restore_records(&mut self) {
        for folder in &self.history.folders {
            let Some(record) = self.history.replacement_for(folder) else { continue };
            let Some((from, text)) = record.source.copy() else { continue };
            if !self.repair.has_files && !record.is_rebuilt() {
                continue;
            }
            let task = folder.id.clone();
            let in_ledger = match &self.ledger {
                Some(Ok(ledger)) if ledger.is_deleted(&task) => continue,
                Some(Ok(ledger)) => ledger.is_busy(&task).then_some(RUNNING),
                Some(Err(_)) => Some(LEDGER_UNREADABLE),
                None => None,
            };
            if let Some(reason) = in_ledger.or_else(|| self.obstacle(record)) {
                self.repair.skipped.push(Skipped { task, reason });
            } else {
                self.repair.concerned.push(task.clone());
                let (from, damaged, text) =
                    (from.to_owned(), folder.file != FileStatus::Absent, text.to_owned());
                self.repair.edits.push(Edit::Restore { task, from, damaged, text });
            }
        }
    }

    fn refill(&mut self, record: &Record) {
        let prompt_from = record.lost_title.as_ref().map(|lost| lost.from);
        let usage_from = record.lost_usage.as_ref().map(|lost| lost.from);
        if prompt_from.is_none() && usage_from.is_none() {
            return;
        }
        let task = record.item.id.clone();
        let in_ledger = match &self.ledger {
            // A running task's record is often a moment behind its conversation.
            Some(Ok(ledger)) if ledger.is_deleted(&task) || ledger.is_busy(&task) => return,
            Some(Err(_)) => Some(LEDGER_UNREADABLE),
            _ => None,
        };
        if let Some(reason) = in_ledger.or_else(|| self.obstacle(record)) {
            return self.repair.skipped.push(Skipped { task, reason });
        }
        // The index is asked first, so it lacks any value that came from elsewhere.
        let in_index = record.indexed.is_some()
            && [prompt_from, usage_from].into_iter().flatten().any(|from| from != INDEX);
        let title = record.lost_title.as_ref().map(|lost| lost.value.clone());
        let usage = record.lost_usage.as_ref().map(|lost| lost.value);
        self.repair.refills.insert(task.clone(), Refill { title, usage, in_index });
        self.repair.concerned.push(task.clone());
        let in_file = self.repair.has_files;
        self.repair.edits.push(Edit::Refill { task, prompt_from, usage_from, in_file, in_index });
    }

    fn free_chains(&mut self) {
        let (history, mut left) = (self.history, HashSet::new());
        for chain in history.dead_chains() {
            let obstacle = chain.members().find_map(|at| self.obstacle(&history.records[at]));
            let behind_left = chain.between.iter().any(|at| left.contains(at));
            if let Some(reason) = obstacle.or(behind_left.then_some(IN_USE)) {
                self.repair.skipped.push(Skipped { task: history.item(chain.blocked).id.clone(), reason });
                left.extend(chain.between);
            } else {
                self.free(&chain);
            }
        }
    }

    fn free(&mut self, chain: &DeadChain) {
        let (history, members) = (self.history, chain.members().collect::<Vec<_>>());
        self.repair.concerned.extend(members.iter().map(|&at| history.item(at).id.clone()));
        for three in members.windows(3).rev() {
            if self.patched.contains(&three[1]) {
                continue;
            }
            let [parent, item, child] = [0, 1, 2].map(|at| history.item(three[at]));
            let below = if self.patched.contains(&three[2]) { &Status::Interrupted } else { child.status() };
            let preconditions = vec![
                Precondition::AwaitedBy(parent.id.clone()),
                Precondition::HasStatus(child.id.clone(), Some(below.clone())),
            ];
            let drops_action = item.would_delegate();
            let mut fields = no_longer_waiting(&Status::Interrupted);
            fields.extend(drops_action.then_some(("pendingAction", None)));
            let (in_file, in_index) = self.patch(three[1], fields, preconditions);
            self.repair.edits.push(Edit::Interrupt {
                task: item.id.clone(),
                parent: parent.id.clone(),
                status: item.status().name().to_owned(),
                awaiting: item.awaiting.clone().unwrap_or_default(),
                delegated_to: item.delegated_to.clone(),
                drops_action,
                in_file,
                in_index,
            });
        }
    }

    /// Plans the edit that one task needs outside any chain, if it needs one.
    fn mend(&mut self, at: usize) {
        let (history, record) = (self.history, &self.history.records[at]);
        let (item, task) = (&record.item, || record.item.id.clone());
        let waits_on_nothing = history.waits_on_nothing(item);
        let needs_edit = waits_on_nothing || item.loops_on_resuming() || history.index_is_stale(record);
        if !needs_edit || self.patched.contains(&at) {
            return;
        }
        if let Some(reason) =
            self.obstacle(record).or_else(|| waits_on_nothing.then(|| self.obstacle_below(item))?)
        {
            return self.repair.skipped.push(Skipped { task: task(), reason });
        }
        self.repair.concerned.push(task());
        let edit = if waits_on_nothing {
            self.release(at)
        } else if item.loops_on_resuming() {
            let (in_file, in_index) = self.patch(at, vec![("pendingAction", None)], Vec::new());
            Edit::DropAction { task: task(), in_file, in_index }
        } else {
            self.patch(at, Vec::new(), Vec::new());
            Edit::MendIndex { task: task() }
        };
        self.repair.edits.push(edit);
    }

    /// Plans the release of a parent whose child is completed or gone, as Zoo Code's start-up does.
    fn release(&mut self, at: usize) -> Edit {
        let (history, item) = (self.history, self.history.item(at));
        let child = history.awaited_child(item).map(|child| history.item(child));
        let mut fields = no_longer_waiting(&Status::Active);
        if let Some(child) = child {
            let result =
                history.own_result(child).map_or_else(|| quote(NO_RESULT), |text| text.json().into());
            fields.extend([
                ("completedByChildId", Some(quote(&child.id))),
                ("completionResultSummary", Some(result)),
            ]);
        }
        let precondition =
            item.awaiting.clone().map(|id| Precondition::HasStatus(id, child.map(|_| Status::Completed)));
        let (in_file, in_index) = self.patch(at, fields, precondition.into_iter().collect());
        Edit::Release {
            task: item.id.clone(),
            awaiting: item.awaiting.clone(),
            delegated_to: item.delegated_to.clone(),
            completed: child.is_some(),
            in_file,
            in_index,
        }
    }

    /// Adds a patch to the plan. Returns whether the task's file changes, and whether its entry in the index does.
    fn patch(&mut self, at: usize, fields: Vec<Field>, preconditions: Vec<Precondition>) -> (bool, bool) {
        let record = &self.history.records[at];
        let in_file = self.repair.has_files && !fields.is_empty();
        let in_index = record.index_agrees() == Some(true) || self.history.index_is_stale(record);
        let (task, before) = (record.item.id.clone(), record.item.links());
        self.repair.patches.push(Patch { task, before, fields, preconditions, in_file, in_index });
        self.patched.insert(at);
        (in_file, in_index)
    }

    /// The reason why a record can be neither written nor relied on, if there is one.
    fn obstacle(&self, record: &Record) -> Option<&'static str> {
        let (history, id) = (self.history, &record.item.id);
        match record.source {
            _ if history.under_repair.contains(id) => Some(UNDER_REPAIR),
            Source::File => None,
            Source::List { name: INDEX, .. } if !self.repair.has_files => None,
            _ if !self.repair.has_files && history.extension == Some(Extension::Kilo) => Some(KILO),
            _ if !self.repair.has_files => Some(STATE_ONLY),
            _ => (!history.folder(id).is_some_and(|folder| folder.is_lost())).then_some(IN_USE),
        }
    }

    /// Like [`Self::obstacle`], for the child that `item` waits on, whose record may be unreadable rather than gone.
    fn obstacle_below(&self, item: &Item) -> Option<&'static str> {
        let child = item.awaited()?;
        if let Some(record) = self.history.record(child) {
            return self.obstacle(record);
        }
        let folder = self.history.folder(child)?;
        if folder.is_lost() {
            (folder.file != FileStatus::Absent).then_some(DAMAGED_CHILD)
        } else {
            Some(IN_USE)
        }
    }
}

fn no_longer_waiting(status: &Status) -> Vec<Field> {
    vec![("status", Some(quote(status.name()))), ("awaitingChildId", None), ("delegatedToId", None)]
}
