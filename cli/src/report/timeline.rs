//! Builds the histories of the report's tasks by replaying the log.

use std::collections::HashMap;

use batonlog::{Change, Commit, Event, Glance, Name, Position, Result, Snapshot, TaskId, TaskRow, Time};

use super::escape::text;
use super::task_history::{EventSummary, Field, TaskHistory};
use crate::describe::event::{HostNames, details};
use crate::describe::task::standing;
use crate::ui::text::{any_cost, clock, dollars};
use crate::ui::{counted, visible};
use crate::view::handoff_to;

pub struct Timeline {
    pub histories: HashMap<TaskId, TaskHistory>,
    /// The events that concern hosts or the whole ledger, rather than a task.
    pub ledger: TaskHistory,
    /// The time and host of each commit that a history mentions. Unrecorded deaths and expiries have neither.
    pub commits: HashMap<Position, (Time, Name)>,
    /// The position at which the timeline starts.
    pub first: Position,
    /// The last commit.
    pub last: Position,
    hosts: HostNames,
    /// Whether the page is for a subtree. Such a page leaves out the events of hosts, except their failures.
    is_subtree: bool,
}

impl Timeline {
    /// Starts a timeline at `start`. Some tasks may exist already, since a timeline need not start with an empty
    /// ledger.
    pub fn new(start: &Snapshot, tasks: &[TaskRow], is_subtree: bool) -> Result<Self> {
        let first = start.position();
        let mut timeline = Self {
            histories: tasks.iter().map(|task| (task.id().clone(), TaskHistory::default())).collect(),
            ledger: TaskHistory::default(),
            commits: (first > 0).then(|| (first, (start.time(), "".into()))).into_iter().collect(),
            first,
            last: first,
            hosts: HostNames::of_joined(start),
            is_subtree,
        };
        for task in tasks.iter().filter(|task| task.created().position <= first) {
            timeline.read(start, task.id(), first)?;
        }
        Ok(timeline)
    }

    /// Adds the next commit. `snapshot` is the ledger just after that commit.
    pub fn step(&mut self, snapshot: &Snapshot, commit: &Commit, changes: &[Change]) -> Result<()> {
        self.hosts.learn(commit);
        let mut is_named = false;
        for change in changes {
            if let Some(history) = self.histories.get_mut(&change.task) {
                record_fields(history, commit.position, &change.after);
                is_named = true;
            }
        }
        for event in &commit.events {
            is_named |= self.event(snapshot, commit.position, event)?;
        }
        if is_named {
            self.commits.insert(commit.position, (commit.time, self.hosts.of(commit)));
        }
        self.last = commit.position;
        Ok(())
    }

    /// Adds one extra position for all the deaths and expiries that no host has recorded.
    pub fn add_unrecorded(&mut self, snapshot: &Snapshot) -> Result<()> {
        if snapshot.unrecorded().is_empty() {
            return Ok(());
        }
        let position = self.last + 1;
        for event in snapshot.unrecorded().iter().flat_map(|commit| &commit.events) {
            self.event(snapshot, position, event)?;
        }
        for (id, history) in &mut self.histories {
            snapshot.row(id)?.inspect(|task| record_fields(history, position, &task.glance()));
        }
        Ok(())
    }

