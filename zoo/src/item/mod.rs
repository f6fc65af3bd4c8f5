//! Parses a history item, which is the extension's record of one task. Like the extension, the parser accepts any JSON
//! object with an id. A field of the wrong type is left out and reported, and does not hide the task.

mod parts;

use std::ops::Range;

use serde::de::DeserializeOwned;

pub(crate) use self::parts::{Action, JsonString, Links, Status, Usage};
use crate::json::{self, Object};

#[derive(Clone, Debug, Default)]
pub(crate) struct Item {
    pub id: String,
    pub number: Option<u64>,
    /// The last activity, in epoch milliseconds.
    pub ts: Option<u64>,
    pub title: Option<JsonString>,
    pub usage: Usage,
    /// Whether `totalCost` is a number. JavaScript writes a cost that it could not work out as null.
    pub is_priced: bool,
    pub size: u64,
    pub workspace: Option<String>,
    pub mode: Option<String>,
    pub profile: Option<String>,
    /// The `status` field. Old records and most top-level tasks have none, which means active.
    pub written_status: Option<Status>,
    pub parent: Option<String>,
    pub children: Vec<String>,
    pub awaiting: Option<String>,
    pub delegated_to: Option<String>,
    pub completed_by: Option<String>,
    pub summary: Option<JsonString>,
    pub action: Option<Box<Action>>,
    /// The fields that were left out for their type, sign or unit.
    pub odd_fields: Vec<String>,
}

/// The greatest length of a placeholder title in any language, even with every character escaped.
const PLACEHOLDER_BYTES_MAX: usize = 400;
/// The plausible times in epoch milliseconds, from 1973 to 5138. A time outside this range is in another unit.
pub(crate) const EPOCH_MS: Range<u64> = 100_000_000_000..100_000_000_000_000;

