//! The limit on each type of field. Every field of every command passes through here.

use std::collections::BTreeMap;

use crate::limits::{
    DATA_DEPTH_MAX, DURATION_MS_MAX, LABELS_MAX, MODES_MAX, NAME_BYTES_MAX, RESULT_BYTES_MAX, TEXT_BYTES_MAX,
    USD_MAX,
};
use crate::{
    Catalog, ChildRecord, Data, Ending, Intent, Join, LimitName, MirrorReport, Name, Observed, ParentRecord,
    Refusal, TaskId, Text, Time, Usd, json,
};

/// A value that a request may carry.
pub trait Bounded {
    /// Refuses a value that is over its limit, naming `field`.
    fn check(&self, _field: &str) -> Result<(), Refusal> {
        Ok(())
    }
}

impl Bounded for bool {}
impl Bounded for Time {}
impl Bounded for Join {}
impl Bounded for Ending {}
impl Bounded for MirrorReport {}
impl Bounded for Catalog {}
impl Bounded for Vec<LimitName> {}

/// Refuses a request that lacks both of two fields, of which it needs one.
pub(super) fn enough(op: &str, has: impl Fn(&str) -> bool) -> Result<(), Refusal> {
    if op == "ack" && !has("through") && !has("messages") {
        return Err(Refusal::bad_request(
            "`ack`: missing field `through` or `messages`",
            "Give the last `n` to drop.",
        ));
    }
    Ok(())
}

fn at_most(field: &str, size: usize, max: usize, unit: &str) -> Result<(), Refusal> {
    if size <= max {
        return Ok(());
    }
    Err(Refusal::bad_request(
        format!("`{field}` has {size} {unit}, and the limit is {max}"),
        "Shorten it, or keep it elsewhere and send a reference.",
    ))
}

fn name(field: &str, name: &str) -> Result<(), Refusal> {
    // With no early exit, this takes many bytes at a time.
    let is_plain = || name.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
    if (1..=NAME_BYTES_MAX).contains(&name.len()) && (is_plain() || !name.contains(char::is_control)) {
        return Ok(());
    }
    Err(Refusal::bad_request(
        format!("`{field}` must be 1 to {NAME_BYTES_MAX} bytes with no control characters"),
        "Choose another, or leave it out if it is optional.",
    ))
}

impl<T: Bounded> Bounded for Option<T> {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        self.as_ref().map_or(Ok(()), |value| value.check(field))
    }
}

impl Bounded for u64 {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        if field.ends_with("_ms") && *self > DURATION_MS_MAX {
            return Err(Refusal::bad_request(
                format!("`{field}` must be from 0 to {DURATION_MS_MAX}, which is ten years, not {self}"),
                "Give a length of time in milliseconds, or leave it out to have no limit.",
            ));
        }
        Ok(())
    }
}

impl Bounded for TaskId {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        name(field, self)
    }
}

impl Bounded for Name {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        name(field, self)
    }
}

impl Bounded for Text {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        at_most(field, self.len(), if field == "result" { RESULT_BYTES_MAX } else { TEXT_BYTES_MAX }, "bytes")
    }
}

impl Bounded for String {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        at_most(field, self.len(), TEXT_BYTES_MAX, "bytes in one string")
    }
}

impl Bounded for Data {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        self.0.check(field)?;
        at_most(field, json::depth(self.as_json()), DATA_DEPTH_MAX, "levels of nesting")
    }
}

impl Bounded for f64 {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        Usd::new(*self).map(drop).ok_or_else(|| {
            Refusal::bad_request(
                format!("`{field}` must be from 0 to {USD_MAX:e}, not {self:e}"),
                match field {
                    "max_usd" => "Give a budget in dollars, or leave it out to have none.",
                    _ => "Send what was spent since the last charge.",
                },
            )
        })
    }
}

impl Bounded for Intent {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        match self {
            Self::Set(profile) => profile.check(field),
            Self::Preserve | Self::Clear => Ok(()),
        }
    }
}

impl<T: Bounded> Bounded for BTreeMap<Name, T> {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        // One command may remove every label, and set as many.
        at_most(field, self.len(), if field == "labels" { 2 * LABELS_MAX } else { MODES_MAX }, "entries")?;
        self.iter().try_for_each(|(name, value)| name.check(field).and(value.check(field)))
    }
}

impl Bounded for ParentRecord {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        let strings = [&self.status, &self.awaiting, &self.action].into_iter().flatten();
        strings.chain(&self.children).try_for_each(|string| string.check(field))
    }
}

impl Bounded for ChildRecord {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        self.parent.check(field)
    }
}

impl Bounded for Observed {
    fn check(&self, field: &str) -> Result<(), Refusal> {
        match self {
            Self::Record(record) => record.check(field),
            Self::Missing | Self::Unreadable => Ok(()),
        }
    }
}