    /// Adds an event to the history that it belongs to. Returns false if the page leaves the event out.
    fn event(&mut self, snapshot: &Snapshot, position: Position, event: &Event) -> Result<bool> {
        use Event::{Acknowledged, Charged, Delivered, Progressed, Sent};
        let summary = |about: Option<&TaskId>| {
            EventSummary(position, event.kind(), text(Some(&details(event))), about.map(|id| visible(id)))
        };
        let Some(task) = event.task() else {
            let is_trouble = matches!(
                event,
                Event::HostDied { .. } | Event::AppendFailed { .. } | Event::AppendClassified { .. }
            );
            let is_told = is_trouble || !self.is_subtree;
            if is_told {
                self.ledger.add(summary(None));
            }
            return Ok(is_told);
        };
        // A handoff may never make a child, so its events go to its parent.
        if is_of_handoff(event)
            && let Some(handoff) = handoff_to(snapshot, task)?
            && let Some(history) = self.histories.get_mut(&handoff.parent)
        {
            history.add(summary(Some(task)));
            return Ok(true);
        }
        let Some(history) = self.histories.get_mut(task) else { return Ok(false) };
        history.add(summary(None));
        match event {
            Progressed { note: Some(note), .. } => history.set(Field::Note, position, &text(Some(note))),
            // Skip fetching texts for the commonest events, which change none.
            Progressed { .. } | Charged { .. } | Delivered { .. } | Acknowledged { .. } | Sent { .. } => {}
            _ => self.read(snapshot, task, position)?,
        }
        Ok(true)
    }

    /// Takes a task's fields and texts from the projections.
    fn read(&mut self, snapshot: &Snapshot, id: &TaskId, position: Position) -> Result<()> {
        let Some((task, history)) = snapshot.row(id)?.zip(self.histories.get_mut(id)) else { return Ok(()) };
        record_fields(history, position, &task.glance());
        let (summary, result) = (snapshot.summary(&task)?, snapshot.result(&task)?);
        for (field, value) in [
            (Field::Title, summary.title),
            (Field::Result, result),
            (Field::Reason, summary.reason),
            (Field::Note, summary.note),
        ] {
            history.set(field, position, &text(value.as_deref()));
        }
        Ok(())
    }
}

fn is_of_handoff(event: &Event) -> bool {
    use Event::{Aborted, CommitFailed, Committed, Discarded, Doubted, Prepared, Reconciled};
    matches!(
        event,
        Prepared { .. }
            | Committed { .. }
            | CommitFailed { .. }
            | Doubted { .. }
            | Aborted { .. }
            | Reconciled { .. }
            | Discarded { .. }
    )
}

fn record_fields(history: &mut TaskHistory, position: Position, task: &Glance) {
    fn joined(parts: impl IntoIterator<Item = Option<String>>, between: &str) -> String {
        parts.into_iter().flatten().map(|part| visible(&part)).collect::<Vec<_>>().join(between)
    }
    let mut set = |field, value: &str| history.set(field, position, value);
    let some = |count, noun| (count > 0).then(|| counted(count, noun));
    let (spent, words) = (task.spent, standing(task));
    let (outcome, words) = if task.outcome.is_some() { (words, None) } else { (None, words) };
    let limits = [
        task.deadline.map(|deadline| format!("times out at {}", clock(deadline))),
        task.idle_ms.map(|ms| format!("stalls after {} s of silence", ms as f64 / 1000.0)),
        task.max_usd.map(|usd| format!("may spend {}", dollars(usd))),
        task.max_tokens.map(|tokens| format!("may use {tokens} tokens")),
    ];
    let tokens = (spent.tokens_in > 0 || spent.tokens_out > 0)
        .then(|| format!("{} tokens in, {} out", spent.tokens_in, spent.tokens_out));

    set(Field::Status, task.status.as_str());
    set(Field::Outcome, &outcome.unwrap_or_default());
    set(Field::Standing, &joined([words, task.stopped.then(|| "stopped".into())], ", "));
    set(
        Field::Labels,
        &joined(task.labels.iter().map(|(name, value)| Some(format!("{name}={value}"))), "\n"),
    );
    set(Field::Link, task.link.map_or("", |link| link.as_str()));
    set(
        Field::Context,
        &joined([&task.mode, &task.profile].map(|name| name.as_deref().map(String::from)), " · "),
    );
    set(Field::Limits, &joined(limits, "\n"));
    set(Field::Unread, &joined([some(task.messages, "message"), some(task.inbox, "result")], ", "));
    set(Field::Cost, &any_cost(spent).unwrap_or_default());
    set(Field::Tokens, &tokens.unwrap_or_default());
}
