//! Which fields of which events hold users' text, and whose it is.

use crate::{Delivery, Event, Message, TaskId, Text, TextField};

/// Matches an event and a field. The three arms get an optional text, optional data, and a text that is always there.
macro_rules! by_field {
    ($event:expr, $field:expr, |$text:ident| $optional:expr, $data:expr, $always:expr, $none:expr) => {
        match ($event, $field) {
            (
                Event::Started { title: $text, .. }
                | Event::Delegated { title: $text, .. }
                | Event::Kept { title: $text, .. }
                | Event::Annotated { title: $text, .. }
                | Event::Prepared { title: $text, .. }
                | Event::Imported { title: $text, .. },
                TextField::Title,
            )
            | (
                Event::Imported { result: $text, .. }
                | Event::Completed { result: $text, .. }
                | Event::Delivered { delivery: Delivery { result: $text, .. }, .. },
                TextField::Result,
            )
            | (Event::Suspended { reason: $text, .. }, TextField::Reason)
            | (Event::Progressed { note: $text, .. }, TextField::Note)
            | (Event::Sent { message: Message { text: $text, .. }, .. }, TextField::Text) => $optional,
            (
                Event::Started { data: $text, .. }
                | Event::Delegated { data: $text, .. }
                | Event::Kept { data: $text, .. }
                | Event::Annotated { data: $text, .. }
                | Event::Prepared { data: $text, .. }
                | Event::Imported { data: $text, .. },
                TextField::Data,
            ) => $data,
            (
                Event::CommitFailed { error: $text, .. } | Event::AppendFailed { error: $text, .. },
                TextField::Error,
            ) => $always,
            _ => $none,
        }
    };
}

impl Event {
    /// The users' text in one of its fields.
    #[doc(hidden)]
    pub fn text(&self, field: TextField) -> Option<&Text> {
        by_field!(self, field, |text| text.as_ref(), text.as_ref().map(|data| &data.0), Some(text), None)
    }

    /// The task or handoff that its texts are erased with, if it has any.
    pub(crate) fn owner_of_texts(&self) -> Option<&TaskId> {
        self.author().filter(|_| TextField::ALL.iter().any(|field| self.text(*field).is_some()))
    }

    /// A result stays its child's when it is delivered.
    pub(crate) fn author(&self) -> Option<&TaskId> {
        if let Self::Delivered { delivery, .. } = self { Some(&delivery.child) } else { self.task() }
    }

    /// Leaves null in a field, or empty text where it cannot be null. Says whether there was a text.
    pub(crate) fn blank(&mut self, field: TextField) -> bool {
        let empty = |text: &mut Text| std::mem::replace(text, "".into());
        by_field!(
            self,
            field,
            |text| text.take().is_some(),
            text.take().is_some(),
            !empty(text).is_empty(),
            false
        )
    }
}
