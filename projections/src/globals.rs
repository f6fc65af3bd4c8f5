//! The part of the state that belongs to no one task or handoff. Every checkpoint stores all of it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use batonlog_core::{Erasures, Host, HostId, Moment, Position, Settings, Spent, TaskId};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// The ledger-wide values: everything in the state that is not in a table or a list.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Globals {
    pub now: Moment,
    pub settings: Settings,
    pub hosts: BTreeMap<HostId, Arc<Host>>,
    pub tasks_made: u64,
    pub handoffs_made: u64,
    pub charges_made: u64,
    pub deferred: DeferredTotals,
    /// The last position that a trim has dropped.
    pub base: Position,
    pub erasures: Erasures,
}

/// Charges that have not been added to their ancestors' totals yet. A tree with a budget never has any, since the rules
/// read its totals directly.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct DeferredTotals {
    /// The amount still to be added to a task and to each of its ancestors, keyed by the task's depth and id.
    pub pending: BTreeMap<(u64, TaskId), Spent>,
    /// A cache of the amount that each row's total is missing, computed from `pending` when first needed.
    #[serde(skip)]
    pub missing: OnceLock<Arc<HashMap<TaskId, Spent>>>,
}

impl DeferredTotals {
    pub fn deepest(&self) -> Option<u64> {
        self.pending.last_key_value().map(|((depth, _), _)| *depth)
    }
}
