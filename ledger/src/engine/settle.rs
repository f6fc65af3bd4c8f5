//! Puts the ledger's own ambiguous commits through the classifier, and records what it finds.

use std::ops::Range;

use batonlog_core::rules::append_classified;
use batonlog_core::{Head, HostId, Refusal};
use batonlog_replay::AppendClassifier;

use super::request::{BATCH_MAX, Done, Outcome};
use super::storage::Storage;
use super::transactor::Transactor;
use crate::Error;
use crate::error::Fault;

impl Transactor {
    /// Searches the log after `seen` for a host's requests. Returns the outcomes of the first ones, which happened.
    pub(super) fn settle(
        &mut self,
        host: HostId,
        seen: Head,
        requests: Range<u64>,
        error: &str,
    ) -> Result<Vec<Outcome>, Fault> {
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
        let happened = findings.into_values().map_while(|finding| {
            Some(Ok(Done { reply: finding.reply?, position: finding.position?, replayed: false }))
        });
        Ok(happened.collect())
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
