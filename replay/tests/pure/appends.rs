//! The ledger's own ambiguous commits.

use batonlog_core::command::{Complete, Start};
use batonlog_core::rules::append_classified;
use batonlog_core::{Digest, Head, Position, Verdict};
use batonlog_replay::AppendClassifier;
use serde_json::json;

use crate::ledger::{Keeping, Ledger, host};

/// A verdict, its position, and whether it has a reply.
type Classified = (Verdict, Option<Position>, bool);

fn hash(position: Position) -> Digest {
    Digest::from_bytes([position as u8; 32])
}

/// Host a sent requests 1, 3 (refused) and 4, host b sent 2, and each is at the position of its number.
fn search(seen: Head, requests: &[u64]) -> (Option<Verdict>, Vec<Classified>) {
    let mut ledger = Ledger::new(Keeping::InMemory);
    ledger.accept(Start::new());
    ledger.send(&host(2, "b"), &Start::new().into());
    ledger.send(&host(1, "a"), &Complete::new("nobody").into());
    ledger.accept(Start::new());
    let mut classifier = AppendClassifier::new(host(1, "a").id, seen, requests.iter().copied());
    for commit in ledger.log.iter().filter(|commit| commit.position >= seen.position) {
        classifier.observe(commit, hash(commit.position));
    }
    let broken = classifier.broken_history();
    let findings = classifier.finish().into_values();
    (broken, findings.map(|found| (found.verdict, found.position, found.reply.is_some())).collect())
}

#[test]
fn a_request_is_found_by_its_host_and_number() {
    let (broken, found) = search(Head::default(), &[1, 2, 3, 5]);
    let absent = (Verdict::Unchanged, None, false);
    assert_eq!(broken, None);
    assert_eq!(found, [(Verdict::Exact, Some(1), true), absent, (Verdict::Exact, Some(3), false), absent]);
}

#[test]
fn a_request_at_the_very_head_that_the_host_saw_is_found() {
    let seen = Head { position: 4, hash: hash(4) };
    assert_eq!(search(seen, &[4]), (None, vec![(Verdict::Exact, Some(4), true)]));
}

#[test]
fn nothing_is_believed_of_another_history() {
    for (position, verdict) in [(2, Verdict::Drifted), (5, Verdict::Missing)] {
        let seen = Head { position, hash: hash(9) };
        assert_eq!(search(seen, &[4, 5]), (Some(verdict), vec![(verdict, None, false); 2]));
    }
}

#[test]
fn the_failure_and_its_verdict_are_both_recorded() {
    assert_eq!(
        json!(append_classified(7, "EIO".into(), Verdict::Exact, 3, Some(4))),
        json!([
            {"kind": "append-failed", "request": 7, "error": "EIO"},
            {"kind": "append-classified", "request": 7, "verdict": "exact", "seen": 3, "found": 4},
        ])
    );
}
