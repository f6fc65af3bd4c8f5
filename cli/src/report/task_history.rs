//! The history of one task in the report: the value of each field from each position on, and the task's events.

use batonlog::Position;
use serde::{Serialize, Serializer};

use super::escape::{CUT, cut};

/// The status changes that are always kept, however full the page is, because the task's timeline is drawn from them.
const DRAWN_MIN: usize = 20;
/// Roughly the memory that a value or an event takes beside its text.
const ENTRY_BYTES: usize = 150;

/// How much of a history to keep.
#[derive(Clone, Copy)]
pub struct Detail {
    /// The most events, and values of each field. With 0, only the fields of the task's row in the tree are kept.
    pub entries: usize,
    /// The most characters of a title.
    pub title: usize,
    /// The most characters of any other text.
    pub chars: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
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
    /// The cost of the task and all beneath it, if any of them has one.
    Subtree,
    Tokens,
    /// What needs a person, and the status does not show.
    Trouble,
    /// Says so if the task's budget is spent.
    Budget,
    Questions,
    Steps,
}

impl Field {
    fn is_in_row(self) -> bool {
        matches!(self, Self::Status | Self::Outcome | Self::Title | Self::Cost | Self::Trouble | Self::Budget)
    }
}

/// An event's position, kind and details, and the handoff's child if the event is about a handoff.
#[derive(Clone, Serialize)]
pub struct EventSummary(
    pub Position,
    pub &'static str,
    pub Box<str>,
    #[serde(skip_serializing_if = "Option::is_none")] pub Option<Box<str>>,
);

/// A field is empty before its first value. A first value of `None` stands for those that were dropped.
type Values = Vec<(Position, Option<Box<str>>)>;

#[derive(Default, Serialize)]
pub struct TaskHistory {
    /// A list, since a map would take several times the memory.
    #[serde(serialize_with = "as_map")]
    fields: Vec<(Field, Values)>,
    events: Vec<EventSummary>,
    /// How many earlier events were dropped.
    earlier: usize,
    /// Whether the history has been cut down to the fields of the task's row. It then takes no others.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    bare: bool,
}

fn as_map<S: Serializer>(fields: &[(Field, Values)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(fields.iter().map(|(field, values)| (field, values)))
}

impl TaskHistory {
    /// Returns roughly how much more memory the history takes.
    pub fn set(&mut self, field: Field, position: Position, value: &str) -> usize {
        let index = self.fields.iter().position(|(other, _)| *other == field);
        let last = index.and_then(|index| self.fields[index].1.last()?.1.as_deref());
        if last.unwrap_or_default() == value || (self.bare && !field.is_in_row()) {
            return 0;
        }
        let entry = (position, Some(value.into()));
        match index {
            Some(index) => self.fields[index].1.push(entry),
            None => self.fields.push((field, vec![entry])),
        }
        ENTRY_BYTES + value.len()
    }

    /// Returns roughly how much more memory the history takes.
    pub fn add(&mut self, event: EventSummary) -> usize {
        let bytes = ENTRY_BYTES + event.2.len();
        if self.bare {
            self.earlier += 1;
        } else {
            self.events.push(event);
        }
        bytes
    }

    /// A copy with no more than this detail. A field that is kept always keeps its last value.
    pub fn with(&self, Detail { entries, title, chars }: Detail) -> Self {
        let truncate = |(field, values): &(Field, Values)| {
            let is_drawn = matches!(field, Field::Status | Field::Outcome);
            let dropped = values.len().saturating_sub(entries.max(if is_drawn { DRAWN_MIN } else { 1 }));
            let gap = (dropped > 0).then(|| (values[0].0, None));
            let chars = if *field == Field::Title { title } else { chars };
            let kept = values[dropped..]
                .iter()
                .map(|(at, value)| (*at, value.as_ref().map(|value| cut(value, chars))));
            (*field, gap.into_iter().chain(kept).collect())
        };
        let (dropped, bare) = (self.events.len().saturating_sub(entries), self.bare || entries == 0);
        let event = |EventSummary(at, kind, details, about): &EventSummary| {
            EventSummary(*at, kind, cut(details, chars), about.clone())
        };
        Self {
            fields: self
                .fields
                .iter()
                .filter(|(field, _)| !bare || field.is_in_row())
                .map(truncate)
                .collect(),
            events: self.events[dropped..].iter().map(event).collect(),
            earlier: self.earlier + dropped,
            bare,
        }
    }

    fn values(&self) -> impl Iterator<Item = &(Position, Option<Box<str>>)> {
        self.fields.iter().flat_map(|(_, values)| values)
    }

    /// Every position that the history mentions.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        self.values().map(|(position, _)| *position).chain(self.events.iter().map(|event| event.0))
    }

    /// Whether anything was dropped or cut.
    pub fn is_truncated(&self) -> bool {
        self.bare
            || self.earlier > 0
            || self.values().any(|(_, value)| value.as_ref().is_none_or(|value| value.ends_with(CUT)))
            || self.events.iter().any(|event| event.2.ends_with(CUT))
    }
}
