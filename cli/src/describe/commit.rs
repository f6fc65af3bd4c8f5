//! Describes one commit and what it changed, for `replay` and `bisect`.

use batonlog::{Change, Commit, Event, HandoffInfo, HostId, Name, Position, Snapshot, TaskId, Time};
use serde::Serialize;

use super::event::{self, HostNames};
use super::evidence;
use super::fields::{self, Difference, OF_GLANCE};
use crate::ui::Line;

pub struct CommitView<'a> {
    pub commit: &'a Commit,
    pub changes: &'a [Change],
    /// The ledger just after the commit.
    pub snapshot: &'a Snapshot,
    pub hosts: &'a HostNames,
}

#[derive(Serialize)]
pub struct CommitJson<'a> {
    position: Position,
    time: Time,
    host: HostId,
    host_name: Name,
    events: &'a [Event],
    changes: Vec<ChangeJson<'a>>,
    /// The handoffs that the commit reconciled, with their evidence.
    verdicts: Vec<HandoffInfo>,
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    task: &'a TaskId,
    new: bool,
    fields: Vec<Difference>,
}

impl<'a> CommitView<'a> {
    pub fn lines(&self) -> batonlog::Result<Vec<Line>> {
        let indented = |width, line: &Line| Line::new().padded(width).then(line);
        let mut lines = vec![event::heading(self.commit, self.hosts)];
        for event in &self.commit.events {
            lines.push(indented(2, &event::line(event)));
            if let Event::Reconciled { task, .. } = event {
                lines.extend(
                    evidence::lines(&self.snapshot.handoff(task)?).iter().map(|line| indented(4, line)),
                );
            }
        }
        for change in self.changes {
            let line = fields::line(&change.task, (change.before.is_some(), true), &differences(change));
            lines.push(indented(2, &line));
        }
        Ok(lines)
    }

    pub fn json(&self) -> batonlog::Result<CommitJson<'a>> {
        let Commit { position, time, host, ref events, .. } = *self.commit;
        let reconciled = events.iter().filter(|event| matches!(event, Event::Reconciled { .. }));
        let verdicts = reconciled.filter_map(Event::task).map(|child| self.snapshot.handoff(child));
        let change = |change: &'a Change| ChangeJson {
            task: &change.task,
            new: change.before.is_none(),
            fields: differences(change),
        };
        Ok(CommitJson {
            position,
            time,
            host,
            host_name: self.hosts.of(self.commit),
            events,
            changes: self.changes.iter().map(change).collect(),
            verdicts: verdicts.collect::<Result<_, _>>()?,
        })
    }
}

fn differences(change: &Change) -> Vec<Difference> {
    fields::differences(OF_GLANCE, change.before.as_ref(), Some(&change.after))
}
