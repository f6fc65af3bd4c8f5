//! The rules of `import`, which brings in tasks from another tool. An import overrides what a host has done only if it
//! is marked `newer`.

use super::chains::ChainStatus;
use super::{RuleResult, Rules};
use crate::command::{Cost, Import};
use crate::reply::{ImportChange, Imported};
use crate::{Context, Data, Event, Link, Lookup, Outcome, Parent, Task, View};

impl<V: View> Rules<'_, V> {
    pub(super) fn import(&mut self, command: &Import) -> RuleResult<Imported> {
        let change = match self.view.task(&command.task)? {
            None => self.import_new(command)?,
            Some(task) if task.erased => ImportChange::LeftAlone,
            Some(task) if task.as_imported || command.newer == Some(true) && is_unattended(&task) => {
                self.import_again(command, &task)?
            }
            Some(_) => ImportChange::LeftAlone,
        };
        Ok(Imported { change })
    }

    fn import_new(&mut self, command: &Import) -> RuleResult<ImportChange> {
        if self.view.handoff(&command.task)?.is_some() {
            return Ok(ImportChange::LeftAlone);
        }
        let parent = command.parent.as_ref().map(|parent| self.find(parent, None)).transpose()?;
        let parent =
            parent.map(|parent| Parent { task: parent.id.clone(), link: link(command, &parent, None) });
        self.events.push(imported(command, parent));
        Ok(ImportChange::Created)
    }

    fn import_again(&mut self, command: &Import, task: &Task) -> RuleResult<ImportChange> {
        let parent = task.parent.as_ref().map(|parent| self.view.linked(&parent.task)).transpose()?;
        let tie = parent
            .as_ref()
            .map(|parent| Parent { task: parent.id.clone(), link: link(command, parent, Some(task)) });
        let detaches =
            task.reports_to().is_some() && tie.as_ref().is_some_and(|tie| tie.link == Link::Detached);
        let event = imported(command, tie);
        if changes_nothing(self.view, &event, task)? {
            return Ok(ImportChange::Unchanged);
        }
        if detaches && !matches!(self.chain_status(self.view.chain(task))?, ChainStatus::Dead(_)) {
            return Ok(ImportChange::LeftAlone);
        }
        if command.completed == Some(true) && !task.is_completed() {
            let ChainStatus::Dead(dead) = self.chain_status(self.view.chain(task))? else {
                return Ok(ImportChange::LeftAlone);
            };
            self.sever(&dead)?;
            // The other tool has told its own copy of the parent, but a host's parent waits on its inbox.
            if parent.is_some_and(|parent| !parent.as_imported) {
                self.deliver(task, Outcome::Unknown, command.result.clone(), 0)?;
            }
        }
        self.events.push(event);
        Ok(ImportChange::Updated)
    }
}

/// Whether the task has no owner, is not suspended, and has no open handoff.
fn is_unattended(task: &Task) -> bool {
    task.owner().is_none() && !task.is_suspended() && task.handoff.is_none()
}

fn link(command: &Import, parent: &Task, known: Option<&Task>) -> Link {
    let may_wait = parent.as_imported && !parent.is_completed();
    match known.filter(|task| !task.is_completed()).and_then(Task::link) {
        // A host's parent goes on waiting, or not, as the host left it.
        Some(link) if !parent.as_imported => link,
        _ if command.completed == Some(true) => known.and_then(Task::link).unwrap_or(Link::Awaited),
        _ if command.awaited == Some(true) && may_wait => Link::Awaited,
        _ => Link::Detached,
    }
}

fn imported(command: &Import, parent: Option<Parent>) -> Event {
    let completed = command.completed == Some(true);
    let (parent, link) = parent.map(|parent| (parent.task, parent.link)).unzip();
    Event::Imported {
        task: command.task.clone(),
        parent,
        link,
        title: command.title.clone(),
        context: Context { mode: command.mode.clone(), profile: command.profile.clone(), config: None },
        completed,
        result: command.result.clone().filter(|_| completed),
        spent: Cost::of_totals(command).spent(),
        tokens_cached: command.tokens_cached.unwrap_or(0),
        created: command.created,
        changed: command.changed,
        data: Data::given(&command.data),
    }
}

fn changes_nothing(view: &impl View, event: &Event, task: &Task) -> Lookup<bool> {
    Ok(matches!(event, Event::Imported { link, title, context, completed, result, spent, changed, data, .. }
        if (*link, context, *spent, *completed) == (task.link(), &task.context, task.spent, task.is_completed())
            && changed.is_none_or(|changed| changed == task.changed.time)
            && *title == view.text(task.title)?
            && *data == view.data(task.data)?
            && *result == view.text(task.result())?))
}
