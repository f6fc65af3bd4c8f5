//! The extension's provider profiles, and the choice of one for a task.
//!
//! Only the extension knows its profiles and its modes' mappings. So a choice is made from what it passes, by the
//! ledger's own rule, and goes to the ledger as a request. The ledger then never has to guess.

use std::collections::BTreeMap;

use batonlog::{Catalog, Choice, Context, Intent, Name, Refusal, Settings, Source};
use batonlog_core::rules::resolve;
use serde_json::Value;

/// The extension's profiles at one moment. Only names and digests are kept.
#[derive(Clone, Debug)]
pub struct Profiles {
    settings: Settings,
    catalog: Catalog,
    usable: Vec<Name>,
}

impl Profiles {
    /// Reads `{apiConfigs, modeApiConfigs?, currentApiConfigName?, currentConfiguration?, locked?}`. The first three
    /// are as the extension stores them. A refusal never quotes a value, since that could be a key.
    pub fn from_json(profiles: &Value) -> Result<Self, Refusal> {
        let wrong = |what: &str| {
            let hint = "Pass the extension's provider profiles, with `locked` and `currentConfiguration` beside them.";
            Refusal::bad_request(format!("`profiles` {what}"), hint)
        };
        let saved = profiles["apiConfigs"].as_object().ok_or_else(|| wrong("has no object `apiConfigs`"))?;
        let mut usable: BTreeMap<&str, &Value> = BTreeMap::new();
        let current = profiles["currentApiConfigName"].as_str().filter(|name| !name.is_empty());
        let in_use = current.map(|name| (name, &profiles["currentConfiguration"]));
        for (name, configuration) in in_use.into_iter().chain(saved.iter().map(|(name, it)| (&**name, it))) {
            if configuration["apiProvider"].as_str().is_some_and(|provider| !provider.is_empty()) {
                usable.insert(name, configuration);
            }
        }

        let mut settings = Settings::default();
        (settings.current, settings.locked) = (current.map(Name::from), profiles["locked"] == true);
        for (mode, id) in profiles["modeApiConfigs"].as_object().into_iter().flatten() {
            let name = saved.iter().find(|(_, configuration)| configuration["id"] == *id);
            // No profile has an empty name, so the rule finds this mode's profile missing.
            settings.modes.insert(mode.as_str().into(), name.map_or("", |(name, _)| name).into());
        }
        let catalog = Catalog::new(usable.clone()).map_err(|_| wrong("is not JSON"))?;
        Ok(Self { settings, catalog, usable: usable.into_keys().map(Name::from).collect() })
    }

    /// The profile that the window has selected.
    pub(super) fn current(&self) -> Option<&Name> {
        self.settings.current.as_ref()
    }

    pub(super) fn catalog(&self) -> Catalog {
        self.catalog.clone()
    }

    /// Refuses a profile that has been deleted or renamed. Any other in its place would be one that nobody chose.
    pub(super) fn expect_usable(&self, profile: Option<&Name>) -> Result<(), Refusal> {
        match profile {
            Some(profile) if !self.usable.contains(profile) => {
                let mut refusal = Refusal::unknown_profile(profile);
                refusal.message =
                    format!("the profile {profile} has been deleted or renamed, or has no provider");
                refusal.hint = "Choose another profile for the task.".into();
                Err(refusal)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn choose(
        &self,
        base: &Context,
        mode: Option<&Name>,
        requested: Option<&Intent>,
    ) -> Result<Choice, Refusal> {
        let mut choice = resolve(&self.settings, base, mode, requested, Some(&self.catalog))?;
        self.expect_usable(choice.context.profile.as_ref())?;
        if choice.context.profile.is_none() {
            choice.intent = Intent::Clear;
        }
        Ok(choice)
    }
}

/// The choice for a host that passes no profiles. Only what it has told the ledger counts. Taking the base's profile
/// would be a guess, so the task then gets none, and the extension chooses as it does with no ledger.
pub(super) fn choose_without_profiles(
    settings: &Settings,
    base: &Context,
    mode: Option<&Name>,
    requested: Option<&Intent>,
    catalog: Option<&Catalog>,
) -> Result<Choice, Refusal> {
    let mut modeless = base.clone();
    modeless.mode = None;
    let mut choice = resolve(settings, &modeless, mode.or(base.mode.as_ref()), requested, catalog)?;
    if !matches!(choice.source, Source::Requested | Source::Locked | Source::Saved) {
        (choice.context.profile, choice.context.config, choice.intent) = (None, None, Intent::Clear);
    }
    Ok(choice)
}
