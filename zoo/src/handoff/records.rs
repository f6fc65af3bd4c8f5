//! What a handoff reads from a record, and what it writes into the parent's and the child's.

use std::time::SystemTime;

use batonlog::{Delegation, TaskRecord};
use serde_json::json;

use crate::item::{Item, Status};
use crate::json::{self, Object, quote};

pub(super) fn evidence(item: &Item) -> TaskRecord {
    let mut record = TaskRecord::default();
    record.status = item.written_status.as_ref().map(|status| status.name().to_owned());
    (record.awaiting, record.children) = (item.awaiting.clone(), item.children.clone());
    (record.action, record.parent) = (item.action_id().map(str::to_owned), item.parent.clone());
    record
}

pub(super) fn newborn(delegation: &Delegation, workspace: Option<&str>) -> String {
    let Delegation { parent, child, title, context, .. } = delegation;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    let mut record = json!({
        "id": child, "number": 1, "ts": now, "task": title.as_deref().unwrap_or_default(),
        "tokensIn": 0, "tokensOut": 0, "totalCost": 0, "status": Status::Active.name(), "parentTaskId": parent,
    });
    let optional = [
        ("workspace", workspace),
        ("mode", context.mode.as_deref()),
        ("apiConfigName", context.profile.as_deref()),
    ];
    for (key, value) in optional.into_iter().filter(|(_, value)| value.is_some()) {
        record[key] = value.into();
    }
    record.to_string()
}

/// Whether it is a child of `parent` that has done nothing, so that removing it loses nothing.
pub(super) fn is_newborn(item: &Item, parent: &str) -> bool {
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
pub(super) fn delegated(text: &str, delegation: &Delegation) -> Result<String, String> {
    let (mut record, child) = (Object::parse(text)?, quote(&delegation.child));
    let mut children = record.raw("childIds").and_then(json::elements).unwrap_or_default();
    children.push(&child);
    record.set("status", quote(Status::Delegated.name()));
    record.set("awaitingChildId", &child);
    record.set("delegatedToId", &child);
    record.set("childIds", format!("[{}]", children.join(",")));
    if action_of(delegation).is_some() {
        record.remove("pendingAction");
    }
    Ok(record.render())
}
