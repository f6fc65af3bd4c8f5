//! Reports the handoffs that a host gave up on because the ledger did not answer.
//!
//! In such a handoff the store's write has ended, and the caller was not told to start the child. But a command that
//! got no answer may still be committed, and make this host the child's owner. So the host must tell the ledger, as
//! soon as it can,
//! that the write is over and that it will not run the child.

use std::sync::Arc;
use std::time::Duration;

use batonlog_core::command::{CommitFailed, Decline};
use batonlog_core::limits::TEXT_BYTES_MAX;
use batonlog_core::{Command, TaskId, Text};

use super::Ledger;
use crate::threads::{self, lock};
use crate::{Error, Result};

const RETRY_FIRST: Duration = Duration::from_millis(50);
const RETRY_MAX: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct UnreportedHandoff {
    /// The child, or `None` if `prepare` itself got no answer.
    child: Option<TaskId>,
    reason: Text,
}

impl Ledger {
    /// Tells the ledger that this host's write can no longer land.
    pub(crate) fn write_has_ended(&self, child: &TaskId, reason: &str) -> Result<()> {
        let end =
            (0..=reason.len().min(TEXT_BYTES_MAX)).rfind(|end| reason.is_char_boundary(*end)).unwrap_or(0);
        // A refusal means that the handoff is settled already.
        unless_refused(self.send(CommitFailed::new(child, &reason[..end]))).map(drop)
    }

    /// Remembers to report this handoff, and retries on a thread until the ledger answers, even if the host sends
    /// nothing more.
    pub(crate) fn report_later(&self, parent: &TaskId, child: Option<&TaskId>, reason: &str) {
        let unreported = UnreportedHandoff { child: child.cloned(), reason: reason.into() };
        if lock(&self.0.unreported).insert(parent.clone(), unreported).is_some() {
            return;
        }
        // A weak reference, so that the retrying thread does not keep the host from leaving.
        let (host, parent) = (Arc::downgrade(&self.0), parent.clone());
        let retry = move || {
            for pause in std::iter::successors(Some(RETRY_FIRST), |pause| Some(RETRY_MAX.min(*pause * 2))) {
                std::thread::sleep(pause);
                let Some(host) = host.upgrade().map(Self) else { return };
                if let Ok(true) | Err(Error::HostEnded(_)) = host.report_if_owed(&parent) {
                    return;
                }
            }
        };
        // If no thread can be started, recovery or the parent's next command makes the report.
        let _ = threads::spawn("handoff", retry);
    }

    /// Makes the report that is owed about this parent, if any. Returns true if nothing is owed any more.
    pub(crate) fn report_if_owed(&self, parent: &TaskId) -> Result<bool> {
        // In the parent's turn, no write of this host's can be under way.
        self.serialized(parent, || {
            let Some(unreported) = lock(&self.0.unreported).get(parent).cloned() else { return Ok(true) };
            let is_reported = unless_refused(self.report(parent, unreported))?.unwrap_or(true);
            if is_reported {
                lock(&self.0.unreported).remove(parent);
            }
            Ok(is_reported)
        })
    }

    /// Makes every report that is still owed, as recovery must before it looks at the handoffs.
    pub(crate) fn report_all(&self) -> Result<()> {
        let parents: Vec<_> = lock(&self.0.unreported).keys().cloned().collect();
        parents.iter().try_for_each(|parent| self.report_if_owed(parent).map(drop))
    }

    /// Makes an owed report before a command that would treat the child as running work, or would start it.
    pub(crate) fn report_owed_handoff_first(&self, command: &Command) {
        let (
            Command::Delegate(_) | Command::Complete(_) | Command::Abandon(_) | Command::Resume(_),
            Some(task),
        ) = (command, command.task())
        else {
            return;
        };
        let parent = lock(&self.0.unreported)
            .iter()
            .find(|(parent, unreported)| *parent == task || unreported.child.as_ref() == Some(task))
            .map(|(parent, _)| parent.clone());
        // If the report fails, the command will fail too, and its error gives the reason.
        let _ = parent.map(|parent| self.report_if_owed(&parent));
    }

    fn report(
        &self,
        parent: &TaskId,
        UnreportedHandoff { child, reason }: UnreportedHandoff,
    ) -> Result<bool> {
        let Some(child) = child else {
            self.task(parent)?.handoff.map(|child| self.write_has_ended(&child, &reason)).transpose()?;
            return Ok(true);
        };
        let mut handoff = self.handoff(&child)?;
        if handoff.state.is_open() && !handoff.write_ended {
            self.write_has_ended(&child, &reason)?;
            handoff = self.handoff(&child)?;
        }
        // While the handoff is in doubt, a `reconcile` that got no answer may yet commit it.
        if handoff.state.is_open() {
            return Ok(false);
        }
        if let Some(run) = self.run_if_owned(&child)? {
            self.send(Decline::new(&child).run(run))?;
        }
        Ok(true)
    }

    pub(crate) fn run_if_owned(&self, child: &TaskId) -> Result<Option<u64>> {
        let child = self.task(child)?;
        Ok((child.owner_id == Some(self.host().id)).then_some(child.run))
    }
}

pub(crate) fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Refused(_)) => Ok(None),
        result => result.map(Some),
    }
}
