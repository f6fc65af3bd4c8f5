//! The extension's settings export, which holds API keys in clear text.
//!
//! Only the names of profiles and modes are ever parsed out of the export. The rest stays text, which only
//! [`Settings::with`] returns: no error, warning or `Debug` output shows it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::{fmt, fs};

use batonlog::Intent;
use batonlog::command::Configure;

use crate::Error;
use crate::json::{self, Object, quote};

const PROFILES: &str = "providerProfiles";
const CONFIGS: &str = "apiConfigs";
const MODES: &str = "modeApiConfigs";
const CURRENT: &str = "currentApiConfigName";
const CLEARED: &str = "currentApiConfigCleared";

/// Which profile is selected.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Current {
    /// No profile has ever been chosen.
    Unchosen,
    /// The user chose to have none.
    Cleared,
    /// The profile of this name.
    Named(String),
}

/// The part of the settings that a ledger keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// The selected profile.
    pub current: Current,
    /// The name of each mode's profile.
    pub modes: BTreeMap<String, String>,
}

impl Selection {
    /// A selection of `current` and these mappings.
    pub fn new(current: Current, modes: BTreeMap<String, String>) -> Self {
        Self { current, modes }
    }

    /// The command that gives a ledger this selection. The ledger keeps its mappings for modes that are not named here.
    pub fn configure(&self) -> Configure {
        let mut command = Configure::new();
        command.current = match &self.current {
            Current::Unchosen => None,
            Current::Cleared => Some(Intent::Clear),
            Current::Named(name) => Some(Intent::Set(name.into())),
        };
        self.modes.iter().fold(command, |command, (mode, profile)| command.map_mode(mode, profile))
    }
}

impl From<&batonlog::Settings> for Selection {
    fn from(settings: &batonlog::Settings) -> Self {
        let current = match &settings.current {
            Some(name) => Current::Named(name.to_string()),
            None if settings.cleared => Current::Cleared,
            None => Current::Unchosen,
        };
        let modes = settings.modes.iter().map(|(mode, profile)| (mode.to_string(), profile.to_string()));
        Self { current, modes: modes.collect() }
    }
}

/// A settings export.
pub struct Settings {
    text: String,
    /// The name and id of each profile, in the file's order. The list is never empty.
    profiles: Vec<(String, Option<String>)>,
    current: Option<String>,
    cleared: bool,
    /// The modes, each with the id of its profile if that is a string.
    modes: Vec<(String, Option<String>)>,
}

impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Settings").field("profiles", &self.profiles.len()).finish_non_exhaustive()
    }
}

