//! Turns one record into one `import` command, within the ledger's limits.
//!
//! The extension overwrites prompts, usage and results that it should keep. So what a record has lost is
//! taken from an older list or its conversation, or else kept from the last import.

use batonlog::command::{Bounded, Import};
use batonlog::limits::{RESULT_BYTES_MAX, TEXT_BYTES_MAX};
use batonlog::{Data, Name, TaskId, Text, Time, Usd};
use serde_json::{Value, json};

use super::known::Known;
use super::notes::Notes;
use crate::history::Record;
use crate::item::{Action, Item, Status, Usage};
use crate::truncate::truncate;
use crate::{History, json};

pub(super) fn has_usable_id(record: &Record, notes: &mut Notes) -> bool {
    let usable = is_name(&record.item.id);
    if !usable {
        notes.problem(&record.item.id, "Left out, because its id is too long or has control characters.");
    }
    usable
}

/// Whether the task's record lacks something that an earlier import may have kept.
pub(super) fn needs_ledger_values(history: &History, task: &str) -> bool {
    history.record(task).is_some_and(|Record { item, .. }| {
        let parent = item.parent.as_ref().and_then(|parent| history.record(parent));
        let lacks_result = || result(history, item, parent.map(|parent| &parent.item)).is_none();
        item.usage.is_zero() || item.lacks_title() || (*item.status() == Status::Completed && lacks_result())
    })
}

pub(super) fn command(
    history: &History,
    at: usize,
    parent: Option<usize>,
    known: Option<&Known>,
    notes: &mut Notes,
) -> Import {
    let (record, item) = (&history.records[at], history.item(at));
    let parent = parent.map(|parent| history.item(parent));
    let completed = *item.status() == Status::Completed;
    note_origin(history, record, notes);

    let usage = usage(record, known, notes);
    let mut command = Import::new(&item.id)
        .awaited(parent.is_some_and(|parent| parent.awaited() == Some(&item.id)))
        .completed(completed)
        .usd(usage.usd)
        .tokens_in(usage.tokens_in)
        .tokens_out(usage.tokens_out);
    if !item.is_priced && !item.usage.is_zero() {
        notes.say(&item.id, "Its cost is unknown, so its tokens count as unpriced.");
        command.usd = None;
    } else if usage.is_zero() && history.has_lost_cost(record) {
        notes.say(&item.id, "Its cost and tokens are lost, so it counts as unpriced.");
        (command.usd, command.unpriced) = (None, Some(true));
    }
    command.tokens_cached = usage.cache_reads.filter(|&reads| reads > 0);
    command.parent = parent.map(|parent| TaskId::from(&parent.id));
    command.title = title(record, known, notes)
        .map(|title| truncate_and_note(item, "title", &title, TEXT_BYTES_MAX, notes));
    command.mode = name(item, "mode", item.mode.as_deref(), notes);
    command.profile = name(item, "profile", item.profile.as_deref(), notes);
    command.data = data(record, notes);
    command.created = created(item).map(time);
    command.changed = item.ts.map(time);
    if completed {
        let result = result(history, item, parent).or_else(|| known?.result.as_ref().map(Text::to_string));
        command.result =
            result.map(|result| truncate_and_note(item, "result", &result, RESULT_BYTES_MAX, notes));
    }
    command
}

fn note_origin(history: &History, record: &Record, notes: &mut Notes) {
    let id = &record.item.id;
    if let Some((copy, _)) = record.source.copy().filter(|_| history.has_files || record.is_rebuilt()) {
        notes.say(id, format!("Taken from {copy}, because its own file is gone or unreadable."));
    }
    for field in &record.item.odd_fields {
        notes.say(id, format!("Its `{field}` is ignored: the extension never writes such a value."));
    }
    if let Status::Unknown(status) = record.item.status() {
        notes.say(id, format!("Taken as unfinished, because its status {status:?} is unknown."));
    }
}

