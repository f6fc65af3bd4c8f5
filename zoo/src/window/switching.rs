//! Keeps a task's mode and profile the same in the ledger and in its record.
//!
//! The record has the last word, since the extension writes it too, and a build with no ledger writes nothing else.

use batonlog::command::{Annotate, Configure, Switch};
use batonlog::{Catalog, Choice, Context, Event, EventFilter, Intent, Name, Source, TaskId, TaskInfo};
use serde::Serialize;

use super::error::Result;
use super::profiles::{Profiles, choose_without_profiles};
use super::state::Window;
use crate::json::quote;

/// The label of a task for which no profile was chosen on purpose. A task with neither this nor a profile is one of
/// which the ledger was never told.
pub(super) const CLEARED: (&str, &str) = ("profile", "cleared");

/// What a switch of mode or profile chose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Switched {
    /// The task.
    pub task: TaskId,
    /// The task's run, if this window is running it.
    pub run: Option<u64>,
    /// The mode and the profile, why that profile, and what to make the global one.
    #[serde(flatten)]
    pub choice: Choice,
}

impl Window {
    /// Changes a task's mode, its profile or both. The task may be stopped, but not running in another window.
    pub fn switch(&self, switch: Switch, profiles: &Profiles) -> Result<Switched> {
        let task = self.caught_up(&switch.task)?;
        self.expect_no_other_owner(&task)?;
        let base = self.context_of(&task, Some(profiles))?;
        let choice = profiles.choose(&base, switch.mode.as_ref(), switch.profile.as_ref())?;
        self.mark_cleared(&task, choice.context.profile.is_none())?;
        self.write_context(&task.task, &choice.context)?;
        let run = self.owns(&task).then_some(task.run);
        if run.is_some() {
            self.tell_ledger(&task, &choice.context, Some(profiles))?;
        }
        Ok(Switched { task: task.task, run, choice })
    }

    /// The mode and the profile that a task runs under. One that never had a profile runs under the window's.
    pub(super) fn context_of(&self, task: &TaskInfo, profiles: Option<&Profiles>) -> Result<Context> {
        let (item, mut context) = (self.item(&task.task)?.unwrap_or_default(), Context::default());
        context.mode = item.mode.map(Name::from).or(task.context.mode.clone());
        context.profile = item.profile.map(Name::from);
        if context.profile.is_none() && !is_cleared(task) {
            context.profile = task.context.profile.clone().or_else(|| profiles?.current().cloned());
        }
        Ok(context)
    }

    /// Gives a task that this window owns the context of its record, and returns that.
    pub(super) fn follow_record(&self, task: &TaskInfo, profiles: Option<&Profiles>) -> Result<Context> {
        let context = self.context_of(task, profiles)?;
        if (&context.mode, &context.profile) != (&task.context.mode, &task.context.profile) {
            self.write_context(&task.task, &context)?;
            self.tell_ledger(task, &context, profiles)?;
        }
        Ok(context)
    }

    /// Chooses for a new task. Also says whether it has no profile on purpose.
    pub(super) fn choose(
        &self,
        base: &Context,
        (mode, requested, catalog): (Option<&Name>, Option<&Intent>, Option<&Catalog>),
        profiles: Option<&Profiles>,
    ) -> Result<(Choice, bool)> {
        let choice = match profiles {
            Some(profiles) => profiles.choose(base, mode, requested),
            None => choose_without_profiles(&self.ledger.profiles()?, base, mode, requested, catalog),
        }?;
        let is_deliberate =
            profiles.is_some() || (choice.source, requested) == (Source::Requested, Some(&Intent::Clear));
        let is_cleared = is_deliberate && choice.context.profile.is_none();
        Ok((choice, is_cleared))
    }

    pub(super) fn tell_ledger(
        &self,
        task: &TaskInfo,
        context: &Context,
        profiles: Option<&Profiles>,
    ) -> Result<()> {
        let mut switch = Switch::new(&task.task).run(task.run);
        switch.profile = Some(context.profile.clone().map_or(Intent::Clear, Intent::Set));
        let knows_it = |profiles: &&Profiles| profiles.expect_usable(context.profile.as_ref()).is_ok();
        (switch.mode, switch.catalog) =
            (context.mode.clone(), profiles.filter(knows_it).map(Profiles::catalog));
        Ok(self.ledger.send(switch).map(drop)?)
    }

    fn write_context(&self, task: &str, context: &Context) -> Result<()> {
        self.sync_record_with(task, |item, record| {
            if let Some(mode) = context.mode.as_deref().filter(|mode| item.mode.as_deref() != Some(mode)) {
                record.set("mode", quote(mode));
            }
            match context.profile.as_deref() {
                same if same == item.profile.as_deref() => {}
                Some(profile) => record.set("apiConfigName", quote(profile)),
                None => record.remove("apiConfigName"),
            }
        })
    }

    fn mark_cleared(&self, task: &TaskInfo, cleared: bool) -> Result<()> {
        let annotate = Annotate::new(&task.task);
        if cleared != is_cleared(task) {
            let (name, value) = CLEARED;
            self.ledger.send(if cleared {
                annotate.label(name, value)
            } else {
                annotate.forget_label(name)
            })?;
        }
        Ok(())
    }

    /// Forgets each mapping that the ledger has learnt from a guess, as ledgers of format 2 did. A window never makes
    /// one, and a mapping that a host has configured stays.
    pub(super) fn forget_guessed_mappings(&self) -> Result<()> {
        if self.ledger.profiles()?.modes.is_empty() {
            return Ok(());
        }
        for logged in self.ledger.events(EventFilter::new().kind("mapped"))? {
            let Event::Mapped { mode, .. } = &logged.event else { continue };
            let later = self.ledger.events(EventFilter::new().kind("configured").after(logged.position))?;
            let names_it =
                |event: &Event| matches!(event, Event::Configured { modes, .. } if modes.contains_key(mode));
            if !later.iter().any(|later| names_it(&later.event)) {
                self.ledger.send(Configure::new().forget_mode(mode))?;
            }
        }
        Ok(())
    }
}

pub(super) fn is_cleared(task: &TaskInfo) -> bool {
    task.labels.get(CLEARED.0).is_some_and(|value| value.as_str() == CLEARED.1)
}
