//! Classifies the ledger's own ambiguous commits: a write or sync failed, or a keeper died before replying.

use std::collections::BTreeMap;

use batonlog_core::{Commit, Digest, Head, HostId, Position, Reply, Verdict};

/// Searches the log for one host's requests, after the last head that it saw.
#[derive(Debug)]
pub struct AppendClassifier {
    host: HostId,
    seen: Head,
    /// The hash that the log has at the position that the host saw.
    hash_in_log: Option<Digest>,
    findings: BTreeMap<u64, AppendFinding>,
}

/// What became of one request.
#[derive(Clone, Debug, PartialEq)]
pub struct AppendFinding {
    /// `exact`, `unchanged`, `drifted` or `missing`.
    pub verdict: Verdict,
    /// The position of the request's commit, if the verdict is `exact`.
    pub position: Option<Position>,
    /// The reply stored in the request's commit. A commit that records a refusal has none.
    pub reply: Option<Reply>,
}

impl AppendClassifier {
    /// Starts a search for these requests.
    pub fn new(host: HostId, seen: Head, requests: impl IntoIterator<Item = u64>) -> Self {
        let absent = AppendFinding { verdict: Verdict::Unchanged, position: None, reply: None };
        let findings = requests.into_iter().map(|request| (request, absent.clone())).collect();
        Self { host, seen, hash_in_log: (seen.position == 0).then_some(seen.hash), findings }
    }

    /// Examines a commit. Call this for each commit from the position that the host saw to the end of the log.
    pub fn observe(&mut self, commit: &Commit, hash: Digest) {
        if commit.position == self.seen.position {
            self.hash_in_log = Some(hash);
        }
        // A host can hear of a commit, through a query, and still lose the reply to it.
        if commit.host == self.host
            && let Some(finding) = self.findings.get_mut(&commit.request)
        {
            let reply = commit.reply.clone();
            *finding = AppendFinding { verdict: Verdict::Exact, position: Some(commit.position), reply };
        }
    }

    /// `drifted` or `missing` if the log is no longer the one that the host saw.
    pub fn broken_history(&self) -> Option<Verdict> {
        match self.hash_in_log {
            None => Some(Verdict::Missing),
            Some(hash) => (hash != self.seen.hash).then_some(Verdict::Drifted),
        }
    }

    /// Returns each request's finding, by request number.
    pub fn finish(mut self) -> BTreeMap<u64, AppendFinding> {
        if let Some(verdict) = self.broken_history() {
            self.findings
                .values_mut()
                .for_each(|found| *found = AppendFinding { verdict, position: None, reply: None });
        }
        self.findings
    }
}
