//! A ledger as OpenTelemetry traces: one for each tree, with a span for each task.

mod fit;
mod notes;
mod span;

use std::collections::{HashMap, VecDeque};

use batonlog_core::{Commit, Moment, Position, Spent, Status, TaskId};
use batonlog_projections::TaskRow;
use batonlog_replay::Change;
use serde_json::json;

use self::fit::{FittedSpan, SPANS_BYTES_MAX};
use self::notes::{Sequel, SpanNotes};
use super::{Cursor, History, Snapshot};
use crate::{Error, Result};

/// A line takes no more spans once it is this long.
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

/// Lines of OTLP JSON, each a request that a collector takes. After an [`Error::Storage`] the
/// iterator may be called again, and loses no span.
pub struct Traces {
    source: TaskSource,
    texts: bool,
    due: VecDeque<TaskRow>,
    /// The commit that the cursor has just passed, until it is in `due` and `notes`.
    passed: Option<(Commit, Vec<Change>)>,
    notes: HashMap<TaskId, SpanNotes>,
    /// The span that the last line had no room for.
    held_over: Option<FittedSpan>,
}

#[expect(clippy::large_enum_variant, reason = "there is one for a whole pass")]
enum TaskSource {
    Fixed(Snapshot),
    Followed(Cursor),
}

impl TaskSource {
    fn snapshot(&self) -> &Snapshot {
        match self {
            Self::Fixed(snapshot) => snapshot,
            Self::Followed(cursor) => cursor.snapshot(),
        }
    }
}

impl History {
    /// The tasks as spans, by OpenTelemetry's conventions for agents. A task's ids are the same in every export.
    pub fn traces(&self, options: TraceOptions) -> Result<Traces> {
        let fixed = self.fixed_if_sound();
        let source = if options.follow {
            let mut cursor = fixed.cursor(Position::MAX)?;
            cursor.seek(Position::MAX)?;
            cursor.go_on_in(self.clone());
            TaskSource::Followed(cursor)
        } else {
            TaskSource::Fixed(fixed.snapshot()?)
        };
        let (snapshot, mut notes) = (source.snapshot(), HashMap::new());
        for entry in fixed.read_with_remnants() {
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
        Ok(Traces { source, texts: options.texts, due, passed: None, notes, held_over: None })
    }
}

impl Traces {
    /// The next span, if there is one yet.
    fn span(&mut self) -> Result<Option<FittedSpan>> {
        if self.held_over.is_some() {
            return Ok(self.held_over.take());
        }
        loop {
            match self.try_span() {
                Err(_) if self.catch_up_with_trim()? => {}
                span => return span,
            }
        }
    }

    /// Returns whether there was a trim. A row points into the log that it came from, so it is looked up again.
    fn catch_up_with_trim(&mut self) -> Result<bool> {
        let TaskSource::Followed(cursor) = &mut self.source else { return Ok(false) };
        if !cursor.catch_up_with_trim()? {
            return Ok(false);
        }
        let rows = self.due.iter().filter_map(|task| cursor.snapshot().row(task.id()).transpose());
        self.due = rows.collect::<Result<_>>()?;
        Ok(true)
    }

    fn try_span(&mut self) -> Result<Option<FittedSpan>> {
        while self.due.is_empty() && self.step()? {}
        let Some(task) = self.due.front() else { return Ok(None) };
        let notes = self.notes.get(task.id()).cloned().unwrap_or_default();
        let span = span::of(self.source.snapshot(), task, notes, self.texts)?;
        self.notes.remove(task.id());
        self.due.pop_front();
        Ok(Some(FittedSpan::of(&span)))
    }

    /// Passes one more commit when following the log. Returns false if there is none.
    fn step(&mut self) -> Result<bool> {
        let TaskSource::Followed(cursor) = &mut self.source else { return Ok(false) };
        if self.passed.is_none() {
            self.passed = cursor.step_with_changes()?;
        }
        let (Some((commit, changes)), mut due) = (&self.passed, VecDeque::new()) else { return Ok(false) };
        let at = Moment { position: commit.position, time: commit.time };
        for change in changes {
            let ended = change.before.as_ref().filter(|before| before.status == Status::Completed);
            let is_completed = change.after.status == Status::Completed;
            if let Some(ended) = ended {
                if is_completed && change.after.spent.minus(ended.spent) == Spent::default() {
                    continue;
                }
                let sequel = Sequel { at, spent_before: ended.spent, is_a_late_charge: is_completed };
                self.notes
                    .insert(change.task.clone(), SpanNotes { sequel: Some(sequel), ..SpanNotes::default() });
            }
            if is_completed {
                due.extend(cursor.snapshot().row(&change.task)?);
            }
        }
        notes::take(&mut self.notes, commit, cursor.snapshot(), self.texts)?;
        (self.due, self.passed) = (due, None);
        Ok(true)
    }

    fn line(&mut self) -> Result<Option<String>> {
        let Some(FittedSpan { json: mut spans, mut bytes }) = self.span()? else { return Ok(None) };
        while bytes < LINE_BYTES {
            let span = match self.span() {
                Ok(Some(span)) => span,
                // The next call meets the error again, and the spans so far are not lost.
                Ok(None) | Err(Error::Storage(_) | Error::Refused(_)) => break,
                Err(error) => return Err(error),
            };
            bytes += 1 + span.bytes;
            if bytes > SPANS_BYTES_MAX {
                self.held_over = Some(span);
                break;
            }
            spans.extend([",", &span.json]);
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
