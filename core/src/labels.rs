//! Labels: names on a task that its children inherit, by which work is routed and found.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Name;

/// Changes to merge into a task's labels. A value of `None` removes the label.
pub type LabelChanges = BTreeMap<Name, Option<Name>>;

/// A task's labels. A child shares its parent's until either changes them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Option<Arc<BTreeMap<Name, Name>>>);

impl Labels {
    /// The value of the label with this name.
    pub fn get(&self, name: &str) -> Option<&Name> {
        self.0.as_ref()?.get(name)
    }

    /// Iterates over the names and values, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.0.iter().flat_map(|labels| labels.iter())
    }

    /// Whether every wanted label is present, with the wanted value.
    pub fn include(&self, wanted: &BTreeMap<Name, Name>) -> bool {
        wanted.iter().all(|(name, value)| self.get(name) == Some(value))
    }

    #[doc(hidden)]
    #[must_use]
    pub fn merged(&self, changes: &LabelChanges) -> Self {
        if changes.iter().all(|(name, value)| self.get(name) == value.as_ref()) {
            return self.clone();
        }
        let kept = self.iter().filter(|(name, _)| !changes.contains_key(*name));
        let given = changes.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        Self::of(kept.chain(given).map(|(name, value)| (name.clone(), value.clone())).collect())
    }

    fn of(labels: BTreeMap<Name, Name>) -> Self {
        Self((!labels.is_empty()).then(|| Arc::new(labels)))
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.as_deref().unwrap_or(&BTreeMap::new()).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(from).map(Self::of)
    }
}
