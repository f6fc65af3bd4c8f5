//! A change to some fields of one record, with all that must still be true when it is made.

use crate::item::{Item, Links, Status};
use crate::json::Object;

/// The fields that say where a task stands. The rest of an entry in the index may be better than the file's.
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
    /// This task waits on the patched one.
    AwaitedBy(String),
    /// This task has this status, or no record.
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
    /// The patched record, provided that it still says what it did.
    pub(super) fn applied_to(&self, text: &str) -> Option<String> {
        Item::parse_in(&self.task, text).ok().filter(|item| item.links() == self.before)?;
        let mut record = Object::parse(text).ok()?;
        self.fields.iter().for_each(|(key, raw)| put(&mut record, key, raw.as_deref()));
        Some(record.render())
    }
}

/// An `entry` of the index, made to stand where `record` does.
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
