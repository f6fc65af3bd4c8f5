//! What the ledger records about a host without being asked.

use crate::{Cause, Event, HandoffState, HostId, Lookup, Position, Task, Text, Verdict, View};

/// How a host ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HostEnd {
    /// The host closed the ledger.
    Left,
    /// The host's process died.
    Died,
}

/// The events of a host's end: its tasks lose their owner, and all links stay. A host that never joined gives no
/// events.
pub fn end_host(view: &impl View, host: HostId, end: HostEnd) -> Lookup<Vec<Event>> {
    let Some(name) = view.host(host).map(|host| host.name.clone()) else { return Ok(Vec::new()) };
    let mut events = Vec::new();
    for task in view.owned_by(host) {
        let row = view.linked(&task)?;
        let loss = match end {
            HostEnd::Left => Event::Interrupted { task, cause: Cause::HostLeft },
            HostEnd::Died => Event::Killed { task, cause: Cause::HostDied },
        };
        events.extend(disown(view, &row, loss)?);
    }
    events.push(match end {
        HostEnd::Left => Event::HostLeft { name },
        HostEnd::Died => Event::HostDied { name },
    });
    Ok(events)
}

/// Returns `loss`, the event by which a task loses its owner, and the event that puts its handoff in doubt, if any.
pub(super) fn disown(view: &impl View, task: &Task, loss: Event) -> Lookup<Vec<Event>> {
    Ok([loss].into_iter().chain(doubt(view, task)?).collect())
}

/// A prepared handoff falls in doubt whenever its parent loses or changes its owner.
pub(super) fn doubt(view: &impl View, parent: &Task) -> Lookup<Option<Event>> {
    let prepared = view.open_handoff(parent)?.filter(|handoff| handoff.state == HandoffState::Prepared);
    Ok(prepared.map(|handoff| Event::Doubted { task: handoff.child.clone() }))
}

/// The record of one of the ledger's own ambiguous commits: the failure, and its verdict.
pub fn append_classified(
    request: u64,
    error: Text,
    verdict: Verdict,
    seen: Position,
    found: Option<Position>,
) -> [Event; 2] {
    [Event::AppendFailed { request, error }, Event::AppendClassified { request, verdict, seen, found }]
}
