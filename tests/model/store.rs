//! A host's own store, as far as one handoff can tell.

use batonlog_core::command::Reconcile;
use batonlog_core::{ChildRecord, Handoff, Observed, ParentRecord, Task, Verdict};

/// What has become of a handoff's write, whatever the write reports.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Write {
    /// The write may land at any later step.
    InFlight,
    /// The write may still land, though its host has been taken for dead.
    Adrift,
    Landed,
    /// The write will never land: its host has died, or has seen it end.
    Lost,
}

/// What another window did to the store before it was read. Only a read can tell, so the two are one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tampering {
    None,
    Removed,
    Garbled,
    DelegatedElsewhere,
    Edited,
    /// The child's record names another parent.
    Reparented,
}

impl Tampering {
    pub const ALL: [Self; 6] =
        [Self::None, Self::Removed, Self::Garbled, Self::DelegatedElsewhere, Self::Edited, Self::Reparented];

    /// The truth about the store, which the classifier must work out from the records.
    pub fn truth(self, write: Write) -> Verdict {
        match (self, write) {
            (Self::Removed, _) => Verdict::Missing,
            (Self::Garbled, _) => Verdict::Unreadable,
            (Self::DelegatedElsewhere, _) => Verdict::OtherChild,
            (Self::Edited, _) => Verdict::Drifted,
            (Self::Reparented, Write::Landed) => Verdict::ContradictoryChild,
            (Self::None, Write::Landed) => Verdict::Exact,
            (Self::None | Self::Reparented, _) => Verdict::Unchanged,
        }
    }
}

/// The record that a host keeps of a parent.
pub fn record_of(parent: &Task) -> ParentRecord {
    match parent.awaiting.values().next_back() {
        Some(child) => delegated_to(child),
        None => ParentRecord::with_status("active"),
    }
}

fn delegated_to(child: &str) -> ParentRecord {
    ParentRecord::with_status("delegated").awaiting(child)
}

/// Reads the store, and says what was there.
pub fn read(handoff: &Handoff, write: Write, tampering: Tampering) -> Reconcile {
    let observed = match (tampering, write) {
        (Tampering::Removed, _) => Observed::Missing,
        (Tampering::Garbled, _) => Observed::Unreadable,
        (Tampering::DelegatedElsewhere, _) => delegated_to("other").into(),
        (Tampering::Edited, _) => ParentRecord::with_status("active").action("other").into(),
        (_, Write::Landed) => delegated_to(&handoff.child).into(),
        _ => handoff
            .before
            .awaiting
            .as_deref()
            .map_or(ParentRecord::with_status("active"), delegated_to)
            .into(),
    };
    let parent = if tampering == Tampering::Reparented { "other" } else { &handoff.parent };
    Reconcile::new(&handoff.child, observed).observed_child(ChildRecord::new(Some(parent.into())))
}