impl Settings {
    /// Reads the export at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let bytes = fs::read(path).map_err(Error::io("read", path))?;
        Self::parse(&json::decode(&bytes))
            .map_err(|reason| Error::NotSettings { path: path.to_owned(), reason })
    }

    fn parse(text: &str) -> Result<Self, String> {
        let provider =
            Object::parse(text)?.object(PROFILES).ok_or(format!("it has no `{PROFILES}` object"))?;
        let configs = provider.object(CONFIGS).ok_or(format!("it has no `{CONFIGS}` object"))?;
        let profile = |(name, raw): (std::borrow::Cow<str>, _)| {
            Some((name.into_owned(), Object::parse(raw).ok()?.get("id")))
        };
        let profiles: Vec<_> =
            configs.members().filter(|(name, _)| !name.is_empty()).filter_map(profile).collect();
        if profiles.is_empty() {
            return Err(format!("`{CONFIGS}` has no profile"));
        }
        let modes = member(&provider, MODES, "an object", |raw| Object::parse(raw).ok())?;
        let modes = modes.iter().flat_map(Object::members).filter(|&(_, id)| id != "null");
        Ok(Self {
            text: text.to_owned(),
            profiles,
            current: member(&provider, CURRENT, "a string", json::value)?,
            cleared: member(&provider, CLEARED, "true or false", json::value)?.unwrap_or(false),
            modes: modes.map(|(mode, id)| (mode.into_owned(), json::value(id))).collect(),
        })
    }

    fn has(&self, name: &str) -> bool {
        self.profiles.iter().any(|(profile, _)| profile == name)
    }

    /// The file's selected profile if that exists, and otherwise its first profile, as the extension would choose.
    fn fallback(&self) -> &str {
        self.current.as_deref().filter(|name| self.has(name)).unwrap_or(&self.profiles[0].0)
    }

    /// What the file selects, and a warning for each part of that which could not be taken as it stands.
    pub fn selection(&self) -> (Selection, Vec<String>) {
        let mut warnings = Vec::new();
        let name = self.fallback();
        if !self.cleared && self.current.as_deref() != Some(name) {
            warnings.push(format!("The file selects none of its profiles, so the first is taken: {name:?}."));
        }
        let current = if self.cleared { Current::Cleared } else { Current::Named(name.to_owned()) };

        let names: HashMap<_, _> =
            self.profiles.iter().rev().filter_map(|(name, id)| Some((id.as_ref()?, name))).collect();
        let mut modes = BTreeMap::new();
        for (mode, id) in &self.modes {
            match id.as_ref().and_then(|id| names.get(id)) {
                Some(&name) => drop(modes.insert(mode.clone(), name.clone())),
                None => warnings
                    .push(format!("Mode {mode:?} is left out: the file lacks the profile that it maps to.")),
            }
        }
        (Selection { current, modes }, warnings)
    }

    /// The file, secrets and all, with `selection` put in, and a warning for each part that would not go in.
    ///
    /// A cleared profile is written as a marker beside a valid name, which importers that do not know the
    /// marker require. Modes that `selection` does not map keep the file's mapping.
    ///
    /// If no profile was ever chosen, or the file lacks the chosen one, the file keeps its own selection.
    pub fn with(&self, selection: &Selection) -> (String, Vec<String>) {
        let mut warnings = Vec::new();
        let mut root = Object::parse(&self.text).expect("parsed when it was read");
        let mut provider = root.object(PROFILES).expect("found when it was read");
        self.put_current(&selection.current, &mut provider, &mut warnings);
        if !selection.modes.is_empty() {
            let mut modes =
                Object::parse(provider.raw(MODES).unwrap_or("{}")).expect("checked when it was read");
            self.put_modes(&selection.modes, &mut modes, &mut warnings);
            provider.set(MODES, modes.render());
        }
        root.set(PROFILES, provider.render());
        (root.render(), warnings)
    }

    fn put_current(&self, current: &Current, provider: &mut Object, warnings: &mut Vec<String>) {
        match current {
            Current::Unchosen => {}
            Current::Cleared => {
                provider.set(CURRENT, quote(self.fallback()));
                provider.set(CLEARED, "true");
            }
            Current::Named(name) if self.has(name) => {
                provider.set(CURRENT, quote(name));
                provider.remove(CLEARED);
            }
            Current::Named(name) => {
                warnings.push(format!("The file has no profile {name:?}, so it keeps its own selection."));
            }
        }
    }

    fn put_modes(&self, mappings: &BTreeMap<String, String>, modes: &mut Object, warnings: &mut Vec<String>) {
        let ids: HashMap<_, _> =
            self.profiles.iter().filter_map(|(name, id)| Some((name, id.as_ref()?))).collect();
        for (mode, name) in mappings {
            match ids.get(name) {
                Some(id) => modes.set(mode, quote(id)),
                None => warnings.push(format!(
                    "Mode {mode:?} is left as it was: the file has no profile {name:?} with an id."
                )),
            }
        }
    }
}

/// Parses an optional member. A value that `parse` rejects is an error, which names the `expected` type.
fn member<'a, T>(
    object: &Object<'a>,
    key: &str,
    expected: &str,
    parse: impl FnOnce(&'a str) -> Option<T>,
) -> Result<Option<T>, String> {
    object.raw(key).map(|raw| parse(raw).ok_or_else(|| format!("`{key}` is not {expected}"))).transpose()
}
