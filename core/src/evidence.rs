//! What a host saw in its own store, before and after the write of a handoff.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::{Digest, json};

/// A parent's record in the host's store. Every field is in the host's own words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ParentRecord {
    /// The record's status. Only `delegated` has a meaning to the ledger.
    pub status: Option<String>,
    /// The child that the parent waits on.
    pub awaiting: Option<String>,
    /// The parent's children, in order.
    #[serde(deserialize_with = "json::or_default")]
    pub children: Vec<String>,
    /// The id of the parent's pending action.
    pub action: Option<String>,
}

impl ParentRecord {
    /// A record with this status and nothing else.
    pub fn with_status(status: impl Into<String>) -> Self {
        Self { status: Some(status.into()), ..Self::default() }
    }

    /// Sets the child that the parent waits on.
    #[must_use]
    pub fn awaiting(mut self, child: impl Into<String>) -> Self {
        self.awaiting = Some(child.into());
        self
    }

    /// Sets the parent's children.
    #[must_use]
    pub fn children(mut self, children: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.children = children.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the parent's pending action.
    #[must_use]
    pub fn action(mut self, action: impl Into<String>) -> Self {
        self.action = Some(action.into());
        self
    }
}

/// A child's record in the host's store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ChildRecord {
    /// The parent that the record names.
    pub parent: Option<String>,
}

impl ChildRecord {
    /// A record that names this parent, or none.
    pub fn new(parent: Option<String>) -> Self {
        Self { parent }
    }
}

/// A [`ParentRecord`] as the log keeps it.
///
/// The older children are kept as a digest, since every handoff would otherwise repeat all of its parent's children.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Evidence {
    /// The record's status.
    pub status: Option<String>,
    /// The child that the parent waits on.
    pub awaiting: Option<String>,
    /// The parent's last 16 children, in order.
    pub children: Vec<String>,
    /// The children before the last 16.
    pub earlier: Option<Earlier>,
    /// The parent's pending action.
    pub action: Option<String>,
}

/// Children that [`Evidence`] does not list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Earlier {
    /// How many children are not listed.
    pub count: u64,
    /// The digest of their ids, in order.
    pub digest: Digest,
}

impl From<&ParentRecord> for Evidence {
    fn from(record: &ParentRecord) -> Self {
        // Part of the stored format: a handoff prepared by one release is reconciled by the next.
        const CHILDREN_LISTED: usize = 16;
        let (earlier, listed) =
            record.children.split_at(record.children.len().saturating_sub(CHILDREN_LISTED));
        Self {
            status: record.status.clone(),
            awaiting: record.awaiting.clone(),
            children: listed.to_vec(),
            earlier: (!earlier.is_empty())
                .then(|| Earlier { count: earlier.len() as u64, digest: json::digest(earlier.into()) }),
            action: record.action.clone(),
        }
    }
}

/// What a fresh read of a record gave. In JSON it is the record, `"missing"` or `"unreadable"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Observed<R = ParentRecord> {
    /// The record.
    Record(R),
    /// The store has no such record.
    Missing,
    /// The record may exist, but cannot be read.
    Unreadable,
}

impl<R> Observed<R> {
    /// Converts the record, if there is one, to another type.
    pub fn map<T>(&self, convert: impl FnOnce(&R) -> T) -> Observed<T> {
        match self {
            Self::Record(record) => Observed::Record(convert(record)),
            Self::Missing => Observed::Missing,
            Self::Unreadable => Observed::Unreadable,
        }
    }
}

impl From<ParentRecord> for Observed {
    fn from(record: ParentRecord) -> Self {
        Self::Record(record)
    }
}

/// The form of [`Observed`] for encodings that do not describe themselves.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Observed")]
enum Tagged<R> {
    Record(R),
    Missing,
    Unreadable,
}

impl<R: Serialize> Serialize for Observed<R> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            _ if !to.is_human_readable() => Tagged::serialize(self, to),
            Self::Record(record) => record.serialize(to),
            Self::Missing => to.serialize_str("missing"),
            Self::Unreadable => to.serialize_str("unreadable"),
        }
    }
}

impl<'de, R: DeserializeOwned> Deserialize<'de> for Observed<R> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return Tagged::deserialize(from);
        }
        match Value::deserialize(from)? {
            record @ Value::Object(_) => R::deserialize(record).map(Self::Record).map_err(D::Error::custom),
            word if word == "missing" => Ok(Self::Missing),
            word if word == "unreadable" => Ok(Self::Unreadable),
            other => {
                Err(D::Error::custom(format!(r#"expected a record, "missing" or "unreadable", not {other}"#)))
            }
        }
    }
}

/// All that was read from the host's store to settle a handoff.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Observation {
    /// The parent's record.
    pub observed: Observed<Evidence>,
    /// The child's record, where it has one.
    pub observed_child: Option<ChildRecord>,
}
