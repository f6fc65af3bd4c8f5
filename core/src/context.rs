//! The mode and model profile that a task runs under, and the shared settings that choose them.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{Digest, Name, json};

/// The mode and profile that a task runs under. All of it is fixed when the task is created, and only the task's own
/// `switch` changes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Context {
    /// The host's mode, such as `code`.
    pub mode: Option<Name>,
    /// The name of the model profile.
    pub profile: Option<Name>,
    /// The digest of that profile's configuration.
    pub config: Option<Digest>,
}

impl Context {
    /// Whether `configuration` is the one that the task was given.
    pub fn was_given(&self, configuration: &impl Serialize) -> bool {
        serde_json::to_value(configuration).is_ok_and(|value| self.config == Some(json::digest(value)))
    }
}

/// What to do about a profile.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Intent {
    /// Keep the present profile.
    Preserve,
    /// Have no profile, which is not the same as never having chosen one.
    Clear,
    /// Use the profile with this name.
    Set(Name),
}

impl Intent {
    /// Use the profile with this name.
    pub fn set(profile: impl Into<Name>) -> Self {
        Self::Set(profile.into())
    }
}

words! {
    /// Why a task has its profile.
    Source {
        /// The command gave an intent.
        Requested = "requested",
        /// Profiles are locked, so the task kept the profile of its base context.
        Locked = "locked",
        /// The task has the same mode as its base context, and so the same profile.
        Inherited = "inherited",
        /// The task's mode maps to this profile.
        Saved = "saved",
        /// The task's mode maps to a profile that the catalog lacks, so the task kept the profile of its base context.
        Missing = "missing",
        /// The task's mode maps to no profile, so the task kept the profile of its base context.
        Unsaved = "unsaved",
    }
}

/// A context, and how it was chosen.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Choice {
    /// The context that was chosen.
    pub context: Context,
    /// Why the context has its profile.
    pub source: Source,
    /// What the host may copy into its global settings.
    pub intent: Intent,
}

words! {
    /// How far a host has come in copying a task's intent into its global settings.
    Mirror {
        /// The host has not reported yet.
        Pending = "pending",
        /// The copy failed, and may be tried again.
        Stale = "stale",
        /// The copy was made.
        Synchronized = "synchronized",
    }
}

words! {
    /// What a host reports of a mirror.
    MirrorReport {
        /// The copy was made.
        Synchronized = "synchronized",
        /// The copy failed.
        Stale = "stale",
    }
}

/// A host's profiles, each reduced at once to the digest of its configuration.
///
/// Configurations hold API keys. This type cannot hold one, so none can reach a log, a trace or a message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Catalog(BTreeMap<Name, Digest>);

impl Catalog {
    /// Digests each configuration's JSON form. The order of its keys does not matter.
    ///
    /// # Errors
    /// Gives the name of the first profile whose configuration has no JSON form.
    pub fn new<N: Into<Name>, C: Serialize>(
        profiles: impl IntoIterator<Item = (N, C)>,
    ) -> Result<Self, Name> {
        let digest = |(name, configuration): (N, C)| match serde_json::to_value(configuration) {
            Ok(value) => Ok((name.into(), json::digest(value))),
            Err(_) => Err(name.into()),
        };
        profiles.into_iter().map(digest).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn get(&self, profile: &Name) -> Option<Digest> {
        self.0.get(profile).copied()
    }
}

impl From<&Catalog> for Catalog {
    fn from(catalog: &Catalog) -> Self {
        catalog.clone()
    }
}

impl<'de> Deserialize<'de> for Catalog {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return BTreeMap::deserialize(from).map(Self);
        }
        // Serde's own message for a wrong type would quote the value.
        let Value::Object(profiles) = Value::deserialize(from)? else {
            return Err(D::Error::custom("expected an object that maps profile names to configurations"));
        };
        Ok(Self(profiles.into_iter().map(|(name, value)| (name.into(), json::digest(value))).collect()))
    }
}

/// The settings that all hosts share.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Settings {
    /// The profile that a new root starts from.
    pub current: Option<Name>,
    /// Whether `current` is none because it was cleared, rather than never chosen.
    pub cleared: bool,
    /// Whether tasks keep their profile across modes.
    pub locked: bool,
    /// The profile that each mode maps to.
    pub modes: BTreeMap<Name, Name>,
    /// The greatest depth of a task. A root has depth 0.
    pub max_depth: u64,
    /// The most tasks under one root, itself included.
    pub max_tree: u64,
    /// The most unfinished attached children of one task.
    pub max_children: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            current: None,
            cleared: false,
            locked: false,
            modes: BTreeMap::new(),
            max_depth: 16,
            max_tree: 10_000,
            max_children: None,
        }
    }
}
