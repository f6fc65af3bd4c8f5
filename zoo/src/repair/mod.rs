//! Plans the edits that free dead chains and bring back lost records. Planning changes nothing.
//!
//! A dead chain is freed by marking every delegated task below the blocked one as interrupted. The blocked
//! task is left alone: it then waits on an interrupted child, which the extension lets it replace.

mod apply;
mod backup;
mod undo;

use std::collections::HashSet;

use serde::Serialize;
pub use undo::{Left, Undone};

use crate::chains::DeadChain;
use crate::history::{File, Record, Source};
use crate::store::INDEX;
use crate::{History, Store};

/// One change to one file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "edit", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Edit {
    /// Writes a task's `history_item.json` again from a copy.
    #[non_exhaustive]
    Restore {
        /// The task.
        task: String,
        /// The name of the leftover or the list that has the copy.
        from: String,
        /// Whether a damaged file is replaced. Otherwise there is none.
        damaged: bool,
        /// The copy.
        #[serde(skip)]
        text: String,
    },
    /// Changes `status` from `delegated` to `interrupted`, and removes `awaitingChildId` and `delegatedToId`.
    #[non_exhaustive]
    Interrupt {
        /// The task.
        task: String,
        /// The task that waits on it.
        parent: String,
        /// Its `awaitingChildId`.
        awaiting: String,
        /// Its `delegatedToId`.
        delegated_to: Option<String>,
        /// Whether its `history_item.json` changes.
        in_file: bool,
        /// Whether its entry in `_index.json` changes, which Roo Code would otherwise copy back.
        in_index: bool,
    },
}

/// A task that needs a repair which cannot be made now.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The task.
    pub task: String,
    /// Why not, and what to do instead.
    pub reason: &'static str,
}

/// The edits that a store needs.
#[derive(Clone, Debug)]
pub struct Repair {
    store: Store,
    edits: Vec<Edit>,
    skipped: Vec<Skipped>,
    concerned: Vec<String>,
}

const UNDER_REPAIR: &str = "The extension has begun a repair of its own here. Start it once, then try again.";
const STATE_ONLY: &str = "The chain is recorded only in the editor's state, which is never written. \
                          Start a current version of the extension once, then try again.";
const IN_USE: &str =
    "A record of the chain is being written or cannot be opened. Close every window, then try again.";

impl Repair {
    /// The edits, in order: restorations, then each chain from its deepest task up.
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// What must be left as it is.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// The tasks that must not be running. The store cannot tell, so ask the user before [`Repair::apply`].
    pub fn concerned(&self) -> &[String] {
        &self.concerned
    }
}

impl History {
    /// Plans a repair.
    pub fn plan_repair(&self) -> Repair {
        let mut repair =
            Repair { store: self.store.clone(), edits: vec![], skipped: vec![], concerned: vec![] };
        self.plan_restorations(&mut repair);
        // Tasks that an earlier chain has dealt with: those it interrupts, and those it must leave.
        let (mut planned, mut left) = (HashSet::new(), HashSet::new());
        for chain in self.dead_chains() {
            let behind_left = chain.between.iter().any(|at| left.contains(at));
            if let Some(reason) = self.obstacle(&chain).or(behind_left.then_some(IN_USE)) {
                repair.skipped.push(Skipped { task: self.item(chain.blocked).id.clone(), reason });
                left.extend(chain.between);
            } else {
                self.plan_chain(&chain, &mut planned, &mut repair);
            }
        }
        let mut named = HashSet::new();
        repair.concerned.retain(|task| named.insert(task.clone()));
        repair
    }

    fn plan_restorations(&self, repair: &mut Repair) {
        for folder in &self.folders {
            let Some((from, text)) = self.restorable(folder) else { continue };
            let task = folder.id.clone();
            if self.under_repair.contains(&task) {
                repair.skipped.push(Skipped { task, reason: UNDER_REPAIR });
            } else {
                repair.concerned.push(task.clone());
                let damaged = folder.file != File::Absent;
                repair.edits.push(Edit::Restore {
                    task,
                    from: from.to_owned(),
                    damaged,
                    text: text.to_owned(),
                });
            }
        }
    }

    fn plan_chain(&self, chain: &DeadChain, planned: &mut HashSet<usize>, repair: &mut Repair) {
        let members: Vec<usize> = chain.members().collect();
        repair.concerned.extend(members.iter().map(|&at| self.item(at).id.clone()));
        for pair in members[..members.len() - 1].windows(2).rev().filter(|pair| planned.insert(pair[1])) {
            let record = &self.records[pair[1]];
            repair.edits.push(Edit::Interrupt {
                task: record.item.id.clone(),
                parent: self.item(pair[0]).id.clone(),
                awaiting: record.item.awaiting.clone().unwrap_or_default(),
                delegated_to: record.item.delegated_to.clone(),
                in_file: self.has_files,
                in_index: record.listed_as_awaiting,
            });
        }
    }

    fn obstacle(&self, chain: &DeadChain) -> Option<&'static str> {
        chain.members().find_map(|at| self.obstacle_at(&self.records[at]))
    }

    fn obstacle_at(&self, record: &Record) -> Option<&'static str> {
        let id = &record.item.id;
        match record.source {
            _ if self.under_repair.contains(id) => Some(UNDER_REPAIR),
            Source::File => None,
            Source::List { name, .. } if !self.has_files => (name != INDEX).then_some(STATE_ONLY),
            _ => self.folder(id).and_then(|folder| self.restorable(folder)).is_none().then_some(IN_USE),
        }
    }
}
