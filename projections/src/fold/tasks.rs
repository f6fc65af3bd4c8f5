//! Creates and changes tasks, and keeps the indexes and the counts in their parents and roots up to date.

use std::collections::BTreeMap;
use std::sync::Arc;

use batonlog_core::{
    Allowance, Cause, Choice, Crashes, Event, HostId, Intent, LabelChanges, Labels, LimitName, Limits, Link,
    Lookup, Mirror, Moment, Outcome, Parent, Queue, Spent, Standing, Status, TakenBy, Task, TaskId,
    TextField, TextRef, Tree, Unavailable, View,
};

use crate::indexes::IndexKeys;
use crate::state::State;
use crate::totals::date_spent_budget;

/// Gives the place in the log of each text of the event that is being folded.
pub(super) type TextRefs<'a> = &'a dyn Fn(TextField) -> Option<TextRef>;

/// The fields that an event gives for a new task.
pub(super) struct NewTask<'a> {
    pub task: &'a TaskId,
    pub parent: Option<Parent>,
    pub text: TextRefs<'a>,
    pub choice: Option<&'a Choice>,
    pub standing: Standing,
    pub labels: &'a LabelChanges,
    pub limits: &'a Limits,
}

/// What a task contributes to its parent's counts of children and its root's count of budgets.
#[derive(Clone, Copy, Default, PartialEq)]
struct Contribution {
    /// The task's link, if the task is attached and unfinished.
    link: Option<Link>,
    holds_a_place: bool,
    has_budget: bool,
}

impl Contribution {
    fn of(task: &Task) -> Self {
        let link = task.link().filter(|link| *link != Link::Detached && !task.is_completed());
        Self { link, holds_a_place: task.holds_a_place(), has_budget: task.allowance().has_budget() }
    }
}

pub(super) fn set_allowance(task: &mut Task, allowance: Allowance) {
    task.limits = (allowance.deadline.is_some() || allowance.idle.is_some() || allowance.has_budget())
        .then(|| Box::new(allowance));
}

pub(super) fn fresh_mirror(intent: &Intent) -> Option<Mirror> {
    (*intent != Intent::Preserve).then_some(Mirror::Pending)
}

impl State {
    pub(super) fn create(&mut self, new: NewTask<'_>) -> Lookup<()> {
        let NewTask { task: id, parent, text, choice, standing, labels, limits } = new;
        let (at, now) = (self.now().position, self.made);
        self.globals.tasks_made += 1;
        let mut task = Task {
            id: id.clone(),
            serial: self.globals.tasks_made,
            title: text(TextField::Title),
            data: text(TextField::Data),
            created: now,
            changed: now,
            run: matches!(standing, Standing::Owned { .. }).into(),
            standing,
            since: now,
            parent,
            depth: 0,
            tree: Tree::Root { size: 1, budgets: 0, due_since: None, has_news: false },
            children: 0,
            attached: 0,
            places: 0,
            awaiting: BTreeMap::new(),
            inbox: Queue::default(),
            messages: Queue::default(),
            labels: Labels::default(),
            limits: None,
            note: None,
            seen: None,
            refused: None,
            ready_since: None,
            context: choice.map(|choice| choice.context.clone()).unwrap_or_default(),
            source: choice.map(|choice| choice.source),
            intent: choice.map(|choice| choice.intent.clone()),
            handoff: None,
            spent: Spent::default(),
            spent_tree: Spent::default(),
            as_imported: choice.is_none(),
            handoffs: 0,
            erased: false,
            questions: Vec::new(),
            steps: 0,
            begun: BTreeMap::new(),
            crashes: Crashes::default(),
            taken_by: TakenBy::Resume,
            active_since: now.time,
        };
        set_allowance(&mut task, Allowance::default().with(*limits, now.time));
        task.seen = task.owner().map(|_| now.time);
        if let Some(parent) = &task.parent {
            (task.tree, task.depth, task.labels) = self.update(&parent.task, |parent| {
                parent.children += 1;
                touch_parent(parent, now, task.as_imported);
                (Tree::Under(parent.root().clone()), parent.depth + 1, parent.labels.clone())
            })?;
            self.children.push(&parent.task, at, id.clone());
            self.update(task.root(), |root| {
                if let Tree::Root { size, .. } = &mut root.tree {
                    *size += 1;
                }
            })?;
        }
        task.labels = task.labels.merged(labels);
        task.ready_since = task.is_ready().then_some(now);
        date_spent_budget(&mut task, now.time);
        self.indexes.reindex(IndexKeys::default(), &task, at);
        let contribution = Contribution::of(&task);
        // A forged log could otherwise tie a tree in a loop.
        if self.tasks.insert(id.clone(), at, Arc::new(task)) {
            return Err(Unavailable(format!("task {id} is made twice")));
        }
        self.propagate(id, Contribution::default(), contribution)
    }

    /// Edits a task, marks it as changed, and updates the counts in its parent and its root.
    pub(super) fn change<T>(&mut self, id: &TaskId, edit: impl FnOnce(&mut Task, Moment) -> T) -> Lookup<T> {
        let (before, edited, after) = self.edit_row(id, |task, now| {
            let before = Contribution::of(task);
            (task.changed, task.as_imported) = (now, false);
            (before, edit(task, now), Contribution::of(task))
        })?;
        self.propagate(id, before, after).map(|()| edited)
    }

    /// Records a sign of life, if this host owns the task.
    pub(super) fn record_sign_of_life(&mut self, host: HostId, id: &TaskId) -> Lookup<()> {
        let is_owner = self.tasks.get_in_memory(id).is_some_and(|task| task.is_owned_by(host));
        if is_owner { self.edit_row(id, |task, now| task.seen = Some(now.time)) } else { Ok(()) }
    }

