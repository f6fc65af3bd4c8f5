//! Builds the histories of the report's tasks by replaying the log.

use batonlog::{Change, Commit, Event, Glance, Position, Result, Snapshot, Status, TaskId, TaskRow};

use super::escape::text;
use super::rows::Rows;
use super::task_history::{EventSummary, Field};
use super::whole;
use crate::describe::event::HostNames;
use crate::describe::task::standing;
use crate::ui::text::{any_cost, clock, cost, dollars};
use crate::ui::{counted, visible};
use crate::view::handoff_to;

/// The histories are cut down to the page's size whenever they have grown by this much, which bounds their memory.
const GROWTH_BYTES_MAX: usize = 10 << 20;

pub struct Timeline {
    rows: Rows,
    /// Roughly the memory that the histories have taken since they were last cut down.
    growth: usize,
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
    pub fn new(start: &Snapshot, rows: Rows, is_subtree: bool) -> Result<Self> {
        let first = start.position();
        let mut timeline =
            Self { rows, growth: 0, first, last: first, hosts: HostNames::of_joined(start), is_subtree };
        if first > 0 {
            timeline.rows.commits.insert(first, (start.time(), "".into()));
            timeline.read_all(start, first)?;
        }
        Ok(timeline)
    }

    /// The rows, cut down to the page's size.
    pub fn into_rows(mut self) -> Rows {
        self.rows.fit(self.first);
        self.rows
    }

    /// Adds the next commit. `snapshot` is the ledger just after that commit.
    pub fn step(&mut self, snapshot: &Snapshot, commit: &Commit, changes: &[Change]) -> Result<()> {
        self.hosts.learn(commit);
        let (position, growth) = (commit.position, self.growth);
        for Change { task, before, after, .. } in changes {
            self.glance(task, position, after);
            if before.as_ref().map_or(0, |before| before.questions) != after.questions {
                self.read_questions(snapshot, task, position)?;
            }
            if before.as_ref().map(|before| before.spent).unwrap_or_default() != after.spent {
                let mut next = Some(task.clone());
                while let Some(task) = next.map(|id| snapshot.row(&id)).transpose()?.flatten() {
                    self.totals(&task, position);
                    next = task.parent().cloned();
                }
            }
        }
        for event in &commit.events {
            self.event(snapshot, position, event)?;
        }
        if self.growth > growth {
            self.rows.commits.insert(position, (commit.time, self.hosts.of(commit)));
        }
        self.fit_if_grown();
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
        for id in self.rows.ids() {
            let Some(task) = snapshot.row(&id)? else { continue };
            self.glance(&id, position, &task.glance());
            if task.changed().position > self.last {
                self.read_questions(snapshot, &id, position)?;
            }
        }
        Ok(())
    }

    /// Adds an event to the history that it belongs to, if the page has that.
    fn event(&mut self, snapshot: &Snapshot, position: Position, event: &Event) -> Result<()> {
        use Event::{Acknowledged, Charged, Delivered, Progressed, Sent};
        let summary = |about: Option<&TaskId>| {
            let details = text(Some(&whole::details(event)));
            EventSummary(position, event.kind(), details.into(), about.map(|id| visible(id).into()))
        };
        let Some(task) = event.task() else {
            let is_trouble = matches!(
                event,
                Event::HostDied { .. } | Event::AppendFailed { .. } | Event::AppendClassified { .. }
            );
            if is_trouble || !self.is_subtree {
                self.growth += self.rows.ledger.add(summary(None));
            }
            return Ok(());
        };
        // A handoff may never make a child, so its events go to its parent.
        if is_of_handoff(event)
            && let Some(handoff) = handoff_to(snapshot, task)?
            && let Some(history) = self.rows.history(&handoff.parent)
        {
            self.growth += history.add(summary(Some(task)));
            return Ok(());
        }
        let Some(history) = self.rows.history(task) else { return Ok(()) };
        self.growth += history.add(summary(None));
        match event {
            Progressed { note: Some(note), .. } => self.set(task, Field::Note, position, &text(Some(note))),
            // Skip fetching texts for the commonest events, which change none.
            Progressed { .. } | Charged { .. } | Delivered { .. } | Acknowledged { .. } | Sent { .. } => {}
            _ => self.read(snapshot, task, position)?,
        }
        Ok(())
    }

