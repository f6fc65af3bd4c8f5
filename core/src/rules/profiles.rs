//! Chooses a task's profile. The choice follows from the task's base context, such as its parent's, and never from what
//! another task last selected.

use super::{RuleResult, Rules};
use crate::command::{Configure, Mirrored, Switch};
use crate::reply::{Accepted, Applied};
use crate::{Catalog, Choice, Context, Event, Intent, Mirror, Name, Refusal, Settings, Source, View};

/// Chooses a context, whole, from a base and the context fields of a command.
pub fn resolve(
    settings: &Settings,
    base: &Context,
    mode: Option<&Name>,
    requested: Option<&Intent>,
    catalog: Option<&Catalog>,
) -> Result<Choice, Refusal> {
    let lacks = |profile: &Name| catalog.is_some_and(|catalog| catalog.get(profile).is_none());
    let keep_the_base = || base.profile.clone().map_or(Intent::Clear, Intent::Set);
    let mode = mode.or(base.mode.as_ref());
    let (source, intent) = match (requested, mode.and_then(|mode| settings.modes.get(mode))) {
        (Some(Intent::Set(profile)), _) if lacks(profile) => return Err(Refusal::unknown_profile(profile)),
        (Some(intent), _) => (Source::Requested, intent.clone()),
        _ if settings.locked => (Source::Locked, Intent::Preserve),
        _ if mode == base.mode.as_ref() => (Source::Inherited, Intent::Preserve),
        (_, Some(saved)) if lacks(saved) => (Source::Missing, keep_the_base()),
        (_, Some(saved)) => (Source::Saved, Intent::Set(saved.clone())),
        (_, None) => (Source::Unsaved, keep_the_base()),
    };
    let profile = match &intent {
        Intent::Preserve => base.profile.clone(),
        Intent::Clear => None,
        Intent::Set(profile) => Some(profile.clone()),
    };
    let listed = profile.as_ref().zip(catalog).and_then(|(profile, catalog)| catalog.get(profile));
    let config = listed.or(base.config.filter(|_| profile == base.profile));
    Ok(Choice { context: Context { mode: mode.cloned(), profile, config }, source, intent })
}

impl<V: View> Rules<'_, V> {
    pub(super) fn choose(
        &self,
        base: &Context,
        mode: &Option<Name>,
        profile: &Option<Intent>,
        catalog: &Option<Catalog>,
    ) -> Result<Choice, Refusal> {
        resolve(self.view.settings(), base, mode.as_ref(), profile.as_ref(), catalog.as_ref())
    }

    /// Gives an unsaved mode its profile, unless it was mapped since the choice was made.
    pub(super) fn map_mode(&mut self, choice: &Choice) {
        if let Context { mode: Some(mode), profile: Some(profile), .. } = &choice.context
            && choice.source == Source::Unsaved
            && !self.view.settings().modes.contains_key(mode)
        {
            self.events.push(Event::Mapped { mode: mode.clone(), profile: profile.clone() });
        }
    }

    pub(super) fn switch(&mut self, command: &Switch) -> RuleResult<Choice> {
        let task = self.own(&command.task, command.run)?;
        let choice = self.choose(&task.context, &command.mode, &command.profile, &command.catalog)?;
        self.events.push(Event::Switched { task: task.id.clone(), choice: choice.clone() });
        self.map_mode(&choice);
        Ok(choice)
    }

    pub(super) fn configure(&mut self, command: &Configure) -> RuleResult<Accepted> {
        let Configure { current, locked, modes, max_depth, max_tree, max_children, key: _ } = command.clone();
        let modes = modes.unwrap_or_default();
        self.events.push(Event::Configured { current, locked, modes, max_depth, max_tree, max_children });
        Ok(Accepted::PLAIN)
    }

    pub(super) fn mirrored(&mut self, command: &Mirrored) -> RuleResult<Applied> {
        let task = self.find(&command.task, None)?;
        let counts = task.is_owned_by(self.caller.id)
            && matches!(task.mirror(), Some(Mirror::Pending | Mirror::Stale))
            && (command.intent.is_none() || command.intent == task.intent);
        let Some(intent) = task.intent.clone().filter(|_| counts) else {
            return Ok(Applied { applied: false });
        };
        self.events.push(Event::Mirrored { task: task.id.clone(), state: command.state, intent });
        Ok(Applied { applied: true })
    }
}
