//! What a host owes the ledger about a handoff that it gave up on, because the ledger did not answer.
//!
//! Its write has ended, and its caller was not told to start the child. A command that got no answer may still
//! arrive, and make that child this host's.

use std::time::Duration;

use batonlog_core::command::{CommitFailed, Decline};
use batonlog_core::limits::TEXT_BYTES_MAX;
use batonlog_core::{Command, TaskId, Text};

use crate::threads::lock;
use crate::{Error, Ledger, Result};

const RETRY_FIRST: Duration = Duration::from_millis(50);
const RETRY_MAX: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Stranded {
    /// None if it was `prepare` that got no answer.
    child: Option<TaskId>,
    reason: Text,
}

impl Ledger {
    /// Tells the ledger that this host's write can no longer land.
    pub(super) fn write_has_ended(&self, child: &TaskId, reason: &str) -> Result<()> {
        let end =
            (0..=reason.len().min(TEXT_BYTES_MAX)).rfind(|end| reason.is_char_boundary(*end)).unwrap_or(0);
        // Refused, it is settled already.
        unless_refused(self.send(CommitFailed::new(child, &reason[..end]))).map(drop)
    }

    /// Remembers the debt, and pays it as soon as the ledger answers, even if the host sends nothing more.
    pub(super) fn strand(&self, parent: &TaskId, child: Option<&TaskId>, reason: &str) {
        let stranded = Stranded { child: child.cloned(), reason: reason.into() };
        if lock(&self.parents().stranded).insert(parent.clone(), stranded).is_some() {
            return;
        }
        let (host, parent) = (self.weak(), parent.clone());
        let retry = move || {
            for pause in std::iter::successors(Some(RETRY_FIRST), |pause| Some(RETRY_MAX.min(*pause * 2))) {
                std::thread::sleep(pause);
                let Some(host) = host() else { return };
                if let Ok(true) | Err(Error::HostEnded(_)) = host.report_stranded(&parent) {
                    return;
                }
            }
        };
        // With no thread, it is left to recovery and the parent's next command.
        let _ = std::thread::Builder::new().name("batonlog-handoff".into()).spawn(retry);
    }

    /// Says whether nothing more is owed about this parent.
    pub(super) fn report_stranded(&self, parent: &TaskId) -> Result<bool> {
        // In the parent's turn, no write of this host's can be under way.
        self.serialized(parent, || {
            let Some(stranded) = lock(&self.parents().stranded).get(parent).cloned() else { return Ok(true) };
            let paid = unless_refused(self.report(parent, stranded))?.unwrap_or(true);
            if paid {
                lock(&self.parents().stranded).remove(parent);
            }
            Ok(paid)
        })
    }

    /// Reports ahead of a command that would meet the child as running work, or start it.
    pub(super) fn report_before(&self, command: &Command) {
        let (
            Command::Delegate(_) | Command::Complete(_) | Command::Abandon(_) | Command::Resume(_),
            Some(task),
        ) = (command, command.task())
        else {
            return;
        };
        let parent = lock(&self.parents().stranded)
            .iter()
            .find(|(parent, stranded)| *parent == task || stranded.child.as_ref() == Some(task))
            .map(|(parent, _)| parent.clone());
        // If this fails, so will the command, and it says why.
        let _ = parent.map(|parent| self.report_stranded(&parent));
    }

    fn report(&self, parent: &TaskId, Stranded { child, reason }: Stranded) -> Result<bool> {
        let Some(child) = child else {
            self.task(parent)?.handoff.map(|child| self.write_has_ended(&child, &reason)).transpose()?;
            return Ok(true);
        };
        let mut handoff = self.handoff(&child)?;
        if handoff.state.is_open() && !handoff.write_ended {
            self.write_has_ended(&child, &reason)?;
            handoff = self.handoff(&child)?;
        }
        // While it is in doubt, a `reconcile` that got no answer may yet commit it.
        if handoff.state.is_open() {
            return Ok(false);
        }
        if let Some(run) = self.run_if_owned(&child)? {
            self.send(Decline::new(&child).run(run))?;
        }
        Ok(true)
    }

    pub(super) fn run_if_owned(&self, child: &TaskId) -> Result<Option<u64>> {
        let child = self.task(child)?;
        Ok((child.owner_id == Some(self.host().id)).then_some(child.run))
    }
}

pub(super) fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Refused(_)) => Ok(None),
        result => result.map(Some),
    }
}
