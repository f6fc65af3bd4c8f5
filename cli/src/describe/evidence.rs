//! Shows the evidence for a handoff's verdict: the host's record before its write, beside what was read later.

use batonlog::{Evidence, HandoffInfo, HandoffState, Observed, Verdict};
use serde::Serialize;

use crate::ui::{Line, style};

/// A field of the host's record, before the write and as observed later.
#[derive(Serialize)]
pub struct Comparison {
    pub field: &'static str,
    pub before: String,
    /// The observed value, or `None` until the store has been read.
    pub observed: Option<String>,
    pub differs: bool,
}

/// A verdict, what it means, and what came of it.
pub fn finding(verdict: Verdict, state: HandoffState) -> String {
    let meaning = match verdict {
        Verdict::Exact => "the write landed",
        Verdict::Unchanged if state == HandoffState::Degraded => "the write had not landed, but still could",
        Verdict::Unchanged => "the write did not land",
        Verdict::Missing => "the parent's record is gone",
        Verdict::Unreadable => "the parent's record cannot be read",
        Verdict::OtherChild => "the parent is delegated to another child",
        Verdict::ContradictoryChild => "the child's record does not name this parent",
        _ => "something else changed the parent's record",
    };
    format!("{verdict}: {meaning}, so the handoff is {state}")
}

pub fn compare(handoff: &HandoffInfo) -> Vec<Comparison> {
    let observed = handoff.observed.as_ref().map(|observed| match observed {
        Observed::Record(record) => values(record),
        Observed::Missing => std::array::from_fn(|_| "(missing)".into()),
        _ => std::array::from_fn(|_| "(unreadable)".into()),
    });
    let fields = ["status", "awaiting", "children", "action"].into_iter().zip(values(&handoff.before));
    let parent = fields.enumerate().map(|(index, (field, before))| {
        let observed = observed.as_ref().map(|values| values[index].clone());
        Comparison {
            field,
            differs: observed.as_ref().is_some_and(|value| *value != before),
            before,
            observed,
        }
    });
    let child = handoff.observed_child.as_ref().map(|child| Comparison {
        field: "child's parent",
        before: String::new(),
        observed: Some(or_none(&child.parent)),
        differs: child.parent.as_deref() != Some(&handoff.parent),
    });
    parent.chain(child).collect()
}

fn values(record: &Evidence) -> [String; 4] {
    let earlier =
        record.earlier.map(|them| format!("{} earlier ({:.8})", them.count, them.digest.to_string()));
    let children = earlier.into_iter().chain(record.children.iter().cloned()).collect::<Vec<_>>().join(", ");
    [or_none(&record.status), or_none(&record.awaiting), format!("[{children}]"), or_none(&record.action)]
}

fn or_none(value: &Option<String>) -> String {
    value.clone().unwrap_or_else(|| "none".into())
}

/// The evidence in two columns, with a star on each field that differs. Nothing is clipped, since any part may have
/// decided the verdict.
pub fn lines(handoff: &HandoffInfo) -> Vec<Line> {
    const BEFORE_WIDTH_MAX: usize = 40;
    let rows = compare(handoff);
    let widths = rows.iter().map(|row| Line::from(row.before.as_str()).width());
    let width = widths.fold("before".len(), usize::max).min(BEFORE_WIDTH_MAX);
    let side_by_side = |field: Line, before: Line, observed: Line| {
        field.padded(18).then(&before.padded(width)).plain("  ").then(&observed)
    };
    let faint = |text| Line::new().styled(style::FAINT, text);
    let observed = if handoff.observed.is_some() { faint("observed") } else { Line::new() };
    let mut lines = vec![side_by_side(Line::new(), faint("before"), observed)];
    for row in rows {
        let (star, colour) = if row.differs { ("* ", style::WARNING) } else { ("  ", style::PLAIN) };
        let observed = Line::new().styled(colour, row.observed.unwrap_or_default());
        lines.push(side_by_side(
            Line::new().styled(colour, star).plain(row.field),
            row.before.into(),
            observed,
        ));
    }
    lines
}
