//! The fields of a task that change, by name: what `replay` and `diff` compare and `bisect` searches.

use batonlog::{Data, Glance, Snapshot, TaskRow, Text};
use serde::Serialize;
use serde_json::{Value, json};

use crate::ui::text::clipped;
use crate::ui::{Line, style};

const SHOWN_CHARS: usize = 40;

pub type Field<T> = (&'static str, fn(&T) -> Value);

pub const OF_GLANCE: &[Field<Glance>] = &[
    ("status", |task| json!(task.status)),
    ("outcome", |task| json!(task.outcome)),
    ("cause", |task| json!(task.cause)),
    ("owner", |task| json!(task.owner)),
    ("run", |task| json!(task.run)),
    ("link", |task| json!(task.link)),
    ("awaiting", |task| json!(task.awaiting)),
    ("inbox", |task| json!(task.inbox)),
    ("mode", |task| json!(task.mode)),
    ("profile", |task| json!(task.profile)),
    ("mirror", |task| json!(task.mirror)),
    ("handoff", |task| json!(task.handoff)),
    ("usd", |task| json!(task.spent.usd)),
    ("tokens_in", |task| json!(task.spent.tokens_in)),
    ("tokens_out", |task| json!(task.spent.tokens_out)),
    ("stopped", |task| json!(task.stopped)),
    ("messages", |task| json!(task.messages)),
    ("labels", |task| json!(task.labels)),
    ("deadline", |task| json!(task.deadline)),
    ("idle_ms", |task| json!(task.idle_ms)),
    ("max_usd", |task| json!(task.max_usd)),
    ("max_tokens", |task| json!(task.max_tokens)),
    ("unpriced", |task| json!(task.spent.unpriced)),
    ("questions", |task| json!(task.questions)),
    ("steps", |task| json!(task.steps)),
    ("steps_in_doubt", |task| json!(task.steps_in_doubt)),
    ("crashes", |task| json!(task.crashes)),
];

/// A task with its texts.
pub struct TaskWithTexts {
    row: TaskRow,
    title: Option<Text>,
    data: Option<Data>,
    result: Option<Text>,
    reason: Option<Text>,
    note: Option<Text>,
}

impl TaskWithTexts {
    pub fn of(snapshot: &Snapshot, row: &TaskRow) -> batonlog::Result<Self> {
        Ok(Self {
            title: snapshot.title(row)?,
            data: snapshot.data(row)?,
            result: snapshot.result(row)?,
            reason: snapshot.reason(row)?,
            note: snapshot.note(row)?,
            row: row.clone(),
        })
    }
}

/// The fields that a [`Glance`] leaves out.
pub const OF_TASK: &[Field<TaskWithTexts>] = &[
    ("parent", |task| json!(task.row.parent())),
    ("children", |task| json!(task.row.children())),
    ("config", |task| json!(task.row.context().config)),
    ("title", |task| json!(task.title)),
    ("data", |task| json!(task.data)),
    ("result", |task| json!(task.result)),
    ("reason", |task| json!(task.reason)),
    ("note", |task| json!(task.note)),
    ("steps_begun", |task| {
        Some(Value::from_iter(task.row.steps_begun().map(|name| json!(name))))
            .filter(|names| *names != json!([]))
            .into()
    }),
    ("erased", |task| json!(task.row.is_erased())),
];

#[derive(Serialize)]
pub struct Difference {
    pub field: String,
    pub before: Value,
    pub after: Value,
}

/// The fields that differ. If one side does not exist, returns only the fields that the other side has set.
pub fn differences<T>(fields: &[Field<T>], before: Option<&T>, after: Option<&T>) -> Vec<Difference> {
    let one_sided = before.is_none() || after.is_none();
    let is_unset = |value: &Value| {
        value.is_null() || value.as_f64() == Some(0.0) || *value == false || *value == json!({})
    };
    let read = |(field, read): &Field<T>| Difference {
        field: (*field).into(),
        before: before.map(read).unwrap_or_default(),
        after: after.map(read).unwrap_or_default(),
    };
    let differs = |Difference { before, after, .. }: &Difference| {
        before != after && !(one_sided && is_unset(before) && is_unset(after))
    };
    fields.iter().map(read).filter(differs).collect()
}

/// A value as people read and type it.
pub fn word(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// `~ NAME  field a → b, …`, with `+` for what is new and `-` for what is gone.
pub fn line(name: &str, (was, is): (bool, bool), differences: &[Difference]) -> Line {
    let shown = |word: &str| match clipped(word, SHOWN_CHARS) {
        words if words.contains(' ') => format!("\"{words}\""),
        word => word,
    };
    let (sign, colour) = match (was, is) {
        (false, _) => ("+ ", style::GOOD),
        (_, false) => ("- ", style::BAD),
        _ => ("~ ", style::WARNING),
    };
    let mut line = Line::new().styled(colour, sign).styled(style::NAME, name);
    for (index, Difference { field, before, after }) in differences.iter().enumerate() {
        line = line.plain(if index == 0 { "  " } else { ", " }).styled(style::FAINT, field).plain(" ");
        line = line.plain(match (was, is) {
            (false, _) => shown(&word(after)),
            (_, false) => shown(&word(before)),
            _ => from_the_difference([before, after].map(word)).map(|word| shown(&word)).join(" → "),
        });
    }
    line
}

/// Drops the start that two long words share, so that clipping does not make them look the same.
fn from_the_difference(words: [String; 2]) -> [String; 2] {
    let shared = words[0].chars().zip(words[1].chars()).take_while(|(one, other)| one == other).count();
    if shared < SHOWN_CHARS - 10 {
        return words;
    }
    words.map(|word| ['…'].into_iter().chain(word.chars().skip(shared - 10)).collect())
}
