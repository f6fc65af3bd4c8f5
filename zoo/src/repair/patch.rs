//! A change to some fields of one record, with all that must still be true when it is made.

use crate::item::{Item, Links, Status};
use crate::json::Object;

/// The fields that hold a task's status and links. Only these are copied to the index, whose other fields may be more
/// complete than the file's.
const LIFECYCLE: [&str; 8] = [
    "status",
    "parentTaskId",
    "childIds",
    "awaitingChildId",
    "delegatedToId",
    "completedByChildId",
    "completionResultSummary",
    "pendingAction",
];

/// A field's new JSON, or `None` to remove it.
pub(super) type Field = (&'static str, Option<String>);

/// What a patch relies on in another task's file.
#[derive(Clone, Debug)]
pub(super) enum Precondition {
    /// The named task waits on the patched task.
    AwaitedBy(String),
    /// The named task has this status, or has no record if the status is `None`.
    HasStatus(String, Option<Status>),
}

#[derive(Clone, Debug)]
pub(super) struct Patch {
    pub task: String,
    /// What the record said when the patch was planned.
    pub before: Links,
    pub fields: Vec<Field>,
    pub preconditions: Vec<Precondition>,
    pub in_file: bool,
    pub in_index: bool,
}

impl Patch {
    /// Applies the patch to a record's text. Returns `None` if the record's links have changed since the plan.
    pub(super) fn applied_to(&self, text: &str) -> Option<String> {
        Item::parse_in(&self.task, text).ok().filter(|item| item.links() == self.before)?;
        let mut record = Object::parse(text).ok()?;
        self.fields.iter().for_each(|(key, raw)| put(&mut record, key, raw.as_deref()));
        Some(record.render())
    }
}

/// Copies the [`LIFECYCLE`] fields of `record` into an `entry` of the index.
pub(super) fn aligned(entry: &str, record: &str) -> Option<String> {
    let (mut entry, record) = (Object::parse(entry).ok()?, Object::parse(record).ok()?);
    LIFECYCLE.into_iter().for_each(|key| put(&mut entry, key, record.raw(key)));
    Some(entry.render())
}

fn put(record: &mut Object, key: &str, raw: Option<&str>) {
    match raw {
        Some(raw) => record.set(key, raw),
        None => record.remove(key),
    }
}