    /// Edits a task and updates its derived fields and the indexes. No other row is touched, and `changed` is not set.
    pub(super) fn edit_row<T>(
        &mut self,
        id: &TaskId,
        edit: impl FnOnce(&mut Task, Moment) -> T,
    ) -> Lookup<T> {
        let (at, now) = (self.now().position, self.made);
        self.tasks.update(&self.archive, id, at, |task| {
            let (keys, was, run, link) = (IndexKeys::of(task), task.status(), task.run, task.link());
            let edited = edit(task, now);
            match task.status() {
                Status::Active if was != Status::Active => {
                    (task.seen, task.active_since) = (Some(now.time), now.time)
                }
                Status::Completed if task.limits.is_some() => {
                    set_allowance(task, task.allowance().without(&[LimitName::TimeoutMs, LimitName::IdleMs]))
                }
                _ => {}
            }
            let is_detached = task.link() == Some(Link::Detached);
            if task.is_completed() || is_detached && link != task.link() {
                task.questions = Vec::new();
            } else if !task.is_in_run(run) {
                task.questions.retain(|question| !question.local);
            }
            if task.is_completed() || is_detached {
                task.crashes = Crashes::default();
            }
            date_spent_budget(task, now.time);
            task.ready_since = task.is_ready().then(|| task.ready_since.unwrap_or(now));
            self.indexes.reindex(keys, task, at);
            edited
        })
    }

    fn propagate(&mut self, id: &TaskId, before: Contribution, after: Contribution) -> Lookup<()> {
        if before == after {
            return Ok(());
        }
        let (root, parent, serial, imported) = {
            let task = self.linked(id)?;
            (task.root().clone(), task.parent.clone(), task.serial, task.as_imported)
        };
        if before.has_budget != after.has_budget {
            self.apply_deferred_totals()?;
            self.update(&root, |root| {
                if let Tree::Root { budgets, .. } = &mut root.tree {
                    *budgets = *budgets + u64::from(after.has_budget) - u64::from(before.has_budget);
                }
            })?;
            // The task's total may have lacked deferred charges until now.
            self.update(id, |task| date_spent_budget(task, task.changed.time))?;
        }
        let Some(parent) =
            parent.filter(|_| (before.link, before.holds_a_place) != (after.link, after.holds_a_place))
        else {
            return Ok(());
        };
        self.edit_row(&parent.task, |parent, now| {
            parent.attached =
                parent.attached + u64::from(after.link.is_some()) - u64::from(before.link.is_some());
            parent.places = parent.places + u64::from(after.holds_a_place) - u64::from(before.holds_a_place);
            match (before.link, after.link) {
                _ if before.link == after.link => return,
                (_, Some(Link::Awaited)) => parent.awaiting.insert(serial, id.clone()),
                (Some(Link::Awaited), _) => parent.awaiting.remove(&serial),
                _ => return,
            };
            if parent.awaiting.is_empty() {
                // An emptied map keeps its last node, and `clear` frees it.
                parent.awaiting.clear();
            }
            touch_parent(parent, now, imported);
        })
    }

    /// Edits a task with no further updates. Use it only for fields that no index depends on.
    pub(crate) fn update<T>(&mut self, id: &TaskId, edit: impl FnOnce(&mut Task) -> T) -> Lookup<T> {
        self.tasks.update(&self.archive, id, self.globals.now.position, edit)
    }

    pub(super) fn update_spent(&mut self, id: &TaskId, to: impl FnOnce(Spent) -> Spent) -> Lookup<()> {
        let before = self.linked(id)?.spent;
        let after = to(before);
        self.change(id, |task, _| task.spent = after)?;
        if after == before { Ok(()) } else { self.update_totals(id, before, after) }
    }

    pub(super) fn import(&mut self, event: &Event, text: TextRefs<'_>) -> Lookup<()> {
        let Event::Imported {
            task: id,
            parent,
            link,
            context,
            completed,
            spent,
            tokens_cached,
            created,
            changed,
            ..
        } = event
        else {
            return Ok(());
        };
        let standing = match completed {
            true => {
                Standing::Ended { outcome: Outcome::Unknown, result: text(TextField::Result), reason: None }
            }
            false => Standing::idle(Cause::Imported),
        };
        let parent = parent.clone().zip(*link).map(|(task, link)| Parent { task, link });
        if self.task(id)?.is_none() {
            let standing = standing.clone();
            self.create(NewTask {
                task: id,
                parent,
                text,
                choice: None,
                standing,
                labels: &LabelChanges::new(),
                limits: &Limits::default(),
            })?;
        }
        let before = self.linked(id)?.spent;
        self.update_spent(id, |_| *spent)?;
        self.change(id, |task, now| {
            task.created.time = created.unwrap_or(task.created.time);
            task.changed.time = changed.unwrap_or(now.time);
            (task.standing, task.since) = (standing, task.changed);
            (task.title, task.context, task.as_imported) = (text(TextField::Title), context.clone(), true);
            task.data = text(TextField::Data);
            task.parent.iter_mut().zip(*link).for_each(|(parent, link)| parent.link = link);
        })?;
        self.record_imported_spending(id, before, *tokens_cached)
    }
}

/// An import leaves a parent with the time that the other tool gave it.
fn touch_parent(parent: &mut Task, now: Moment, by_import: bool) {
    if !by_import {
        parent.changed = now;
    }
}
