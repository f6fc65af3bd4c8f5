//! Copies a task's intent into the host's settings through the queue, and reports `mirrored`.

use std::sync::Arc;

use batonlog_core::command::Mirrored;
use batonlog_core::{Context, Intent, Mirror, MirrorReport, TaskId};
use batonlog_projections::TaskInfo;
use serde::Serialize;

use super::{Admission, ProfileQueue, QueueError, Queued};
use crate::{Ledger, Result};

/// What a host is to copy into its global settings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Mirroring {
    /// The task.
    pub task: TaskId,
    /// Which profile to select, or to select none.
    pub intent: Intent,
    /// The task's mode and profile.
    pub context: Context,
}

/// How a mirror ended. `E` is the error of the host's write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MirrorOutcome<E> {
    /// The settings were written, and the ledger's `current` profile follows them.
    Synchronized,
    /// The write failed. The mirror is `stale`, and may be tried again.
    Stale(E),
    /// Nothing was written: there was nothing to copy, the task changed, or a newer mirror waits behind this one.
    Skipped,
    /// The settings were written, but the task changed meanwhile, so the ledger did not count the write.
    Outdated,
}

/// A mirror as it was when it was queued.
#[derive(PartialEq)]
struct MirrorRequest {
    mirroring: Mirroring,
    run: u64,
}

pub(super) struct PendingMirror {
    ledger: Ledger,
    due: MirrorRequest,
}

/// What this host has to mirror for a task, if anything.
fn due(ledger: &Ledger, task: &TaskId) -> Result<Option<MirrorRequest>> {
    let TaskInfo { task, intent, context, run, mirror, owner_id, .. } = ledger.task(task)?;
    let is_due =
        owner_id == Some(ledger.host().id) && matches!(mirror, Some(Mirror::Pending | Mirror::Stale));
    Ok(intent
        .filter(|_| is_due)
        .map(|intent| MirrorRequest { mirroring: Mirroring { task, intent, context }, run }))
}

impl PendingMirror {
    fn is_current(&self) -> Result<bool> {
        Ok(due(&self.ledger, &self.due.mirroring.task)?.as_ref() == Some(&self.due))
    }
}

impl ProfileQueue {
    /// Queues the copy of a task's intent into the host's global settings, and reports how it went.
    ///
    /// A write that fails or ends too late leaves the mirror `stale`.
    pub fn mirror<E: Send + 'static>(
        &self,
        ledger: &Ledger,
        task: impl Into<TaskId>,
        write: impl FnOnce(&Mirroring, &Admission) -> Result<(), E> + Send + 'static,
    ) -> Result<Queued<MirrorOutcome<E>>, QueueError> {
        let mirror =
            due(ledger, &task.into())?.map(|due| Arc::new(PendingMirror { ledger: ledger.clone(), due }));
        self.push(mirror.clone(), move |admission| {
            let superseded =
                || admission.0.mirrors_behind().iter().rev().any(|newer| newer.is_current() == Ok(true));
            let mirror = match mirror {
                Some(mirror) if mirror.is_current()? && !superseded() => mirror,
                _ => return Ok(MirrorOutcome::Skipped),
            };
            let Mirroring { task, intent, .. } = &mirror.due.mirroring;
            let written = write(&mirror.due.mirroring, admission);
            let counts = admission.0.stop_the_clock() && written.is_ok();
            let state = if counts { MirrorReport::Synchronized } else { MirrorReport::Stale };
            let applied = mirror.ledger.send(Mirrored::new(task, state).intent(intent.clone()))?.applied;
            Ok(match written {
                Ok(()) if applied => MirrorOutcome::Synchronized,
                Ok(()) => MirrorOutcome::Outdated,
                Err(error) => MirrorOutcome::Stale(error),
            })
        })
    }
}
