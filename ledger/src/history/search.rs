//! Finds what there is to erase: by a text, by labels, or by descent.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use batonlog_core::limits::RESULT_BYTES_MAX;
use batonlog_core::{Head, Name, Position, Refusal, TaskId, TextField, View};
use serde_json::{Value, json};

use super::reader::History;
use super::snapshot::Snapshot;
use crate::Result;
use crate::log::Entries;

/// Where a text is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sightings {
    /// The tasks and handoffs that must be erased to remove the text.
    pub tasks: BTreeSet<TaskId>,
    /// The commits that hold the text where no erasure reaches, such as in an id or a label.
    pub beyond_erasing: Vec<Position>,
}

impl History {
    /// Searches every stored text for `text`, in the same letter case. The search covers replaced texts, texts that
    /// a trim
    /// has kept, and erased texts that are still to be purged. It also matches the JSON-escaped form, as found in
    /// `data`.
    pub fn containing(&self, text: &str) -> Result<Sightings> {
        if !(1..=RESULT_BYTES_MAX).contains(&text.len()) {
            let message = format!("the text to look for must have 1 to {RESULT_BYTES_MAX} bytes");
            return Err(Refusal::bad_request(message, "Give a part that is in no other text.").into());
        }
        let quoted = json!(text).to_string();
        let has_it = |within: &str| within.contains(text) || within.contains(&quoted[1..quoted.len() - 1]);
        let (source, mut found) = (self.source()?, Sightings::default());
        let mut entries = Entries::new(Ok(source.log), Head::default(), source.watch);
        while let Some((record, mut commit)) = entries.next_record()? {
            if !has_it(&String::from_utf8_lossy(record.bytes())) {
                continue;
            }
            if let Some(owner) = commit.owner_of_texts().cloned() {
                let fields =
                    commit.events.iter().flat_map(|event| TextField::ALL.iter().map(move |at| (event, *at)));
                if fields.filter_map(|(event, field)| event.text(field)).any(|text| has_it(text)) {
                    found.tasks.insert(owner);
                }
                commit.blank();
            }
            let key = commit.keyed.as_ref().map(|keyed| &keyed.key);
            if any_string(&json!([commit.events, key]), &has_it) {
                found.beyond_erasing.push(commit.made_at());
            }
        }
        Ok(found)
    }
}

fn any_string(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| any_string(item, test)),
        Value::Object(fields) => fields.values().any(|field| any_string(field, test)),
        _ => false,
    }
}

impl Snapshot {
    /// The tasks that have all of these labels, and then the handoffs that made no task, but whose child would have them.
    pub fn labelled(&self, labels: &BTreeMap<Name, Name>) -> Result<Vec<TaskId>> {
        self.read_state(|state| {
            let mut found = Vec::new();
            state.each_task(|task| {
                found.extend(task.labels.include(labels).then(|| (task.serial, task.id.clone())));
                Ok(())
            })?;
            found.sort_unstable();
            let mut found: Vec<_> = found.into_iter().map(|(_, id)| id).collect();
            for handoff in state.all_handoffs()? {
                if state.task(&handoff.child)?.is_none()
                    && state.find(&handoff.parent)?.labels.merged(&handoff.labels).include(labels)
                {
                    found.push(handoff.child.clone());
                }
            }
            Ok(found)
        })
    }

    /// The given ids, and every task and handoff beneath them, once each. `erase` with `all` reaches the same set.
    pub fn with_descendants(&self, ids: &[TaskId]) -> Result<Vec<TaskId>> {
        self.read_state(|state| {
            let (mut found, mut seen) = (Vec::new(), HashSet::new());
            let mut due: Vec<_> = ids.iter().rev().cloned().collect();
            while let Some(id) = due.pop() {
                if !seen.insert(id.clone()) {
                    continue;
                }
                if let Some(task) = state.task(&id)? {
                    due.extend(state.children(&task)?.into_iter().chain(state.handoffs_of(&task)?).rev());
                }
                found.push(id);
            }
            Ok(found)
        })
    }
}
