//! The best version of one task's record, and where it came from.

use crate::item::{Item, JsonString, Links, Usage};

/// A folder this large holds a conversation, which must have taken tokens.
const WORKED_BYTES_MIN: u64 = 100_000;

/// Where a record was found. A copy keeps its text, from which the file can be restored.
#[derive(Debug)]
pub(crate) enum Source {
    File,
    Leftover { name: String, text: String },
    List { name: &'static str, text: String },
    Conversation { name: &'static str, text: String },
}

impl Source {
    /// The name and text of the copy, unless the record is the task's own file.
    pub(crate) fn copy(&self) -> Option<(&str, &str)> {
        match self {
            Self::File => None,
            Self::Leftover { name, text } => Some((name, text)),
            Self::List { name, text } | Self::Conversation { name, text } => Some((name, text)),
        }
    }
}

/// A value that a record has lost, but that an older list or the task's conversation still has.
#[derive(Debug)]
pub(crate) struct Fallback<T> {
    pub value: T,
    /// The name of the file that has the value.
    pub from: &'static str,
}

#[derive(Debug)]
pub(crate) struct Record {
    pub item: Item,
    pub source: Source,
    pub lost_usage: Option<Fallback<Usage>>,
    pub lost_title: Option<Fallback<JsonString>>,
    /// The result that awaits approval, if only the conversation shows that, as in Roo Code.
    pub unapproved_result: Option<String>,
    /// The links in the task's entry in the index, if there is an entry.
    pub indexed: Option<Box<Links>>,
}

impl Record {
    pub(super) fn new(item: Item, source: Source) -> Self {
        Self { item, source, lost_usage: None, lost_title: None, unapproved_result: None, indexed: None }
    }

    pub(super) fn wants_usage(&self) -> bool {
        self.lost_usage.is_none() && self.item.usage.is_zero()
    }

    /// Whether the record shows that its task did work, whatever its usage says.
    pub(super) fn shows_work(&self) -> bool {
        self.item.size >= WORKED_BYTES_MIN || (self.item.summary.is_some() && self.item.lacks_title())
    }

    pub(super) fn wants_title(&self) -> bool {
        self.lost_title.is_none() && self.item.lacks_title()
    }

    /// Keeps `usage` and `title` where the record has lost them and no earlier source supplied them.
    pub(super) fn fill_gaps(&mut self, usage: Fallback<Usage>, title: Option<Fallback<JsonString>>) {
        if self.wants_usage() && !usage.value.is_zero() {
            self.lost_usage = Some(usage);
        }
        if title.is_some() && self.wants_title() {
            self.lost_title = title;
        }
    }

    /// Whether the task's entry in the index has the record's status and awaited child. `None` if there is no entry.
    pub(crate) fn index_agrees(&self) -> Option<bool> {
        let indexed = self.indexed.as_ref()?;
        Some(indexed.status == *self.item.status() && indexed.awaiting == self.item.awaiting)
    }

    pub(crate) fn has_unapproved_result(&self) -> bool {
        self.unapproved_result.is_some() || self.item.has_unapproved_result()
    }

    pub(crate) fn is_rebuilt(&self) -> bool {
        matches!(self.source, Source::Conversation { .. })
    }
}
