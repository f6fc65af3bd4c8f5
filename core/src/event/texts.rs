//! Which types of field hold users' text, and which task a text belongs to.

use std::collections::BTreeMap;

use crate::*;

/// A field that holds one text.
pub(super) trait TextSlot {
    fn text(&self) -> Option<&Text>;

    /// Leaves null, or an empty text where the field cannot be null. Returns whether there was a text.
    fn blank(&mut self) -> bool;
}

impl TextSlot for Text {
    fn text(&self) -> Option<&Text> {
        Some(self)
    }

    fn blank(&mut self) -> bool {
        !std::mem::replace(self, "".into()).is_empty()
    }
}

impl<T: AsRef<Text>> TextSlot for Option<T> {
    fn text(&self) -> Option<&Text> {
        self.as_ref().map(T::as_ref)
    }

    fn blank(&mut self) -> bool {
        self.take().is_some()
    }
}

/// A type of field with no [`Text`] inside, which therefore needs no mark in the table of events.
#[diagnostic::on_unimplemented(
    message = "an event has an unmarked field of type `{Self}`",
    note = "mark the field as a text in the table of events, or add its type to `have_no_text!` if it holds none"
)]
pub(super) trait HasNoText {
    const PROOF: () = ();
}

macro_rules! have_no_text {
    ($($type:ty),*) => { $(impl HasNoText for $type {})* };
}

have_no_text!(bool, u32, u64, Name, TaskId, Digest, Time, Cause, Code, HandoffState, Intent, Link, Outcome);
have_no_text!(
    Choice,
    Context,
    Evidence,
    LimitName,
    Limits,
    MirrorReport,
    Observation,
    Spent,
    TakenBy,
    Verdict
);
impl<T: HasNoText> HasNoText for Option<T> {}
impl<T: HasNoText> HasNoText for Box<T> {}
impl<T: HasNoText> HasNoText for Vec<T> {}
impl<T: HasNoText> HasNoText for BTreeMap<Name, T> {}

impl Event {
    /// The task or handoff whose erasure removes this event's texts. None if the event has no text.
    pub(crate) fn owner_of_texts(&self) -> Option<&TaskId> {
        self.author().filter(|_| TextField::ALL.iter().any(|field| self.text(*field).is_some()))
    }

    /// The task that the event's texts came from. A result stays the child's when it is delivered.
    pub(crate) fn author(&self) -> Option<&TaskId> {
        if let Self::Delivered { delivery, .. } = self { Some(&delivery.child) } else { self.task() }
    }
}
