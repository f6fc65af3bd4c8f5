//! Finds what there is to erase: by a text, by labels, by descent or by age.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::iter::successors;

use batonlog_core::limits::RESULT_BYTES_MAX;
use batonlog_core::{Head, Name, Position, Refusal, TaskId, TextField, View};
use serde_json::{Value, json};

use super::reader::History;
use super::snapshot::Snapshot;
use crate::Result;
use crate::log::Entries;

/// How many levels of JSON inside JSON are searched. Each level doubles a text's backslashes.
const NESTING_MAX: usize = 16;

/// Where a text is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sightings {
    /// The tasks and handoffs that must be erased to remove the text.
    pub tasks: BTreeSet<TaskId>,
    /// The commits that hold the text where no erasure reaches, such as in an id or a label.
    pub beyond_erasing: Vec<Position>,
}

/// The old tasks that a trim, or an erasure by age, leaves as they are.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Spared {
    /// How many are unfinished.
    pub unfinished: u64,
    /// How many of those are `active`, `delegated`, `interrupted` and `suspended`.
    pub unfinished_as: BTreeMap<String, u64>,
    /// How many are finished, in a tree that has an unfinished task.
    pub in_unfinished_trees: u64,
    /// How many are in a finished tree that has changed since.
    pub in_changed_trees: u64,
}

impl History {
    /// The tasks and handoffs that have a text in storage, because it is not erased, or not yet purged.
    pub fn with_texts(&self) -> Result<BTreeSet<TaskId>> {
        let (source, mut found) = (self.fixed_if_sound().source()?, BTreeSet::new());
        for entry in Entries::new(Ok(source.log), Head::default(), source.watch) {
            let commit = entry?.commit;
            found.extend(commit.owner_of_texts().filter(|_| commit.erased.is_empty()).cloned());
        }
        Ok(found)
    }

    /// Searches every stored text for `text`, in the same letter case. The search covers replaced texts, texts that
    /// a trim has kept, and erased texts that are still to be purged. It sees through JSON's escapes, even in JSON
    /// that is inside JSON.
    pub fn containing(&self, text: &str) -> Result<Sightings> {
        if !(1..=RESULT_BYTES_MAX).contains(&text.len()) {
            let message = format!("the text to look for must have 1 to {RESULT_BYTES_MAX} bytes");
            return Err(Refusal::bad_request(message, "Give a part that is in no other text.").into());
        }
        let has_it = |within: &str| {
            within.contains(text)
                || successors(unescape(within), |level| unescape(level))
                    .take(NESTING_MAX)
                    .any(|level| level.contains(text))
        };
        let (source, mut found) = (self.fixed_if_sound().source()?, Sightings::default());
        let mut entries = Entries::new(Ok(source.log), Head::default(), source.watch);
        while let Some((record, mut commit)) = entries.next_record()? {
            if !record.bytes().contains(&b'\\')
                && memchr::memmem::find(record.bytes(), text.as_bytes()).is_none()
            {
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
            if any_name(&json!([commit.events, key]), &has_it) {
                found.beyond_erasing.push(commit.made_at());
            }
        }
        Ok(found)
    }
}

/// Takes away one level of JSON's escapes, in a text that need not be JSON. None if it has no backslash.
fn unescape(text: &str) -> Option<String> {
    let (plain, mut rest) = text.split_at(text.find('\\')?);
    let mut plain = plain.to_owned();
    while !rest.is_empty() {
        // An escape is a letter, four digits, or two sets of four for one character.
        let read = |length| {
            Some((serde_json::from_str::<String>(&format!("\"{}\"", rest.get(..length)?)).ok()?, length))
        };
        let (meant, length) = [2, 6, 12].into_iter().find_map(read).unwrap_or(("\\".into(), 1));
        let (unescaped, next) =
            rest[length..].split_at(rest[length..].find('\\').unwrap_or(rest.len() - length));
        plain.extend([&meant, unescaped]);
        rest = next;
    }
    Some(plain)
}

/// Whether the test holds for a string in the JSON of some events, or for the name of a label or a mode there.
fn any_name(events: &Value, test: &impl Fn(&str) -> bool) -> bool {
    let mut values = vec![events];
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) if test(text) => return true,
            Value::Array(items) => values.extend(items),
            Value::Object(fields) => {
                let maps = ["labels", "modes"].into_iter().filter_map(|field| fields.get(field)?.as_object());
                if maps.flat_map(|map| map.keys()).any(|name| test(name)) {
                    return true;
                }
                values.extend(fields.values());
            }
            _ => {}
        }
    }
    false
}

impl Snapshot {
    /// Counts the tasks that were made before this position and are not [trimmable](Self::trimmable), by the reason.
    pub fn spared(&self, before: Position) -> Result<Spared> {
        self.read_state(|state| {
            let (mut spared, mut finished) = (Spared::default(), HashMap::<TaskId, u64>::new());
            let (mut unfinished_trees, mut changed_trees) = (HashSet::new(), HashSet::new());
            state.each_task(|task| {
                let is_old = task.created.position < before;
                if task.is_at_rest() {
                    *finished.entry(task.root().clone()).or_default() += u64::from(is_old);
                    changed_trees.extend((task.changed.position >= before).then(|| task.root().clone()));
                    return Ok(());
                }
                unfinished_trees.insert(task.root().clone());
                if is_old {
                    let word =
                        if task.is_suspended() { "suspended".into() } else { task.status().to_string() };
                    *spared.unfinished_as.entry(word).or_default() += 1;
                    spared.unfinished += 1;
                }
                Ok(())
            })?;
            for (root, count) in finished {
                if unfinished_trees.contains(&root) {
                    spared.in_unfinished_trees += count;
                } else if changed_trees.contains(&root) {
                    spared.in_changed_trees += count;
                }
            }
            Ok(spared)
        })
    }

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