impl Item {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut item = Self::default();
        for (name, raw) in Object::parse(text)?.members() {
            if item.take(&name, raw).is_none() {
                item.odd_fields.push(name.into_owned());
            }
        }
        if item.id.is_empty() { Err("it has no `id`".into()) } else { Ok(item) }
    }

    /// Parses the record of the task in `folder`. A record with another id is an error, since the extension ignores it.
    pub(crate) fn parse_in(folder: &str, text: &str) -> Result<Self, String> {
        let item = Self::parse(text)?;
        if item.id == folder { Ok(item) } else { Err("its `id` is not its folder's name".into()) }
    }

    /// Stores one member, or returns `None` if its value makes no sense.
    fn take(&mut self, name: &str, raw: &str) -> Option<()> {
        match name {
            "id" => self.id = optional(raw)?.unwrap_or_default(),
            "number" => self.number = count(raw)?,
            "ts" => self.ts = count(raw).filter(|ts| ts.is_none_or(|ts| EPOCH_MS.contains(&ts)))?,
            "task" => self.title = text(raw)?,
            "totalCost" => {
                let usd = amount(raw)?;
                (self.usage.usd, self.is_priced) = (usd.unwrap_or_default(), usd.is_some());
            }
            "tokensIn" => self.usage.tokens_in = count(raw)?.unwrap_or_default(),
            "tokensOut" => self.usage.tokens_out = count(raw)?.unwrap_or_default(),
            "cacheReads" => self.usage.cache_reads = count(raw)?,
            "cacheWrites" => self.usage.cache_writes = count(raw)?,
            "size" => self.size = count(raw)?.unwrap_or_default(),
            "workspace" => self.workspace = word(raw)?,
            "mode" => self.mode = word(raw)?,
            "apiConfigName" => self.profile = word(raw)?,
            "status" => self.written_status = word(raw)?.map(Status::from_name),
            "parentTaskId" => self.parent = word(raw)?,
            "childIds" => self.children = optional(raw)?.unwrap_or_default(),
            "awaitingChildId" => self.awaiting = word(raw)?,
            "delegatedToId" => self.delegated_to = word(raw)?,
            "completedByChildId" => self.completed_by = word(raw)?,
            "completionResultSummary" => self.summary = text(raw)?,
            "pendingAction" if raw != "null" => {
                let action = Object::parse(raw).ok()?;
                let (id, kind) = (action.get("actionId"), action.get("kind"));
                self.action = Some(Box::new(Action { id, kind, json: raw.to_owned() }));
            }
            _ => {}
        }
        Some(())
    }

    /// Saves memory by emptying the result and truncating a long prompt. The prompt stays longer than any placeholder.
    pub(crate) fn abridge(&mut self) {
        self.summary = self.summary.take().map(|_| JsonString(r#""""#.into()));
        // Truncate at a space, which is never inside a JSON escape or a multi-byte character.
        let space = |JsonString(raw): &JsonString| {
            raw.bytes().skip(PLACEHOLDER_BYTES_MAX).position(|byte| byte == b' ')
        };
        if let Some((title, space)) = self.title.as_ref().and_then(|title| Some((title, space(title)?))) {
            self.title = Some(JsonString([&title.0[..PLACEHOLDER_BYTES_MAX + space], "\""].concat().into()));
        }
    }

    /// Whether `prompt` is this task's. A long title may have been abridged, so it need only be the start.
    pub(crate) fn has_prompt(&self, prompt: &str) -> bool {
        self.title.as_ref().is_some_and(|title| match title.0.len() > PLACEHOLDER_BYTES_MAX {
            true => prompt.starts_with(title.get().trim()),
            false => prompt == title.get().trim(),
        })
    }

    pub(crate) fn status(&self) -> &Status {
        self.written_status.as_ref().unwrap_or(&Status::Active)
    }

    /// The child whose result this task would take. Zoo Code can mark a task active while it still waits.
    pub(crate) fn awaited(&self) -> Option<&str> {
        self.awaiting.as_deref().filter(|_| matches!(self.status(), Status::Delegated | Status::Active))
    }

    pub(crate) fn action_id(&self) -> Option<&str> {
        self.action.as_ref()?.id.as_deref()
    }

    pub(crate) fn links(&self) -> Links {
        let action = self.action_id().map(str::to_owned);
        Links { status: self.status().clone(), awaiting: self.awaiting.clone(), action }
    }

    fn has_pending(&self, kind: &str) -> bool {
        self.action.as_ref().is_some_and(|action| action.kind.as_deref() == Some(kind))
    }

    pub(crate) fn would_delegate(&self) -> bool {
        self.has_pending("create_subtask")
    }

    /// Whether resuming the task would loop. An interrupted task may not delegate, so Zoo Code fails to carry out its
    /// pending delegation and keeps trying again.
    pub(crate) fn loops_on_resuming(&self) -> bool {
        *self.status() == Status::Interrupted && self.would_delegate()
    }

    pub(crate) fn has_unapproved_result(&self) -> bool {
        *self.status() != Status::Completed && self.has_pending("finish_subtask")
    }

    /// Whether the prompt is missing, or replaced by `Task #1 (No messages)` or the like. The words are
    /// translated, so this goes by the shape: one word, the task's own number, and a remark in brackets.
    pub(crate) fn lacks_title(&self) -> bool {
        let Some(title) = &self.title else { return true };
        if title.0.len() > PLACEHOLDER_BYTES_MAX {
            return false;
        }
        let title = title.get();
        let number = format!("#{}", self.number.unwrap_or(1));
        title.is_empty()
            || title.split_once(&number).is_some_and(|(word, remark)| {
                word.split_whitespace().count() <= 2
                    && remark.trim_start().starts_with(['(', '（'])
                    && remark.ends_with([')', '）'])
            })
    }
}

// In the functions below, the outer `None` means a value of the wrong type, and the inner `None` means null.

fn optional<T: DeserializeOwned>(raw: &str) -> Option<Option<T>> {
    json::value(raw)
}

/// Parses a string. An empty string counts as absent, because the extension tests these fields for truthiness.
fn word(raw: &str) -> Option<Option<String>> {
    Some(optional::<String>(raw)?.filter(|word| !word.is_empty()))
}

fn text(raw: &str) -> Option<Option<JsonString>> {
    if raw.starts_with('"') { Some(Some(JsonString(raw.into()))) } else { (raw == "null").then_some(None) }
}

fn amount(raw: &str) -> Option<Option<f64>> {
    optional::<f64>(raw).filter(|amount| amount.is_none_or(|amount| amount >= 0.0))
}

/// Parses a count, rounding it: JavaScript has only floats, and some providers estimate fractions of a token.
fn count(raw: &str) -> Option<Option<u64>> {
    Some(amount(raw)?.map(|count| count.round() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_of_the_wrong_kind_is_named_and_the_rest_is_kept() {
        let text =
            r#"{"id":"a","totalCost":"1,5","tokensIn":1.2e3,"tokensOut":-1,"mode":null,"task":"x\ud83d"}"#;
        let item = Item::parse(text).unwrap();
        assert_eq!(item.odd_fields, ["totalCost", "tokensOut"]);
        assert_eq!(item.usage, Usage { tokens_in: 1200, ..Usage::default() });
        assert_eq!(item.title.unwrap().get(), "x\u{fffd}");
    }

    #[test]
    fn a_time_in_another_unit_is_named_and_not_taken_for_milliseconds() {
        let read = |ts: u64| {
            let item = Item::parse(&format!(r#"{{"id":"a","ts":{ts}}}"#)).unwrap();
            (item.ts, item.odd_fields.len())
        };
        let ms = 1_786_000_000_000;
        assert_eq!([ms / 1000, ms, ms * 1000].map(read), [(None, 1), (Some(ms), 0), (None, 1)]);
    }

    #[test]
    fn an_abridged_prompt_is_the_start_of_the_whole() {
        for shift in 0..12 {
            let title = "x".repeat(shift) + &r#"é\"\ud83d\ude00\\ "#.repeat(99);
            let mut item = Item::parse(&format!(r#"{{"id":"a","task":"{title}"}}"#)).unwrap();
            let whole = item.title.as_ref().unwrap().get();
            item.abridge();
            let start = item.title.as_ref().unwrap().get();
            assert!(whole.starts_with(&start) && (100..400).contains(&start.len()) && !item.lacks_title());
        }
    }

    #[test]
    fn placeholders_are_known_by_shape() {
        let lacks = |title| {
            Item::parse(&format!(r#"{{"id":"a","number":1,"task":"{title}"}}"#)).unwrap().lacks_title()
        };
        for title in ["Task #1 (Incomplete)", "Aufgabe #1 (Keine Nachrichten)", "任务 #1（无消息）", ""]
        {
            assert!(lacks(title), "{title}");
        }
        for title in ["Fix #12 (urgent)", "Please look at issue #1 (the crash)", "Task #1"] {
            assert!(!lacks(title), "{title}");
        }
    }
}
