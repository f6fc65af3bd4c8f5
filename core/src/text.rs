//! Users' text: the parts of a commit that the hash covers only through a salted digest.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::Position;

shared_string! {
    /// A title, a result, a reason, a note, a message or an error.
    Text
}

/// Where in the log a text is. Rows hold this, so they stay small, and a text is in one place only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextRef {
    /// The commit that has the text.
    pub position: Position,
    /// The index of the event in that commit.
    pub event: usize,
    /// The field of that event.
    pub field: TextField,
}

/// The fields of events that hold users' text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the field of that name")]
pub enum TextField {
    Title,
    Data,
    Result,
    Error,
    Reason,
    Note,
    Text,
    Value,
}

impl TextField {
    /// Every field.
    pub const ALL: &[Self] = &[
        Self::Title,
        Self::Data,
        Self::Result,
        Self::Error,
        Self::Reason,
        Self::Note,
        Self::Text,
        Self::Value,
    ];
}

/// Any JSON that a host wants back, such as the tool call that a child answers.
///
/// Object keys come back sorted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Data(pub(crate) Text);

impl Data {
    /// The value as compact JSON.
    pub fn as_json(&self) -> &str {
        &self.0
    }

    /// The value, parsed.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_else(|_| self.0.as_str().into())
    }

    /// Null stands for no data at all, so it is never recorded.
    pub(crate) fn given(data: &Option<Self>) -> Option<Self> {
        data.clone().filter(|data| data.as_json() != "null")
    }
}

impl From<Value> for Data {
    fn from(mut value: Value) -> Self {
        value.sort_all_objects();
        Self(value.to_string().into())
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { self.to_value().serialize(to) } else { self.0.serialize(to) }
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if from.is_human_readable() {
            return Value::deserialize(from).map(Self::from);
        }
        let text = Text::deserialize(from)?;
        serde_json::from_str::<serde::de::IgnoredAny>(&text).map_err(D::Error::custom)?;
        Ok(Self(text))
    }
}

impl AsRef<Text> for Text {
    fn as_ref(&self) -> &Text {
        self
    }
}

impl AsRef<Text> for Data {
    fn as_ref(&self) -> &Text {
        &self.0
    }
}
