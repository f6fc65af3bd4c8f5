//! The values that a history item is made of.

use crate::json;

/// The status that the extension last wrote for a task. A status never proves that the task is, or is not, running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Active,
    Delegated,
    Completed,
    Interrupted,
    Unknown(String),
}

impl Status {
    pub(super) fn from_name(name: String) -> Self {
        [Self::Active, Self::Delegated, Self::Completed, Self::Interrupted]
            .into_iter()
            .find(|status| status.name() == name)
            .unwrap_or(Self::Unknown(name))
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Active => "active",
            Self::Delegated => "delegated",
            Self::Completed => "completed",
            Self::Interrupted => "interrupted",
            Self::Unknown(name) => name,
        }
    }
}

/// What one task spent, without its children.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    pub usd: f64,
    pub tokens_in: u64,
    pub tokens_out: u64,
    pub cache_reads: Option<u64>,
    pub cache_writes: Option<u64>,
}

impl Usage {
    pub(crate) fn is_zero(&self) -> bool {
        self.usd == 0.0 && self.tokens_in == 0 && self.tokens_out == 0
    }
}

/// A long JSON string, unescaped only on demand, because a diagnosis needs very few of these strings.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct JsonString(pub(super) Box<str>);

impl JsonString {
    pub(crate) fn new(text: &str) -> Self {
        Self(json::quote(text).into())
    }

    pub(crate) fn json(&self) -> &str {
        &self.0
    }

    pub(crate) fn get(&self) -> String {
        json::value(&self.0).unwrap_or_default()
    }
}

/// An approval that has not been carried out. The extension asks for it again when the task is resumed.
#[derive(Clone, Debug)]
pub(crate) struct Action {
    pub id: Option<String>,
    pub kind: Option<String>,
    /// The whole `pendingAction` object, as JSON.
    pub json: String,
}

/// The fields of a record that a repair's plan relies on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Links {
    pub status: Status,
    pub awaiting: Option<String>,
    pub action: Option<String>,
}