fn usage(record: &Record, known: Option<&Known>, notes: &mut Notes) -> Usage {
    let id = &record.item.id;
    let mut usage = match (&record.lost_usage, known) {
        (Some(lost), _) => {
            notes.say(
                id,
                format!(
                    "Its usage was wiped, so ${:.2} and its tokens are taken from {}.",
                    lost.value.usd, lost.from
                ),
            );
            lost.value
        }
        (None, Some(Known { spent, .. })) if record.item.usage.is_zero() => Usage {
            usd: spent.usd.to_f64(),
            tokens_in: spent.tokens_in,
            tokens_out: spent.tokens_out,
            ..Usage::default()
        },
        (None, _) => record.item.usage,
    };
    if Usd::new(usage.usd).is_none() {
        notes.say(id, format!("Its cost of {:e} dollars is ignored.", usage.usd));
        usage.usd = 0.0;
    }
    usage
}

fn title(record: &Record, known: Option<&Known>, notes: &mut Notes) -> Option<String> {
    if let Some(lost) = &record.lost_title {
        notes.say(&record.item.id, format!("Its title is a placeholder, so it is taken from {}.", lost.from));
        return Some(lost.value.get());
    }
    let earlier = known.and_then(|task| task.title.as_ref()).filter(|_| record.item.lacks_title());
    earlier.map(Text::to_string).or_else(|| Some(record.item.title.as_ref()?.get()))
}

/// A completed task's result. Zoo Code writes it on the child and on the parent, Roo Code on the parent only.
fn result(history: &History, item: &Item, parent: Option<&Item>) -> Option<String> {
    let on_parent = || {
        let reported_to = |parent: &&Item| parent.completed_by.as_ref() == Some(&item.id);
        parent.filter(reported_to).filter(|parent| history.own_result(parent).is_none())?.summary.as_ref()
    };
    Some(history.own_result(item).or_else(on_parent)?.get())
}

/// Keeps the pending action as the task's data, because a pending approval may hold the only copy of a result.
fn data(record: &Record, notes: &mut Notes) -> Option<Data> {
    let (item, kind) = (&record.item, "finish_subtask");
    let shown = record.unapproved_result.as_ref().map(|result| Action {
        id: None,
        kind: Some(kind.into()),
        json: json!({ "kind": kind, "parentTaskId": item.parent, "result": result }).to_string(),
    });
    let action = item.action.as_deref().or(shown.as_ref())?;
    let data = |action: Value| json!({ "pendingAction": action });
    let whole = json::value(&action.json).map(data).map(Data::from);
    whole.filter(|whole| whole.check("data").is_ok()).or_else(|| {
        notes.say(&item.id, "Its pending action is too large, so only its kind and id are kept.");
        let [kind, id] = [&action.kind, &action.id].map(|name| name.as_deref().filter(|name| is_name(name)));
        Some(data(json!({ "kind": kind, "actionId": id })).into())
    })
}

fn truncate_and_note(item: &Item, what: &str, text: &str, bytes_max: usize, notes: &mut Notes) -> Text {
    if text.len() > bytes_max {
        notes.say(
            &item.id,
            format!("Its {what} is cut from {} bytes to the limit of {bytes_max}.", text.len()),
        );
    }
    truncate(text, bytes_max).into()
}

fn name(item: &Item, what: &str, name: Option<&str>, notes: &mut Notes) -> Option<Name> {
    let name = Name::from(name?);
    if !is_name(&name) {
        notes.say(&item.id, format!("Its {what} is ignored: it is too long or has control characters."));
        return None;
    }
    Some(name)
}

/// Whether a ledger accepts `name` as an id or a name.
fn is_name(name: &str) -> bool {
    Name::from(name).check("name").is_ok()
}

/// When the task was created, in epoch milliseconds: the time in a UUIDv7 id, or else the time of its last activity.
pub(super) fn created(item: &Item) -> Option<u64> {
    let from_id = match item.id.split('-').collect::<Vec<_>>()[..] {
        [high, low, version, _, _] if high.len() == 8 && low.len() == 4 && version.starts_with('7') => {
            u64::from_str_radix(&format!("{high}{low}"), 16).ok()
        }
        _ => None,
    };
    from_id.into_iter().chain(item.ts).min()
}

fn time(ms: u64) -> Time {
    Time::from_micros(i64::try_from(ms.saturating_mul(1000)).unwrap_or(i64::MAX))
}
