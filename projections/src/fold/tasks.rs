//! Changes to a task, and what must follow from each: who owns what, who waits on whom, and a tree's totals.

use std::collections::BTreeMap;
use std::sync::Arc;

use batonlog_core::{
    Cause, Choice, Event, HostId, Intent, Link, Lookup, Mirror, Moment, Outcome, Parent, Queue, Spent,
    Standing, Task, TaskId, TextField, TextRef, Tree, Unavailable, View,
};

use crate::state::State;

/// Where each text of the event in hand is.
pub(super) type Texts<'a> = &'a dyn Fn(TextField) -> Option<TextRef>;

/// What an event says of a task that it makes.
pub(super) struct Newborn<'a> {
    pub task: &'a TaskId,
    pub parent: Option<Parent>,
    pub text: Texts<'a>,
    pub choice: Option<&'a Choice>,
    pub standing: Standing,
}

/// What the rest of the state knows about a task.
#[derive(Default)]
struct Ties {
    owner: Option<HostId>,
    awaited: bool,
}

impl Ties {
    fn of(task: &Task) -> Self {
        let awaited = task.link() == Some(Link::Awaited) && !task.is_completed();
        Self { owner: task.owner().map(|host| host.id), awaited }
    }
}

pub(super) fn fresh_mirror(intent: &Intent) -> Option<Mirror> {
    (*intent != Intent::Preserve).then_some(Mirror::Pending)
}

impl State {
    pub(super) fn create(&mut self, newborn: Newborn<'_>) -> Lookup<()> {
        let Newborn { task: id, parent, text, choice, standing } = newborn;
        let now = self.now();
        self.summary.tasks_made += 1;
        let mut task = Task {
            id: id.clone(),
            serial: self.summary.tasks_made,
            title: text(TextField::Title),
            data: text(TextField::Data),
            created: now,
            changed: now,
            run: matches!(standing, Standing::Owned { .. }).into(),
            standing,
            since: now,
            parent,
            depth: 0,
            tree: Tree::Root { size: 1 },
            children: 0,
            awaiting: BTreeMap::new(),
            inbox: Queue::default(),
            context: choice.map(|choice| choice.context.clone()).unwrap_or_default(),
            source: choice.map(|choice| choice.source),
            intent: choice.map(|choice| choice.intent.clone()),
            handoff: None,
            spent: Spent::default(),
            spent_tree: Spent::default(),
            as_imported: choice.is_none(),
        };
        let ties = Ties::of(&task);
        if let Some(parent) = &task.parent {
            let (root, depth) = self.update(&parent.task, |parent| {
                parent.children += 1;
                parent.awaiting.extend(ties.awaited.then(|| (task.serial, id.clone())));
                touch_parent(parent, now, task.as_imported);
                (parent.root().clone(), parent.depth + 1)
            })?;
            self.children.push(&parent.task, now.position, id.clone());
            self.update(&root, |root| {
                if let Tree::Root { size } = &mut root.tree {
                    *size += 1;
                }
            })?;
            (task.tree, task.depth) = (Tree::Under(root), depth);
        }
        self.owned.extend(ties.owner.map(|host| ((host, task.serial), id.clone())));
        // A forged log could otherwise tie a tree in a loop.
        match self.tasks.insert(id.clone(), now.position, Arc::new(task)) {
            true => Err(Unavailable(format!("task {id} is made twice"))),
            false => Ok(()),
        }
    }

    /// The one way to change a task, so that its owner and its parent always hear of it.
    pub(super) fn change(&mut self, id: &TaskId, edit: impl FnOnce(&mut Task, Moment)) -> Lookup<()> {
        let now = self.now();
        let (before, after, serial, parent, imported) = self.update(id, |task| {
            let before = Ties::of(task);
            (task.changed, task.as_imported) = (now, false);
            edit(task, now);
            let after = Ties::of(task);
            let parent = task.parent.as_ref().filter(|_| before.awaited != after.awaited);
            (before, after, task.serial, parent.map(|parent| parent.task.clone()), task.as_imported)
        })?;
        if before.owner != after.owner {
            if let Some(host) = before.owner {
                self.owned.remove(&(host, serial));
            }
            self.owned.extend(after.owner.map(|host| ((host, serial), id.clone())));
        }
        let Some(parent) = parent else { return Ok(()) };
        self.update(&parent, |parent| {
            match after.awaited {
                true => parent.awaiting.insert(serial, id.clone()),
                false => parent.awaiting.remove(&serial),
            };
            if parent.awaiting.is_empty() {
                // An emptied map keeps its last node, and `clear` frees it.
                parent.awaiting.clear();
            }
            touch_parent(parent, now, imported);
        })
    }

    fn update<T>(&mut self, id: &TaskId, edit: impl FnOnce(&mut Task) -> T) -> Lookup<T> {
        self.tasks.update(&*self.archive, id, self.summary.now.position, edit)
    }

    /// Each ancestor's total follows, so that no query has to add up a subtree.
    pub(super) fn respend(&mut self, id: &TaskId, to: impl FnOnce(Spent) -> Spent) -> Lookup<()> {
        let before = self.linked(id)?.spent;
        let after = to(before);
        self.change(id, |task, _| task.spent = after)?;
        let mut next = (after != before).then(|| id.clone());
        while let Some(id) = next {
            next = self.update(&id, |task| {
                task.spent_tree = task.spent_tree.minus(before).plus(after);
                task.parent.as_ref().map(|parent| parent.task.clone())
            })?;
        }
        Ok(())
    }

    pub(super) fn import(&mut self, event: &Event, text: Texts<'_>) -> Lookup<()> {
        let Event::Imported { task: id, parent, link, context, completed, spent, created, changed, .. } =
            event
        else {
            return Ok(());
        };
        let standing = match completed {
            true => Standing::Ended { outcome: Outcome::Unknown, result: text(TextField::Result) },
            false => Standing::Idle { cause: Cause::Imported, former: None },
        };
        let parent = parent.clone().zip(*link).map(|(task, link)| Parent { task, link });
        if self.task(id)?.is_none() {
            let standing = standing.clone();
            self.create(Newborn { task: id, parent, text, choice: None, standing })?;
        }
        self.respend(id, |_| *spent)?;
        self.change(id, |task, now| {
            task.created.time = created.unwrap_or(task.created.time);
            task.changed.time = changed.unwrap_or(now.time);
            (task.standing, task.since) = (standing, task.changed);
            (task.title, task.context, task.as_imported) = (text(TextField::Title), context.clone(), true);
            task.data = text(TextField::Data);
            task.parent.iter_mut().zip(*link).for_each(|(parent, link)| parent.link = link);
        })
    }
}

/// An import leaves a parent with the time that the other tool gave it.
fn touch_parent(parent: &mut Task, now: Moment, by_import: bool) {
    if !by_import {
        parent.changed = now;
    }
}
