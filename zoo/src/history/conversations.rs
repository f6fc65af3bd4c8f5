//! Takes from a task's conversation what no record and no list has: its prompt, its usage, or the whole record.

use std::collections::HashMap;

use super::record::{Fallback, Record, Source};
use super::{Folder, History, threads};
use crate::conversation::Conversation;
use crate::item::{Item, JsonString, Status};
use crate::store::UI_MESSAGES;

const CONVERSATIONS_PER_THREAD_MIN: usize = 8;

impl History {
    pub(super) fn merge_conversations(&mut self) {
        let wanted: Vec<usize> =
            (0..self.folders.len()).filter(|&at| self.wants(&self.folders[at])).collect();
        let read = |&at: &usize| Conversation::read(&self.store.tasks.join(&self.folders[at].id));
        let conversations: Vec<_> = threads::map(&wanted, CONVERSATIONS_PER_THREAD_MIN, read).collect();
        if wanted.is_empty() {
            return;
        }
        let (parents, children) = (self.parents_of_lost(), self.children_of_lost());

        for (at, mut conversation) in wanted.into_iter().zip(conversations) {
            self.folders[at].conversation_flaws = std::mem::take(&mut conversation.flaws);
            let id = &self.folders[at].id;
            if let Some(index) = self.index_of(id) {
                let usage = Fallback { value: conversation.usage(), from: UI_MESSAGES };
                let title = conversation
                    .prompt
                    .map(|(prompt, from)| Fallback { value: JsonString::new(&prompt), from });
                self.records[index].fill_gaps(usage, title);
            } else {
                let children: Vec<&Item> =
                    children.get(id).into_iter().flatten().map(|&at| self.item(at)).collect();
                if let Some(record) =
                    rebuilt(id, &conversation, parents.get(id).map(|&at| self.item(at)), &children)
                {
                    self.add(record);
                }
            }
        }
    }

    fn wants(&self, folder: &Folder) -> bool {
        match self.record(&folder.id) {
            Some(record) => record.wants_usage() || record.wants_title(),
            None => folder.is_lost() && folder.lone_backup.is_none(),
        }
    }

    /// For each task that has no record, the record that names it as a child.
    fn parents_of_lost(&self) -> HashMap<String, usize> {
        let children = self.records.iter().enumerate().flat_map(|(at, Record { item, .. })| {
            item.children.iter().chain(&item.awaiting).map(move |child| (child, at))
        });
        children
            .filter(|(child, _)| self.index_of(child).is_none())
            .map(|(child, at)| (child.clone(), at))
            .collect()
    }

    /// For each task that has no record, the records that name it as their parent, by their last activity.
    fn children_of_lost(&self) -> HashMap<String, Vec<usize>> {
        let mut children = HashMap::<_, Vec<_>>::new();
        for (at, Record { item, .. }) in self.records.iter().enumerate() {
            if let Some(parent) = item.parent.as_ref().filter(|parent| self.index_of(parent).is_none()) {
                children.entry(parent.clone()).or_default().push(at);
            }
        }
        children.values_mut().for_each(|children| children.sort_by_key(|&at| self.item(at).ts));
        children
    }
}

/// Rebuilds a lost record. A conversation names no other task, so the links come from `parent` and `children`.
fn rebuilt(
    id: &str,
    conversation: &Conversation,
    parent: Option<&Item>,
    children: &[&Item],
) -> Option<Record> {
    let mut record = conversation.record(id)?;
    if let Some(parent) = parent {
        // A result that the parent still waits for has been shown, but not approved.
        let reported = conversation.finished || parent.completed_by.as_deref() == Some(id);
        let status =
            if reported && parent.awaited() != Some(id) { Status::Completed } else { Status::Active };
        (record["parentTaskId"], record["status"]) = (parent.id.as_str().into(), status.name().into());
    }
    if let Some(last) = children.last() {
        record["childIds"] = children.iter().map(|child| child.id.as_str()).collect();
        // A task that did anything after its last child did is no longer waiting for that child.
        let is_idle_since = record["ts"].as_u64() < last.ts;
        if is_idle_since
            && *last.status() != Status::Completed
            && record["status"] != Status::Completed.name()
        {
            record["status"] = Status::Delegated.name().into();
            (record["awaitingChildId"], record["delegatedToId"]) =
                (last.id.as_str().into(), last.id.as_str().into());
        }
    }
    let text = record.to_string();
    Some(Record::new(Item::parse(&text).ok()?, Source::Conversation { name: conversation.source?, text }))
}