    fn set(&mut self, id: &TaskId, field: Field, position: Position, value: &str) {
        self.growth += self.rows.history(id).map_or(0, |history| history.set(field, position, value));
    }

    fn glance(&mut self, id: &TaskId, position: Position, task: &Glance) {
        if let Some(history) = self.rows.history(id) {
            fields(task, |field, value| self.growth += history.set(field, position, value));
        }
    }

    /// Records the fields that a charge anywhere beneath the task changes.
    fn totals(&mut self, task: &TaskRow, position: Position) {
        let subtree = (task.spent_tree() != task.spent()).then(|| cost(task.spent_tree()));
        self.set(task.id(), Field::Subtree, position, &subtree.unwrap_or_default());
        self.set(task.id(), Field::Budget, position, if task.is_over_budget() { "over-budget" } else { "" });
    }

    /// Reads every task that exists at the start.
    fn read_all(&mut self, snapshot: &Snapshot, position: Position) -> Result<()> {
        for id in self.rows.ids() {
            self.read(snapshot, &id, position)?;
            self.read_questions(snapshot, &id, position)?;
            self.fit_if_grown();
        }
        Ok(())
    }

    fn fit_if_grown(&mut self) {
        if self.growth > GROWTH_BYTES_MAX {
            self.rows.fit(self.first);
            self.growth = 0;
        }
    }

    /// Takes a task's fields and texts from the projections.
    fn read(&mut self, snapshot: &Snapshot, id: &TaskId, position: Position) -> Result<()> {
        let Some(task) = snapshot.row(id)? else { return Ok(()) };
        self.glance(id, position, &task.glance());
        self.totals(&task, position);
        let (summary, result) = (snapshot.summary(&task)?, snapshot.result(&task)?);
        for (field, value) in [
            (Field::Title, summary.title),
            (Field::Result, result),
            (Field::Reason, summary.reason),
            (Field::Note, summary.note),
        ] {
            self.set(id, field, position, &text(value.as_deref()));
        }
        let count = task.glance().steps;
        let doubts = task.steps_in_doubt().map(|name| format!("\n{name} is in doubt"));
        let steps: String = (count > 0).then(|| count.to_string()).into_iter().chain(doubts).collect();
        self.set(id, Field::Steps, position, &text(Some(&steps)));
        Ok(())
    }

    fn read_questions(&mut self, snapshot: &Snapshot, id: &TaskId, position: Position) -> Result<()> {
        if self.rows.history(id).is_none() {
            return Ok(());
        }
        let is_asking = snapshot.row(id)?.is_some_and(|task| task.glance().questions > 0);
        let open = if is_asking { snapshot.task(id)?.questions } else { Vec::new() };
        let lines: Vec<_> = open.iter().map(whole::question).collect();
        self.set(id, Field::Questions, position, &text(Some(&lines.join("\n"))));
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

/// Gives `set` the value of each field that a glance decides.
fn fields(task: &Glance, mut set: impl FnMut(Field, &str)) {
    fn joined(parts: impl IntoIterator<Item = Option<String>>, between: &str) -> String {
        parts.into_iter().flatten().map(|part| visible(&part)).collect::<Vec<_>>().join(between)
    }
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
    let troubles = [
        (task.questions > 0).then(|| "asking".into()),
        (task.steps_in_doubt > 0).then(|| "step-in-doubt".into()),
        (task.crashes > 1 && task.status != Status::Completed).then(|| format!("{} crashes", task.crashes)),
    ];

    set(Field::Trouble, &joined(troubles, ", "));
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
