//! What a handoff reads from a record, and what it writes into the parent's and the child's.

use batonlog::{Context, Delegation, TaskRecord};

use crate::item::{Item, Status};
use crate::json::{self, Object, quote};
use crate::task_file::{self, TaskFile};

pub(crate) fn evidence(item: &Item) -> TaskRecord {
    let mut record = TaskRecord::default();
    record.status = item.written_status.as_ref().map(|status| status.name().to_owned());
    (record.awaiting, record.children) = (item.awaiting.clone(), item.children.clone());
    (record.action, record.parent) = (item.action_id().map(str::to_owned), item.parent.clone());
    record
}

pub(super) fn new_child_record(delegation: &Delegation, workspace: Option<&str>) -> String {
    let Delegation { parent, child, title, context, .. } = delegation;
    let mut record = task_file::new_record(child, title.as_deref(), context);
    record["parentTaskId"] = parent.as_str().into();
    if let Some(workspace) = workspace {
        record["workspace"] = workspace.into();
    }
    record.to_string()
}

/// The record of a child that its host has made already, with the mode and the profile that were chosen for it.
pub(super) fn with_context(text: &str, context: &Context) -> Result<String, String> {
    let mut record = Object::parse(text)?;
    for (key, value) in [("mode", &context.mode), ("apiConfigName", &context.profile)] {
        if let Some(value) =
            value.as_deref().filter(|value| record.get::<String>(key).as_deref() != Some(value))
        {
            record.set(key, quote(value));
        }
    }
    Ok(if record.is_changed() { record.render() } else { text.into() })
}

/// Whether `item` is a child of `parent` that has done nothing, so that removing it loses nothing.
pub(super) fn is_unused_child(item: &Item, parent: &str) -> bool {
    item.parent.as_deref() == Some(parent)
        && *item.status() == Status::Active
        && item.children.is_empty()
        && item.usage.is_zero()
}

/// The id of the pending action that the delegation carries out.
pub(super) fn action_of(delegation: &Delegation) -> Option<String> {
    Object::parse(delegation.data.as_ref()?.as_json()).ok()?.get("actionId")
}

/// The parent's record, edited as the extension edits it.
pub(super) fn delegated(parent: &TaskFile, delegation: &Delegation) -> Result<String, String> {
    let (mut record, child) = (Object::parse(&parent.text)?, quote(&delegation.child));
    let mut children = record.raw("childIds").and_then(json::elements).unwrap_or_default();
    children.push(&child);
    record.set("status", quote(Status::Delegated.name()));
    record.set("awaitingChildId", &child);
    record.set("delegatedToId", &child);
    record.set("childIds", format!("[{}]", children.join(",")));
    if action_of(delegation).is_some() || parent.item.would_delegate() {
        record.remove("pendingAction");
    }
    Ok(record.render())
}
