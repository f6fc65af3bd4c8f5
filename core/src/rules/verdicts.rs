//! Classifies a handoff in doubt by what the host's store holds now.

use crate::{Handoff, Observation, Observed, Verdict};

/// Compares what the host observed with the record from before the write. The first verdict that matches is returned.
pub fn classify(handoff: &Handoff, observation: &Observation) -> Verdict {
    let record = match &observation.observed {
        Observed::Record(record) => record,
        Observed::Missing => return Verdict::Missing,
        Observed::Unreadable => return Verdict::Unreadable,
    };
    let delegated = record.status.as_deref() == Some("delegated");
    if delegated && record.awaiting.as_deref() == Some(&handoff.child) {
        return match &observation.observed_child {
            Some(child) if child.parent.as_deref() != Some(&handoff.parent) => Verdict::ContradictoryChild,
            _ => Verdict::Exact,
        };
    }
    // Checked before `other-child`, so that a failed re-delegation, still pointing at the old child, rolls back.
    if *record == handoff.before {
        return Verdict::Unchanged;
    }
    if delegated { Verdict::OtherChild } else { Verdict::Drifted }
}
