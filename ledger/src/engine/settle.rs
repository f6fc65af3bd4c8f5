//! Puts the ledger's own ambiguous commits through the classifier, and records what it finds.

use std::ops::Range;

use batonlog_core::rules::append_classified;
use batonlog_core::{Command, Head, Host, HostId, Position, Refusal};
use batonlog_replay::{AppendClassifier, Cursor, decide};

use super::request::{BATCH_MAX, Done, Outcome, Settled};
use super::storage::Storage;
use super::transactor::Transactor;
use crate::Error;
use crate::clock::new_id;
use crate::error::Fault;

impl Transactor {
    /// Searches the log after `seen` for a host's requests. Returns the first ones, which happened.
    pub(super) fn settle(
        &mut self,
        host: HostId,
        seen: Head,
        requests: Range<u64>,
        error: &str,
    ) -> Result<Vec<Settled>, Fault> {
        let _span = tracing::info_span!("settle", %host, seen = seen.position).entered();
        if !requests.is_empty() {
            // Unlike a read, this fails while an append is still in doubt.
            self.transact(|_, _| Ok(()))?;
        }
        let classifier = self.read(|_, storage| match storage.base() {
            base @ 1.. if seen.position <= base => Ok(Err(Refusal::trimmed(base))),
            _ => search(storage, host, seen, requests.clone()).map(Ok),
        })?;
        let classifier = match classifier {
            Ok(classifier) => classifier,
            // What the host saw cannot be checked. That is no reason to take its tasks away.
            Err(_) if requests.is_empty() => return Ok(Vec::new()),
            Err(trimmed) => return Err(Error::from(trimmed).into()),
        };
        if let Some(verdict) = classifier.broken_history() {
            return Err(Error::broken_history(verdict, seen.position).into());
        }
        let findings = classifier.finish();
        let events = findings.iter().flat_map(|(request, finding)| {
            append_classified(*request, error.into(), finding.verdict, seen.position, finding.position)
        });
        if !findings.is_empty() {
            self.pending_verdicts.push((host, events.collect()));
            // The verdicts stand whether or not they can be written now.
            let _ = self.transact(|_, _| Ok(()));
        }
        // Commands are decided in order, so every one before the last that has a commit has happened too.
        let (mut happened, mut next_commit) = (Vec::new(), None);
        for finding in findings.into_values().rev() {
            next_commit = finding.position.or(next_commit);
            happened.extend(next_commit.map(|position| match finding.reply {
                Some(reply) => Settled::Replied(Done { reply, position, replayed: false }),
                None => Settled::DecidedAfter(position - 1),
            }));
        }
        happened.reverse();
        Ok(happened)
    }

    /// Decides commands again, each on the state that it first met. The rules are pure, so the outcomes are the same.
    pub(super) fn recall(
        &mut self,
        caller: &Host,
        commands: &[(Position, Command)],
    ) -> Result<Vec<Outcome>, Fault> {
        self.read(|_, storage| {
            let first = commands.first().map_or(0, |(position, _)| *position);
            if let base @ 1.. = storage.base()
                && first < base
            {
                return Err(Error::from(Refusal::trimmed(base)).into());
            }
            let (mut cursor, mut outcomes) = (Cursor::before(storage.source()?, first)?, Vec::new());
            for (after, command) in commands {
                cursor.seek(*after)?;
                let decision = decide(cursor.current(), caller, command, &new_id)?;
                let position = decision.replayed.unwrap_or(after + u64::from(decision.commits()));
                outcomes.push(decision.outcome.map(|reply| Done {
                    reply,
                    position,
                    replayed: decision.replayed.is_some(),
                }));
            }
            Ok(outcomes)
        })
    }
}

fn search(
    storage: &mut Storage,
    host: HostId,
    seen: Head,
    requests: Range<u64>,
) -> Result<AppendClassifier, Fault> {
    let mut classifier = AppendClassifier::new(host, seen, requests.clone().take(BATCH_MAX));
    let last = if requests.is_empty() { seen.position } else { u64::MAX };
    let mut after = seen.position.saturating_sub(1);
    while after < last {
        let page = storage.read(after, None)?;
        if page.records.is_empty() {
            break;
        }
        for record in page.records.iter().take_while(|record| record.position() <= last) {
            classifier.observe(&record.commit()?, record.head().hash);
        }
        after = page.through;
    }
    Ok(classifier)
}
