//! Records how every task looked at every position, as the projections step through the log.

use std::collections::{HashMap, VecDeque};

use batonlog::{Cause, Change, Commit, Event, Glance, Position, Result, Snapshot, TaskId};
use serde::Serialize;

use crate::describe::event::{HostNames, details};
use crate::describe::task::standing;
use crate::scope::Scope;
use crate::standpoint::handoff_to;
use crate::ui::text::{clock, dollars};
use crate::ui::visible;

/// States are kept for the whole log, but words for only this many of its last commits.
const COMMITS_DESCRIBED_MAX: usize = 50_000;
const EVENTS_DESCRIBED_MAX: usize = 6;

/// How a task looks. Most tasks look alike, so each look is kept once.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Look {
    status: &'static str,
    standing: String,
    link: &'static str,
    context: String,
}

#[derive(Default, Serialize)]
pub struct Lane {
    /// From each position on: an index into the looks, and the task's own cost.
    steps: Vec<(Position, usize, String)>,
    marks: Vec<Mark>,
}

#[derive(Serialize)]
struct Mark {
    position: Position,
    kind: &'static str,
    text: String,
}

#[derive(Serialize)]
struct Caption {
    position: Position,
    heading: String,
    events: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct History {
    last: Position,
    looks: Vec<Look>,
    /// What befell hosts and the ledger, rather than a task.
    marks: Vec<Mark>,
    commits: VecDeque<Caption>,
}

#[derive(Default)]
pub struct Timeline {
    scope: Option<Scope>,
    hosts: HostNames,
    looks: HashMap<Look, usize>,
    lanes: HashMap<TaskId, Lane>,
    history: History,
}

impl Timeline {
    pub fn new(root: Option<TaskId>) -> Self {
        Self { scope: root.map(Scope::subtree), ..Self::default() }
    }

    /// Takes the next commit, and the ledger as it left it.
    pub fn step(&mut self, snapshot: &Snapshot, commit: &Commit, changes: &[Change]) -> Result<()> {
        self.hosts.learn(commit);
        for change in changes {
            self.look(&change.task, commit.position, &change.after);
        }
        let mut events = Vec::new();
        for event in &commit.events {
            let admitted = self.scope.as_mut().is_none_or(|scope| scope.admits(event));
            if admitted || mark_of(event).is_some() && event.task().is_none() {
                let words = [event.kind(), event.task().map_or("", |id| id), &details(event)].join("  ");
                let words = visible(words.replacen("    ", "  ", 1).trim_end());
                self.mark(snapshot, commit.position, event, &words)?;
                events.push(words);
            }
        }
        self.history.last = commit.position;
        let heading = format!("{} · {}", clock(commit.time), visible(&self.hosts.of(commit.host)));
        self.caption(heading, events);
        Ok(())
    }

    /// Adds a last step for what the snapshot has beyond the commits stepped through: mostly unrecorded deaths.
    pub fn catch_up(&mut self, snapshot: &Snapshot) -> Result<()> {
        let (position, stepped) =
            (snapshot.position() + snapshot.unrecorded().len() as u64, self.history.last);
        if position == stepped {
            return Ok(());
        }
        let mut events = Vec::new();
        for task in snapshot.rows(None)? {
            let changed = self.look(task.id(), position, &task.glance());
            if changed && task.changed().position > stepped && task.glance().cause == Some(Cause::HostDied) {
                let text = format!("killed  {}  cause host-died", visible(task.id()));
                let lane = self.lanes.entry(task.id().clone()).or_default();
                lane.marks.push(Mark { position, kind: "death", text: text.clone() });
                events.extend(self.scope.as_ref().is_none_or(|scope| scope.has(task.id())).then_some(text));
            }
        }
        self.history.last = position;
        self.caption("not in the log when it was read".into(), events);
        Ok(())
    }

    pub fn take_lane(&mut self, task: &TaskId) -> Lane {
        self.lanes.remove(task).unwrap_or_default()
    }

    pub fn finish(self) -> History {
        self.history
    }

    /// Says whether the task looks different from before.
    fn look(&mut self, task: &TaskId, position: Position, glance: &Glance) -> bool {
        let names = [&glance.mode, &glance.profile].into_iter().flatten();
        let look = Look {
            status: glance.status.as_str(),
            standing: visible(&standing(glance).unwrap_or_default()),
            link: glance.link.map_or("", |link| link.as_str()),
            context: names.map(|name| visible(name)).collect::<Vec<_>>().join(" · "),
        };
        let index = *self.looks.entry(look).or_insert_with_key(|look| {
            self.history.looks.push(look.clone());
            self.history.looks.len() - 1
        });
        let cost =
            if glance.spent.usd == Default::default() { String::new() } else { dollars(glance.spent.usd) };
        let steps = &mut self.lanes.entry(task.clone()).or_default().steps;
        let differs = steps.last().is_none_or(|(_, last, last_cost)| (*last, last_cost) != (index, &cost));
        steps.extend(differs.then_some((position, index, cost)));
        differs
    }

    fn mark(&mut self, snapshot: &Snapshot, position: Position, event: &Event, text: &str) -> Result<()> {
        let Some(kind) = mark_of(event) else { return Ok(()) };
        // A handoff may never make a child, so its marks go on its parent.
        let lane = match event {
            Event::Killed { task, .. } => Some(task.clone()),
            _ => event
                .task()
                .map_or(Ok(None), |child| handoff_to(snapshot, child))?
                .map(|handoff| handoff.parent),
        };
        let marks = match lane {
            Some(task) => &mut self.lanes.entry(task).or_default().marks,
            None => &mut self.history.marks,
        };
        marks.push(Mark { position, kind, text: text.into() });
        Ok(())
    }

    fn caption(&mut self, heading: String, mut events: Vec<String>) {
        if events.is_empty() {
            return;
        }
        if let Some(more @ 2..) = events.len().checked_sub(EVENTS_DESCRIBED_MAX - 1) {
            events.truncate(EVENTS_DESCRIBED_MAX - 1);
            events.push(format!("and {more} more"));
        }
        let commits = &mut self.history.commits;
        commits.push_back(Caption { position: self.history.last, heading, events });
        commits.drain(..commits.len().saturating_sub(COMMITS_DESCRIBED_MAX));
    }
}

fn mark_of(event: &Event) -> Option<&'static str> {
    match event {
        Event::Killed { .. } | Event::HostDied { .. } => Some("death"),
        Event::CommitFailed { .. } | Event::Doubted { .. } | Event::AppendFailed { .. } => Some("failure"),
        Event::Reconciled { .. } | Event::AppendClassified { .. } => Some("verdict"),
        _ => None,
    }
}
