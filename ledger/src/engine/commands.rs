//! Decides the commands that wait together, and appends them as one.

use std::sync::Arc;

use batonlog_core::{Command, Host, Position, View};

use super::Served;
use super::draft::Draft;
use super::transactor::Transactor;
use crate::Error;
use crate::clock::new_id;
use crate::engine::request::{Accepted, Body, Outcome, Response, Trouble};
use crate::log::{Fault, Store};

pub(crate) struct Submission {
    pub caller: Host,
    pub first: u64,
    pub commands: Arc<[Command]>,
}

impl Transactor {
    pub(super) fn submit(&mut self, submissions: &[Submission]) -> Vec<Served> {
        let mut served = Vec::with_capacity(submissions.len());
        for together in submissions.chunks(self.store().commands_max()) {
            if together.iter().map(|submission| submission.commands.len()).sum::<usize>() > 1 {
                self.store().reserve();
            }
            let staged = self.transact(|draft, store| {
                together
                    .iter()
                    .map(|submission| submission.stage(draft, store))
                    .collect::<Result<Vec<_>, _>>()
            });
            let respond = |outcomes| Response { head: self.head(), body: Body::Outcomes(outcomes) };
            match staged {
                Ok(staged) => served.extend(staged.into_iter().map(|outcomes| Ok(respond(outcomes?)))),
                Err(trouble) => served.extend(together.iter().map(|_| Err(trouble.clone()))),
            }
        }
        served
    }
}

impl Submission {
    /// What it trims before, if that is its first command.
    pub(super) fn trim(&self) -> Option<Position> {
        if let Some(Command::Trim(trim)) = self.commands.first() { Some(trim.before) } else { None }
    }

    fn stage(
        &self,
        draft: &mut Draft<'_>,
        store: &mut dyn Store,
    ) -> Result<Result<Vec<Outcome>, Trouble>, Fault> {
        let host = self.caller.id;
        // A host that is taken for dead must not join again by its next commit.
        if draft.state()?.host(host).is_none() && !store.dead(&mut [host].into_iter())?.is_empty() {
            return Ok(Err(
                Error::HostEnded("it no longer holds the lock that shows it to be alive".into()).into()
            ));
        }
        let mut outcomes = Vec::with_capacity(self.commands.len());
        // If the response is lost, a command that left no reply in the log is sent again. Nothing may be
        // committed after such a one here, or it would then run out of order.
        let mut all_in_the_log = true;
        for (request, command) in (self.first..=u64::MAX).zip(self.commands.iter()).take(store.commands_max())
        {
            let _span = tracing::debug_span!("command", op = command.op(), %host, request).entered();
            // An earlier command may have set a limit of zero.
            while draft.expire()? {}
            let mut decision = batonlog_replay::decide(draft.state()?, &self.caller, command, &new_id)?;
            if matches!(command, Command::Erase(_) | Command::Trim(_))
                && decision.outcome.is_ok()
                && decision.commits()
            {
                // A trim waits until the log has been rewritten for it.
                let later = decision.trims().then_some(Trouble::Later);
                match store.may_rewrite().err().map(Trouble::from).or(later) {
                    Some(trouble) if outcomes.is_empty() => return Ok(Err(trouble)),
                    Some(_) => break,
                    None => {}
                }
            }
            let commit = batonlog_replay::commit_of(&mut decision, draft.next(), host, request);
            if commit.is_some() && !all_in_the_log {
                break;
            }
            all_in_the_log &= commit.is_some() && decision.outcome.is_ok();
            commit.map_or(Ok(()), |commit| draft.push(commit))?;
            let (position, replayed) =
                (decision.replayed.unwrap_or(draft.head.position), decision.replayed.is_some());
            outcomes.push(decision.outcome.map(|reply| Accepted { reply, position, replayed }));
            if draft.is_full() {
                break;
            }
        }
        Ok(Ok(outcomes))
    }
}
