//! The queries that need no id to start from: `find`, `spend`, `hosts` and `stuck`.

mod find;
mod hosts;
mod spend;
mod stuck;

use std::collections::BTreeMap;
use std::sync::Arc;

use batonlog_core::limits::LABELS_MAX;
use batonlog_core::rules::RuleResult;
use batonlog_core::{Lookup, Name, Refusal, Task, TaskId, Time, View, stored};
use memchr::memmem::Finder;

pub use self::find::{Find, Found};
pub use self::hosts::HostInfo;
pub use self::spend::{By, Spend, SpendRow};
pub use self::stuck::{Problem, ProblemKind, Stuck};
use crate::State;

impl State {
    /// Visits the tasks that have these labels, in no particular order: among `top` and its descendants, or among all.
    fn each_under(
        &self,
        top: Option<&TaskId>,
        labels: &BTreeMap<Name, Name>,
        mut visit: impl FnMut(Arc<Task>) -> Lookup<()>,
    ) -> RuleResult<()> {
        let mut visit = |task: Arc<Task>| if task.labels.include(labels) { visit(task) } else { Ok(()) };
        let Some(top) = top else {
            // A stored row has each label's bytes in one piece, and a search is much quicker than decoding.
            let pieces: Vec<_> =
                labels.iter().map(|label| Finder::new(&stored::encoded(&label)).into_owned()).collect();
            let has_all = |row: &[u8]| pieces.iter().all(|piece| piece.find(row).is_some());
            return Ok(self.tasks.each_matching(&self.archive, has_all, visit)?);
        };
        let top = self.find(top)?;
        self.descendants(&top).try_for_each(|task| visit(task?))?;
        Ok(visit(top)?)
    }
}

/// Whether a time is in a range that includes both its ends.
fn is_between(time: Time, since: Option<Time>, until: Option<Time>) -> bool {
    since.is_none_or(|since| since <= time) && until.is_none_or(|until| time <= until)
}

fn at_most(field: &str, size: usize, max: usize, unit: &str) -> Result<(), Refusal> {
    if size <= max {
        return Ok(());
    }
    Err(Refusal::bad_request(format!("`{field}` has {size} {unit}"), format!("Give at most {max}.")))
}

fn check_labels(labels: &BTreeMap<Name, Name>) -> Result<(), Refusal> {
    at_most("labels", labels.len(), LABELS_MAX, "names")
}
