//! The limit on each type of field. Every field of every command passes through here.

use std::collections::BTreeMap;

use super::field::Field;
use crate::limits::{DATA_DEPTH_MAX, LABELS_MAX, NAME_BYTES_MAX, TEXT_BYTES_MAX, USD_MAX};
use crate::{
    Catalog, ChildRecord, Data, Ending, Intent, Join, LimitName, MirrorReport, Name, Observed, ParentRecord,
    Refusal, TaskId, Text, Time, Usd, json,
};

/// A value that a request may carry.
pub trait Bounded {
    /// Whether this is users' text, which an erasure removes.
    fn is_text(&self) -> bool {
        false
    }

    /// Refuses a value that is over the field's limit, or over its type's if the field has none of its own.
    fn check_field(&self, _field: Field) -> Result<(), Refusal> {
        Ok(())
    }

    /// Refuses a value that is over its type's limit, and calls it `name`.
    fn check(&self, name: &'static str) -> Result<(), Refusal> {
        self.check_field(Field::new(name))
    }
}

impl Bounded for bool {}
impl Bounded for Time {}
impl Bounded for Join {}
impl Bounded for Ending {}
impl Bounded for MirrorReport {}
impl Bounded for Catalog {}
impl Bounded for LimitName {}

fn at_most(field: Field, size: usize, types_max: usize, unit: &str) -> Result<(), Refusal> {
    let max = field.max.unwrap_or(types_max as u64);
    if size as u64 <= max {
        return Ok(());
    }
    Err(Refusal::bad_request(
        format!("`{field}` has {size} {unit}, and the limit is {max}"),
        "Shorten it, or keep it elsewhere and send a reference.",
    ))
}

fn name(field: Field, name: &str) -> Result<(), Refusal> {
    // A fold with no early exit lets the compiler check many bytes at a time.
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
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        self.as_ref().map_or(Ok(()), |value| value.check_field(field))
    }
}

/// Only durations have a limit.
impl Bounded for u64 {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        if let Some(max) = field.max.filter(|max| self > max) {
            return Err(Refusal::bad_request(
                format!("`{field}` must be from 0 to {max}, which is ten years, not {self}"),
                "Give a length of time in milliseconds, or leave it out to have no limit.",
            ));
        }
        Ok(())
    }
}

impl Bounded for TaskId {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        name(field, self)
    }
}

impl Bounded for Name {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        name(field, self)
    }
}

impl Bounded for Text {
    fn is_text(&self) -> bool {
        true
    }

    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        at_most(field, self.len(), TEXT_BYTES_MAX, "bytes")
    }
}

impl Bounded for String {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        at_most(field, self.len(), TEXT_BYTES_MAX, "bytes in one string")
    }
}

impl Bounded for Data {
    fn is_text(&self) -> bool {
        true
    }

    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        self.0.check_field(field)?;
        at_most(Field::new(field.name), json::depth(self.as_json()), DATA_DEPTH_MAX, "levels of nesting")
    }
}

impl Bounded for f64 {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        Usd::new(*self).map(drop).ok_or_else(|| {
            Refusal::bad_request(
                format!("`{field}` must be from 0 to {USD_MAX:e}, not {self:e}"),
                match field.name {
                    "max_usd" => "Give a budget in dollars, or leave it out to have none.",
                    _ => "Send what was spent since the last charge.",
                },
            )
        })
    }
}

impl Bounded for Intent {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        match self {
            Self::Set(profile) => profile.check_field(field),
            Self::Preserve | Self::Clear => Ok(()),
        }
    }
}

impl<T: Bounded> Bounded for BTreeMap<Name, T> {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        // One command may remove every label, and set as many.
        at_most(field, self.len(), 2 * LABELS_MAX, "entries")?;
        self.iter().try_for_each(|(name, value)| name.check_field(field).and(value.check_field(field)))
    }
}

impl<T: Bounded> Bounded for Vec<T> {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        at_most(field, self.len(), usize::MAX, "entries")?;
        self.iter().try_for_each(|entry| entry.check(field.name))
    }
}

impl Bounded for ParentRecord {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        let strings = [&self.status, &self.awaiting, &self.action].into_iter().flatten();
        strings.chain(&self.children).try_for_each(|string| string.check_field(field))
    }
}

impl Bounded for ChildRecord {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        self.parent.check_field(field)
    }
}

impl Bounded for Observed {
    fn check_field(&self, field: Field) -> Result<(), Refusal> {
        match self {
            Self::Record(record) => record.check_field(field),
            Self::Missing | Self::Unreadable => Ok(()),
        }
    }
}
