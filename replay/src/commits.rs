//! Makes the next commit. The live ledger, dry runs and the model checker all come through here.

use batonlog_core::rules::{self, Decision, HostEnd};
use batonlog_core::{Commit, HostId, Lookup, Moment, View};

/// Moves a decision's events and key into a commit, if it has any. The decision keeps its outcome.
pub fn commit_of(decision: &mut Decision, at: Moment, host: HostId, request: u64) -> Option<Commit> {
    decision.commits().then(|| {
        let mut commit = Commit::new(at, host, std::mem::take(&mut decision.events));
        (commit.request, commit.keyed) = (request, decision.keyed.take());
        commit.reply = decision.outcome.as_ref().ok().filter(|reply| !reply.quotes_a_value()).cloned();
        commit
    })
}

/// The commit that records a host's end, unless it never joined or has already ended.
pub fn end_of(view: &impl View, host: HostId, end: HostEnd, at: Moment) -> Lookup<Option<Commit>> {
    let events = rules::end_host(view, host, end)?;
    Ok((!events.is_empty()).then(|| Commit::new(at, host, events)))
}

/// The commit that records the first expiry that is due at this moment. No host made it, so its host is all zeros.
pub fn expiry_of(view: &impl View, at: Moment) -> Lookup<Option<Commit>> {
    let events = rules::expire(view, at.time)?;
    Ok((!events.is_empty()).then(|| Commit::new(at, HostId::default(), events)))
}
