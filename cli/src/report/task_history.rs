//! The history of one task in the report: the value of each field from each position on, and the task's events.

use std::collections::{BTreeMap, VecDeque};

use batonlog::Position;
use serde::Serialize;

/// The most values kept for one field, and the most events kept for one task. The oldest are dropped.
pub const ENTRIES_MAX: usize = 1_000;
/// The status changes that are always kept, however full the page is, because the task's timeline is drawn from them.
const DRAWN_MIN: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    Status,
    Outcome,
    /// The task's owner, or why the task has none.
    Standing,
    Title,
    Result,
    Reason,
    Note,
    Labels,
    Link,
    Context,
    Limits,
    Unread,
    Cost,
    Tokens,
}

/// An event's position, kind and details, and the handoff's child if the event is about a handoff.
#[derive(Clone, Serialize)]
pub struct EventSummary(
    pub Position,
    pub &'static str,
    pub String,
    #[serde(skip_serializing_if = "Option::is_none")] pub Option<String>,
);

/// A field is empty before its first value. A first value of `None` stands for those that were dropped.
type Values = VecDeque<(Position, Option<String>)>;

#[derive(Default, Serialize)]
pub struct TaskHistory {
    fields: BTreeMap<Field, Values>,
    events: VecDeque<EventSummary>,
    /// How many earlier events were dropped.
    earlier: usize,
}

impl TaskHistory {
    pub fn set(&mut self, field: Field, position: Position, value: &str) {
        let last = self.fields.get(&field).and_then(|values| values.back()?.1.as_deref());
        if last.unwrap_or_default() == value {
            return;
        }
        let values = self.fields.entry(field).or_default();
        values.push_back((position, Some(value.into())));
        if values.len() > ENTRIES_MAX + 1 {
            values.remove(1);
            values[0].1 = None;
        }
    }

    pub fn add(&mut self, event: EventSummary) {
        self.events.push_back(event);
        if self.events.len() > ENTRIES_MAX {
            self.events.pop_front();
            self.earlier += 1;
        }
    }

    /// A copy with only the last `entries` events and values of each field. A field always keeps its last value.
    pub fn last(&self, entries: usize) -> Self {
        let truncate = |(field, values): (&Field, &Values)| {
            let is_drawn = matches!(field, Field::Status | Field::Outcome);
            let dropped = values.len().saturating_sub(entries.max(if is_drawn { DRAWN_MIN } else { 1 }));
            let gap = (dropped > 0).then(|| (values[0].0, None));
            (*field, gap.into_iter().chain(values.range(dropped..).cloned()).collect())
        };
        let dropped = self.events.len().saturating_sub(entries);
        Self {
            fields: self.fields.iter().map(truncate).collect(),
            events: self.events.range(dropped..).cloned().collect(),
            earlier: self.earlier + dropped,
        }
    }

    /// Every position that the history mentions.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        let values = self.fields.values().flatten().map(|(position, _)| *position);
        values.chain(self.events.iter().map(|event| event.0))
    }

    /// Whether any events or values were dropped.
    pub fn is_truncated(&self) -> bool {
        self.earlier > 0 || self.fields.values().any(|values| values[0].1.is_none())
    }
}
