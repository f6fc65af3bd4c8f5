//! Changes to a task, and what must follow from each: who owns what, who waits on whom, and a tree's totals.

use std::collections::{BTreeMap, VecDeque};

use batonlog_core::{
    Cause, Choice, Data, Event, HostId, Intent, Link, Lookup, Mirror, Moment, Outcome, Parent, Spent,
    Standing, Task, TaskId, Text, Tree, Unavailable, View,
};

use crate::State;

/// What an event says of a task that it makes.
pub(super) struct Newborn<'a> {
    pub task: &'a TaskId,
    pub parent: Option<Parent>,
    pub title: &'a Option<Text>,
    pub data: &'a Option<Data>,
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
        let Newborn { task: id, parent, title, data, choice, standing } = newborn;
        let now = self.now();
        self.summary.tasks_made += 1;
        let mut task = Task {
            id: id.clone(),
            serial: self.summary.tasks_made,
            title: title.clone(),
            data: data.clone(),
            created: now,
            changed: now,
            run: matches!(standing, Standing::Owned { .. }).into(),
            standing,
            since: now,
            parent,
            depth: 0,
            tree: Tree::Root { size: 1, spent: Spent::default() },
            children: Vec::new(),
            awaiting: BTreeMap::new(),
            inbox: VecDeque::new(),
            deliveries: 0,
            context: choice.map(|choice| choice.context.clone()).unwrap_or_default(),
            source: choice.map(|choice| choice.source),
            intent: choice.map(|choice| choice.intent.clone()),
            handoff: None,
            spent: Spent::default(),
            as_imported: choice.is_none(),
        };
        let ties = Ties::of(&task);
        if let Some(parent) = &task.parent {
            let (root, depth) = self.tasks.update(&parent.task, now.position, |parent| {
                parent.children.push(id.clone());
                parent.awaiting.extend(ties.awaited.then(|| (task.serial, id.clone())));
                touch_parent(parent, now, task.as_imported);
                (parent.root().clone(), parent.depth + 1)
            })?;
            self.total(&root, |size, _| *size += 1)?;
            (task.tree, task.depth) = (Tree::Under(root), depth);
        }
        self.owned.extend(ties.owner.map(|host| ((host, task.serial), id.clone())));
        // A forged log could otherwise tie a tree in a loop.
        match self.tasks.insert(id.clone(), now.position, task) {
            true => Err(Unavailable(format!("task {id} is made twice"))),
            false => Ok(()),
        }
    }

    /// The one way to change a task, so that its owner and its parent always hear of it.
    pub(super) fn change(&mut self, id: &TaskId, edit: impl FnOnce(&mut Task, Moment)) -> Lookup<()> {
        let now = self.now();
        let (before, after, serial, parent, imported) = self.tasks.update(id, now.position, |task| {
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
        self.tasks.update(&parent, now.position, |parent| {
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

    fn total(&mut self, root: &TaskId, edit: impl FnOnce(&mut u64, &mut Spent)) -> Lookup<()> {
        self.tasks.update(root, self.summary.now.position, |root| {
            if let Tree::Root { size, spent } = &mut root.tree {
                edit(size, spent);
            }
        })
    }

    pub(super) fn respend(&mut self, id: &TaskId, to: impl FnOnce(Spent) -> Spent) -> Lookup<()> {
        let (root, before) = self.linked(id).map(|task| (task.root().clone(), task.spent))?;
        let after = to(before);
        self.change(id, |task, _| task.spent = after)?;
        self.total(&root, |_, spent| *spent = spent.minus(before).plus(after))
    }

    pub(super) fn import(&mut self, event: &Event) -> Lookup<()> {
        let Event::Imported {
            task: id,
            parent,
            link,
            title,
            context,
            completed,
            result,
            spent,
            created,
            changed,
            ..
        } = event
        else {
            return Ok(());
        };
        let standing = match completed {
            true => Standing::Ended { outcome: Outcome::Unknown, result: result.clone() },
            false => Standing::Idle { cause: Cause::Imported, former: None },
        };
        let parent = parent.clone().zip(*link).map(|(task, link)| Parent { task, link });
        if self.task(id)?.is_none() {
            let standing = standing.clone();
            self.create(Newborn { task: id, parent, title, data: &None, choice: None, standing })?;
        }
        self.respend(id, |_| *spent)?;
        self.change(id, |task, now| {
            task.created.time = created.unwrap_or(task.created.time);
            task.changed.time = changed.unwrap_or(now.time);
            (task.standing, task.since) = (standing, task.changed);
            (task.title, task.context, task.as_imported) = (title.clone(), context.clone(), true);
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
