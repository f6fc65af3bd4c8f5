//! Decides the commands that wait together, and appends them as one.

use std::sync::Arc;

use batonlog_core::{Command, Host, Position};

use super::draft::Draft;
use super::request::{Body, Done, Outcome, Response};
use super::storage::Storage;
use super::transactor::Transactor;
use crate::Error;
use crate::clock::new_id;
use crate::error::Fault;

/// The most commands in one append to a shared store, which keeps a statement within what the database takes.
const SHARED_COMMANDS_MAX: usize = 128;

/// The commands of one `Submit` request.
pub(crate) struct Submission {
    pub caller: Host,
    /// The caller's number for the first command.
    pub first: u64,
    pub commands: Arc<[Command]>,
}

impl Transactor {
    /// Runs the submissions in one transaction, and returns a response for each.
    pub(super) fn submit(&mut self, submissions: &[Submission]) -> Vec<Result<Response, Fault>> {
        let mut served = Vec::with_capacity(submissions.len());
        let commands_max = self.storage.store.shared().map_or(usize::MAX, |_| SHARED_COMMANDS_MAX);
        for together in submissions.chunks(commands_max) {
            if let Some(shared) = self.storage.store.shared()
                && together.iter().map(|submission| submission.commands.len()).sum::<usize>() > 1
            {
                shared.reserve_turn();
            }
            let staged = self.transact(|draft, storage| {
                let stage = |submission: &Submission| submission.stage(draft, storage, commands_max);
                together.iter().map(stage).collect::<Result<Vec<_>, _>>()
            });
            let respond = |outcomes| Response { head: self.head(), body: Body::Outcomes(outcomes) };
            match staged {
                Ok(staged) => served.extend(staged.into_iter().map(|outcomes| Ok(respond(outcomes?)))),
                Err(fault) => served.extend(together.iter().map(|_| Err(fault.clone()))),
            }
        }
        served
    }
}

impl Submission {
    /// The position to trim before, if the first command is a trim.
    pub(super) fn trim(&self) -> Option<Position> {
        if let Some(Command::Trim(trim)) = self.commands.first() { Some(trim.before) } else { None }
    }

    /// Decides commands from the front, and drafts their commits. An inner error fails this submission alone.
    fn stage(
        &self,
        draft: &mut Draft<'_>,
        storage: &mut Storage,
        commands_max: usize,
    ) -> Result<Result<Vec<Outcome>, Fault>, Fault> {
        let host = self.caller.id;
        if storage.is_dead_before_joining(draft.state()?, host)? {
            return Ok(Err(
                Error::HostEnded("it no longer holds the lock that shows it to be alive".into()).into()
            ));
        }
        let mut outcomes = Vec::with_capacity(self.commands.len());
        let mut trim = None;
        for (request, command) in (self.first..=u64::MAX).zip(self.commands.iter()).take(commands_max) {
            let _span = tracing::debug_span!("command", op = command.op(), %host, request).entered();
            // An earlier command may have set a limit of zero.
            while draft.expire()? {}
            let mut decision = batonlog_replay::decide(draft.state()?, &self.caller, command, &new_id)?;
            if matches!(command, Command::Erase(_) | Command::Trim(_))
                && decision.outcome.is_ok()
                && decision.commits()
            {
                // A trim waits until the log has been rewritten for it.
                let later = decision.trims().then_some(Fault::Later);
                match storage.check_may_rewrite().err().map(Fault::from).or(later) {
                    Some(fault) if outcomes.is_empty() => return Ok(Err(fault)),
                    Some(_) => break,
                    None => {}
                }
            }
            let trim = || match trim {
                Some(known) => Ok(known),
                None => storage.trim_under_way().map(|before| *trim.insert(before)),
            };
            if batonlog_replay::changes_trimmable_tree(draft.state()?, &decision.events, trim)? {
                if outcomes.is_empty() {
                    return Ok(Err(Fault::Later));
                }
                break;
            }
            let commit = batonlog_replay::commit_of(&mut decision, draft.next(), host, request);
            commit.map_or(Ok(()), |commit| draft.push(commit))?;
            let (position, replayed) =
                (decision.replayed.unwrap_or(draft.head.position), decision.replayed.is_some());
            outcomes.push(decision.outcome.map(|reply| Done { reply, position, replayed }));
            if draft.is_full() {
                break;
            }
        }
        Ok(Ok(outcomes))
    }
}
