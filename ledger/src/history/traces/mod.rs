//! A ledger as OpenTelemetry traces: one for each tree, with a span for each task.

mod notes;
mod span;

use std::collections::{HashMap, VecDeque};

use batonlog_core::{Moment, Position, Status, TaskId};
use batonlog_projections::TaskRow;
use serde_json::json;

use self::notes::SpanNotes;
use super::{Cursor, History, Snapshot};
use crate::Result;

/// A line takes no more spans once it is this long. By default the collector reads lines of up to 1 MiB.
const LINE_BYTES: usize = 256 << 10;

/// What [`History::traces`] gives. The default is every task so far, with none of users' text.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct TraceOptions {
    follow: bool,
    texts: bool,
}

impl TraceOptions {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a task only once it has ended. An exhausted iterator may then be called again for newer tasks.
    pub fn follow(self, follow: bool) -> Self {
        Self { follow, ..self }
    }

    /// Adds titles, results, reasons and the texts of questions.
    pub fn texts(self, texts: bool) -> Self {
        Self { texts, ..self }
    }
}

/// Lines of OTLP JSON, each a request that a collector takes.
pub struct Traces {
    source: TaskSource,
    texts: bool,
    due: VecDeque<TaskRow>,
    notes: HashMap<TaskId, SpanNotes>,
}

#[expect(clippy::large_enum_variant, reason = "there is one for a whole pass")]
enum TaskSource {
    Fixed(Snapshot),
    Followed(Cursor, History),
}

impl TaskSource {
    fn snapshot(&self) -> &Snapshot {
        match self {
            Self::Fixed(snapshot) => snapshot,
            Self::Followed(cursor, _) => cursor.snapshot(),
        }
    }
}

impl History {
    /// The tasks as spans, by OpenTelemetry's conventions for agents. A task's ids are the same in every export.
    pub fn traces(&self, options: TraceOptions) -> Result<Traces> {
        let mut cursor = self.cursor(Position::MAX)?;
        cursor.seek(Position::MAX)?;
        let source = if options.follow {
            TaskSource::Followed(cursor, self.clone())
        } else {
            TaskSource::Fixed(cursor.present()?)
        };
        let (snapshot, mut notes) = (source.snapshot(), HashMap::new());
        for entry in self.read_whole() {
            match entry?.commit {
                commit if commit.position > snapshot.position() => break,
                mut commit => {
                    commit.position = commit.made_at();
                    notes::take(&mut notes, &commit, snapshot, options.texts)?;
                }
            }
        }
        for commit in snapshot.unrecorded() {
            notes::take(&mut notes, commit, snapshot, options.texts)?;
        }
        let due = snapshot.rows(options.follow.then_some(Status::Completed))?.into();
        Ok(Traces { source, texts: options.texts, due, notes })
    }
}

impl Traces {
    /// The next span, if there is one yet.
    fn span(&mut self) -> Result<Option<String>> {
        while self.due.is_empty() && self.step()? {}
        let Some(task) = self.due.pop_front() else { return Ok(None) };
        let notes = self.notes.remove(task.id()).unwrap_or_default();
        Ok(Some(span::of(self.source.snapshot(), &task, notes, self.texts)?.to_string()))
    }

    /// Passes one more commit when following the log. Returns false if there is none.
    fn step(&mut self) -> Result<bool> {
        let TaskSource::Followed(cursor, history) = &mut self.source else { return Ok(false) };
        let reached = cursor.position();
        let stepped = cursor.step_with_changes().or_else(|error| {
            // A trim replaces the log under its readers. One that has passed all that was dropped can go on.
            *cursor = history.cursor(reached)?;
            cursor.seek(reached)?;
            if cursor.position() == reached { cursor.step_with_changes() } else { Err(error) }
        });
        let Some((commit, changes)) = stepped? else { return Ok(false) };
        let at = Moment { position: commit.position, time: commit.time };
        for change in changes {
            let ended = change.before.filter(|before| before.status == Status::Completed);
            match (ended, change.after.status == Status::Completed) {
                (None, true) => self.due.extend(cursor.snapshot().row(change.task)?),
                (Some(ended), false) => {
                    self.notes.insert(
                        change.task,
                        SpanNotes { reopened: Some((at, ended.spent)), ..SpanNotes::default() },
                    );
                }
                _ => {}
            }
        }
        notes::take(&mut self.notes, &commit, cursor.snapshot(), self.texts).map(|()| true)
    }

    fn line(&mut self) -> Result<Option<String>> {
        let Some(mut spans) = self.span()? else { return Ok(None) };
        while spans.len() < LINE_BYTES
            && let Some(span) = self.span()?
        {
            spans.extend([",", &span]);
        }
        let resource = json!({"attributes": [span::text("service.name", "batonlog")]});
        let scope = json!({"name": "batonlog", "version": env!("CARGO_PKG_VERSION")});
        Ok(Some(format!(
            r#"{{"resourceSpans":[{{"resource":{resource},"scopeSpans":[{{"scope":{scope},"spans":[{spans}]}}]}}]}}"#
        )))
    }
}

impl Iterator for Traces {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.line().transpose()
    }
}

crate::debug::debug_summary!(Traces, |this| snapshot: this.source.snapshot());
