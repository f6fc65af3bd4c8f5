//! Merges the two older storage formats, `_index.json` and the editor's global state, into the records read from the
//! task folders. Both formats are lists of whole records.

use std::collections::HashSet;

use super::History;
use super::record::{Fallback, Record, Source};
use crate::disk;
use crate::global_state::HISTORY;
use crate::item::Item;
use crate::json::{self, Object};
use crate::store::{INDEX, is_task_name};

/// The entries of an `_index.json`, each as a slice of `text`.
pub(crate) fn index_entries(text: &str) -> Result<Vec<&str>, String> {
    entries_of(&Object::parse(text)?)
}

fn entries_of<'a>(index: &Object<'a>) -> Result<Vec<&'a str>, String> {
    if index.raw("version").is_some() && index.get("version") != Some(1.0) {
        return Err("its `version` is not 1".into());
    }
    index.raw("entries").and_then(json::elements).ok_or_else(|| "it has no list of `entries`".into())
}

fn state_entries(text: &str) -> Result<Vec<&str>, String> {
    let history = Object::parse(text)?.raw(HISTORY).map_or(Some(Vec::new()), json::elements);
    history.ok_or_else(|| format!("its `{HISTORY}` is not a list"))
}

impl History {
    /// Merges `_index.json`. Returns the time at which the index was written, if it exists and records that.
    pub(super) fn merge_index(&mut self) -> Option<u64> {
        let mut written = None;
        let bytes = disk::read_file(&self.store.index_path()).transpose()?;
        let merged = bytes.map_err(|cause| cause.to_string()).and_then(|bytes| {
            let text = json::decode(&bytes);
            let index = Object::parse(&text)?;
            written = index.get("updatedAt");
            entries_of(&index).map(|entries| self.merge(INDEX, &entries))
        });
        self.note_failure(INDEX, merged);
        written
    }

    pub(super) fn merge_global_state(&mut self) {
        let Some(state) = self.store.global_state.clone() else { return };
        let merged = state.read().and_then(|text| match text {
            Some(text) => state_entries(&text).map(|entries| self.merge(state.name(), &entries)),
            None => Ok(()),
        });
        self.note_failure(state.name(), merged);
    }

    fn note_failure(&mut self, list: &str, merged: Result<(), String>) {
        self.list_flaws.extend(merged.err().map(|reason| format!("{list} cannot be read: {reason}.")));
    }

    fn merge(&mut self, list: &'static str, entries: &[&str]) {
        let mut seen = HashSet::with_capacity(entries.len());
        // Go backwards, because of two entries with the same id the extension keeps the later.
        for (at, entry) in entries.iter().enumerate().rev() {
            match Item::parse(entry) {
                Ok(item) if seen.insert(item.id.clone()) => self.merge_item(list, item, entry),
                Ok(_) => {}
                Err(reason) => {
                    self.list_flaws.push(format!("Entry {} of {list} is no task: {reason}.", at + 1))
                }
            }
        }
    }

    fn merge_item(&mut self, list: &'static str, item: Item, text: &str) {
        let indexed = (list == INDEX).then(|| Box::new(item.links()));
        if let Some(&at) = self.indexes.get(&item.id) {
            let record = &mut self.records[at];
            record.indexed = indexed.or(record.indexed.take());
            let has_title = record.wants_title() && !item.lacks_title();
            let title = item.title.filter(|_| has_title).map(|value| Fallback { value, from: list });
            record.fill_gaps(Fallback { value: item.usage, from: list }, title);
        } else if !is_task_name(&item.id) {
            self.list_flaws.push(format!("{list} lists {:?}, which cannot be a task's id.", item.id));
        } else if self.has_files && self.folder(&item.id).is_none() {
            // Deleting a task removes its folder, and today's extension no longer updates the lists.
            self.deleted.insert(item.id);
        } else if self.folder(&item.id).is_none_or(|folder| folder.lone_backup.is_none()) {
            let source = Source::List { name: list, text: text.to_owned() };
            self.add(Record { indexed, ..Record::new(item, source) });
        }
    }
}
