//! Rebuilds lost records from their conversations, and links them to their parents and children.
//!
//! A conversation names no other task. The links come from the records that remain, and from the prompt that each
//! delegation quotes.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::History;
use super::record::{Record, Source};
use crate::conversation::{Conversation, Delegation};
use crate::item::{Item, Status};

/// A task that has only its conversation, and the links found for it so far.
struct Lost<'a> {
    id: &'a str,
    conversation: &'a Conversation,
    parent: Option<&'a str>,
    /// Whether the parent has had this task's result.
    reported: bool,
    result: Option<&'a str>,
    children: Vec<&'a str>,
    awaiting: Option<&'a str>,
}

impl History {
    pub(super) fn rebuild(&mut self, mut conversations: Vec<(String, Conversation)>) {
        conversations.retain(|(_, conversation)| conversation.source.is_some());
        if conversations.is_empty() {
            return;
        }
        let mut lost = self.linked_by_records(&conversations);
        let unlinked = self.link_by_prompts(&mut lost);
        let workspaces = self.records.iter().filter_map(|record| record.item.workspace.as_deref()).collect();
        let records: Vec<Record> = lost.iter().filter_map(|task| task.record(&workspaces)).collect();
        records.into_iter().for_each(|record| self.add(record));
        self.unlinked = unlinked;
    }

    fn linked_by_records<'a>(&'a self, conversations: &'a [(String, Conversation)]) -> Vec<Lost<'a>> {
        let (mut parents, mut children) = (HashMap::new(), HashMap::<_, Vec<&Item>>::new());
        for Record { item, .. } in &self.records {
            parents.extend(item.children.iter().chain(&item.awaiting).map(|child| (child, item)));
            item.parent.iter().for_each(|parent| children.entry(parent).or_default().push(item));
        }
        let linked = |(id, conversation): &'a (String, Conversation)| {
            let (parent, mut children) = (parents.get(id).copied(), children.remove(id).unwrap_or_default());
            children.sort_by_key(|child| child.ts);
            // A result that the parent still waits for has been shown, but not approved.
            let reported = parent.is_some_and(|parent| {
                (conversation.finished || parent.completed_by.as_ref() == Some(id))
                    && parent.awaited() != Some(id)
            });
            Lost {
                id,
                conversation,
                parent: parent.map(|parent| &*parent.id),
                reported,
                result: None,
                awaiting: awaited_among(conversation, &children),
                children: children.iter().map(|child| &*child.id).collect(),
            }
        };
        conversations.iter().map(linked).collect()
    }

    /// Links each delegation to the one lost task that has its prompt. Returns how many are left with no child.
    fn link_by_prompts<'a>(&self, lost: &mut [Lost<'a>]) -> usize {
        let mut open: Vec<(usize, &'a Delegation)> = Vec::new();
        let (mut with_prompt, mut quoted) = (HashMap::<_, Vec<usize>>::new(), HashMap::<_, usize>::new());
        for (at, task) in lost.iter().enumerate() {
            let conversation: &'a Conversation = task.conversation;
            let recorded = || task.children.iter().filter_map(|child| self.record(child));
            for delegation in &conversation.delegations {
                if !recorded().any(|child| child.item.has_prompt(&delegation.prompt)) {
                    *quoted.entry(&delegation.prompt).or_default() += 1;
                    open.push((at, delegation));
                }
            }
            if let (None, Some((prompt, _))) = (task.parent, &conversation.prompt) {
                with_prompt.entry(prompt).or_default().push(at);
            }
        }
        let (mut parents, mut unlinked) = (vec![None; lost.len()], 0);
        for (parent, delegation) in open {
            let is_ancestor =
                |task| std::iter::successors(Some(parent), |&at| parents[at]).any(|at| at == task);
            let child = match with_prompt.get(&delegation.prompt).map(Vec::as_slice) {
                Some(&[child]) if quoted[&delegation.prompt] == 1 && !is_ancestor(child) => child,
                _ => {
                    unlinked += 1;
                    continue;
                }
            };
            parents[child] = Some(parent);
            let (id, conversation) = (lost[child].id, lost[parent].conversation);
            let is_awaited = awaited_prompt(conversation) == Some(&delegation.prompt);
            lost[parent].children.push(id);
            lost[parent].awaiting = is_awaited.then_some(id).or(lost[parent].awaiting);
            // A cut may have taken the result from the parent's conversation, and then the child's own end decides.
            let own: &'a Conversation = lost[child].conversation;
            let has_finished = conversation.is_cut && (own.finished || own.asks_to_finish);
            lost[child].parent = Some(lost[parent].id);
            lost[child].result =
                delegation.result.as_deref().or(own.result.as_deref().filter(|_| has_finished));
            lost[child].reported = delegation.result.is_some() || has_finished;
        }
        unlinked
    }
}

/// The prompt of the delegation in which the conversation ends.
fn awaited_prompt(conversation: &Conversation) -> Option<&String> {
    conversation.delegations.last().filter(|_| conversation.ends_in_delegation).map(|last| &last.prompt)
}

/// The child that a lost task waits on, of those that have records. `children` are in order of their last activity.
fn awaited_among<'a>(conversation: &Conversation, children: &[&'a Item]) -> Option<&'a str> {
    let quoted = awaited_prompt(conversation)
        .and_then(|prompt| children.iter().rev().find(|child| child.has_prompt(prompt)));
    // Without a quote, a task still waits if it has done nothing since its last child did.
    let child =
        quoted.or(children.last().filter(|last| !conversation.is_cut && conversation.ts < last.ts))?;
    (*child.status() != Status::Completed).then_some(child.id.as_str())
}

impl Lost<'_> {
    fn record(&self, workspaces: &HashSet<&str>) -> Option<Record> {
        let mut record = self.conversation.record(self.id)?;
        let status = match self.awaiting {
            _ if self.reported => Some(Status::Completed),
            Some(_) => Some(Status::Delegated),
            None => self.parent.map(|_| Status::Active),
        };
        let awaiting = self.awaiting.filter(|_| !self.reported);
        let workspace = self.conversation.workspace.as_ref().map(|path| as_recorded(path, workspaces));
        let Value::Object(fields) = json!({
            "workspace": workspace, "parentTaskId": self.parent, "status": status.as_ref().map(Status::name),
            "childIds": (!self.children.is_empty()).then_some(&self.children), "awaitingChildId": awaiting,
            "delegatedToId": awaiting, "completionResultSummary": self.result,
        }) else {
            return None;
        };
        record.as_object_mut()?.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        let text = record.to_string();
        Some(Record::new(
            Item::parse(&text).ok()?,
            Source::Conversation { name: self.conversation.source?, text },
        ))
    }
}

/// Spells a workspace as its records do, since the extension lists only tasks whose spelling is exactly the window's.
/// A Windows path has backslashes there, unless the `recorded` workspaces show that this host writes slashes.
fn as_recorded(path: &str, recorded: &HashSet<&str>) -> String {
    let is_windows = matches!(path.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', ..] | [b'/', b'/', ..]);
    let native = path.replace('/', r"\");
    if is_windows && (recorded.contains(&*native) || !recorded.contains(path)) { native } else { path.into() }
}
