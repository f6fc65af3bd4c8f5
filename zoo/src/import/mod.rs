//! Brings a history into a ledger. The ledger's rules decide what each `import` command changes.

mod known;
mod newer;
mod notes;
mod plan;
mod translate;

use std::collections::HashSet;

use batonlog::command::Import;
use batonlog::reply::ImportChange;
use batonlog::{Code, Error, Ledger, Reply, Spent, Status, TaskId, Usd};
use serde::Serialize;

pub use self::known::Known;
pub(crate) use self::newer::has_moved_on;
pub use self::notes::ImportNote;
pub use self::plan::ImportPlan;
use crate::History;

/// How many commands share a sync. The number is small enough to keep other hosts waiting only briefly.
const BATCH: usize = 256;

/// What an import did with each task.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ImportReport {
    /// The tasks that the ledger lacked.
    pub created: Vec<TaskId>,
    /// The tasks whose records have changed since their last import.
    pub updated: Vec<TaskId>,
    /// The tasks whose records have not changed.
    pub unchanged: Vec<TaskId>,
    /// The tasks that were skipped because a host has changed them, or is running work beneath them.
    pub left_alone: Vec<TaskId>,
    /// What all the store's tasks have spent, according to the store.
    pub spent: Spent,
    /// The notes, problems first. Other remarks about a task are kept only if the task was created or updated.
    pub notes: Vec<ImportNote>,
}

impl History {
    /// Brings `ledger` up to this history, telling `progress` how many tasks are done, and of how many.
    ///
    /// An import appends only what changed, so after a failure a second call goes on where the first stopped.
    pub fn import(&self, ledger: &Ledger, progress: impl FnMut(u64, u64)) -> batonlog::Result<ImportReport> {
        send(self.plan_for(ledger)?, ledger, progress)
    }

    /// As [`History::import`], but a record that has ended, delegated or spent more wins over what a host last did
    /// to its task, unless that task has ended, has an owner or is suspended.
    pub fn import_newer(
        &self,
        ledger: &Ledger,
        progress: impl FnMut(u64, u64),
    ) -> batonlog::Result<ImportReport> {
        self.import_newer_except(&HashSet::new(), ledger, progress)
    }

    /// As [`History::import_newer`], but leaves these tasks as they are. New tasks beneath a new one stay out too.
    pub(crate) fn import_newer_except(
        &self,
        skipped: &HashSet<&str>,
        ledger: &Ledger,
        progress: impl FnMut(u64, u64),
    ) -> batonlog::Result<ImportReport> {
        let mut plan = self.plan_for(ledger)?;
        plan.commands.retain(|command| !skipped.contains(command.task.as_str()));
        let not_running = [ledger.tasks(Status::Delegated)?, ledger.tasks(Status::Interrupted)?];
        let not_running: HashSet<TaskId> = not_running.into_iter().flatten().collect();
        for command in plan.commands.iter_mut().filter(|command| not_running.contains(&command.task)) {
            if let Some((record, task)) =
                self.record(&command.task).zip(unless_unknown(ledger.task(&command.task))?)
            {
                newer::mark(command, &record.item, &task);
            }
        }
        send(plan, ledger, progress)
    }

    fn plan_for(&self, ledger: &Ledger) -> batonlog::Result<ImportPlan> {
        let present: HashSet<TaskId> = ledger.tasks(None)?.into_iter().collect();
        self.plan_import(|task| match present.contains(task) {
            false => Ok(None),
            true if !translate::needs_ledger_values(self, task) => Ok(Some(Known::empty())),
            true => Ok::<_, Error>(unless_unknown(ledger.task(task))?.map(Known::from)),
        })
    }
}

fn send(
    ImportPlan { commands, notes }: ImportPlan,
    ledger: &Ledger,
    mut progress: impl FnMut(u64, u64),
) -> batonlog::Result<ImportReport> {
    let (mut report, mut sent) = (ImportReport::default(), 0);
    for batch in commands.chunks(BATCH) {
        for (command, done) in batch.iter().zip(ledger.send_all(batch.iter().cloned().map(Into::into))) {
            // The ledger answers "unknown task" if a host's handoff has reserved the parent's id. Then the parent was
            // left alone, and so is this child.
            let change = match unless_unknown(done)?.map(|done| done.reply) {
                Some(Reply::Imported(imported)) => imported.change,
                _ => ImportChange::LeftAlone,
            };
            report.count(command, change);
        }
        sent += batch.len() as u64;
        progress(sent, commands.len() as u64);
    }

    let old: HashSet<&str> = report.unchanged.iter().chain(&report.left_alone).map(TaskId::as_str).collect();
    let is_worth_reporting =
        |note: &ImportNote| note.problem || note.task.as_deref().is_none_or(|task| !old.contains(task));
    report.notes = notes.into_iter().filter(is_worth_reporting).collect();
    Ok(report)
}

impl ImportReport {
    fn count(&mut self, command: &Import, change: ImportChange) {
        let mut spent = Spent::default();
        spent.usd = command.usd.and_then(Usd::new).unwrap_or_default();
        spent.tokens_in = command.tokens_in.unwrap_or_default();
        spent.tokens_out = command.tokens_out.unwrap_or_default();
        spent.unpriced = command.usd.is_none().into();
        self.spent = self.spent.plus(spent);
        let tasks = match change {
            ImportChange::Created => &mut self.created,
            ImportChange::Updated => &mut self.updated,
            ImportChange::Unchanged => &mut self.unchanged,
            _ => &mut self.left_alone,
        };
        tasks.push(command.task.clone());
    }
}

pub(crate) fn unless_unknown<T>(result: batonlog::Result<T>) -> batonlog::Result<Option<T>> {
    match result {
        Err(Error::Refused(refusal)) if refusal.code == Code::UnknownTask => Ok(None),
        found => found.map(Some),
    }
}
