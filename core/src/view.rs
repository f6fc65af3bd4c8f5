//! The read-only view of the state that the rules decide from.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{
    AskedQuestion, Data, Handoff, HandoffState, Host, HostId, Name, Position, QuestionAnswer, Receipt,
    Settings, Spent, Status, StepRow, Task, TaskId, Text, TextRef, Time, Tree,
};

/// Part of the state is kept outside memory, and could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// The result of reading the state.
pub type Lookup<T> = Result<T, Unavailable>;

/// The state, as the rules see it. Lookups can fail, so that finished work need not stay in memory.
pub trait View: Sized {
    /// The task with this id.
    fn task(&self, id: &TaskId) -> Lookup<Option<Arc<Task>>>;
    /// The handoff to this child.
    fn handoff(&self, child: &TaskId) -> Lookup<Option<Arc<Handoff>>>;
    /// What this key was first used for.
    fn receipt(&self, key: &Name) -> Lookup<Option<Arc<Receipt>>>;
    /// A task's children, in order of creation.
    fn children(&self, task: &Task) -> Lookup<Vec<TaskId>>;
    /// The child ids of all the handoffs that a task has prepared, in any state.
    fn handoffs_of(&self, task: &Task) -> Lookup<Vec<TaskId>>;
    /// The last position that a trim has dropped, or 0, and the log's last position.
    fn extent(&self) -> (Position, Position);
    /// The text that a row refers to, unless it is erased.
    fn text(&self, text: Option<TextRef>) -> Lookup<Option<Text>>;
    /// The shared settings.
    fn settings(&self) -> &Settings;
    /// The host with this id, if it has joined and not ended.
    fn host(&self, id: HostId) -> Option<&Arc<Host>>;
    /// The tasks that a host owns, in order of creation.
    fn owned_by(&self, host: HostId) -> Vec<TaskId>;
    /// The ready tasks that have these labels, from the one that has been ready longest.
    fn ready(&self, labels: &BTreeMap<Name, Name>) -> impl Iterator<Item = Arc<Task>>;
    /// The roots that have these labels and are due for a worker, from the one that has been due longest.
    fn due_roots(&self, labels: &BTreeMap<Name, Name>) -> impl Iterator<Item = Arc<Task>>;
    /// The hosts that own any task of the tree with this root.
    fn owners_under(&self, root: &TaskId) -> impl Iterator<Item = HostId>;
    /// A question that the task has ever asked.
    fn question(&self, task: &TaskId, name: &Name) -> Lookup<Option<AskedQuestion>>;
    /// The task's step of this name.
    fn step(&self, task: &TaskId, name: &Name) -> Lookup<Option<StepRow>>;
    /// What the task and all its descendants have spent. A row may lack recent charges if its tree has no budget.
    fn spent_tree(&self, task: &Task) -> Lookup<Spent>;
    /// The ready tasks of the tree with this root.
    fn ready_under(&self, root: &TaskId) -> Vec<TaskId>;
    /// The task that is first to stall or time out, and when.
    fn first_due(&self) -> Option<(Time, &TaskId)>;

    /// The `data` that a row refers to.
    fn data(&self, data: Option<TextRef>) -> Lookup<Option<Data>> {
        Ok(self.text(data)?.map(Data))
    }

    /// A task that the state itself refers to, and so must have.
    fn linked(&self, id: &TaskId) -> Lookup<Arc<Task>> {
        self.task(id)?.ok_or_else(|| Unavailable(format!("task {id} is referred to but absent")))
    }

    /// The task's open handoff, if it has one.
    fn open_handoff(&self, task: &Task) -> Lookup<Option<Arc<Handoff>>> {
        task.handoff.as_ref().map_or(Ok(None), |child| self.handoff(child))
    }

    /// Whether the task is active or has a prepared handoff.
    fn is_running(&self, task: &Task) -> Lookup<bool> {
        Ok(task.status() == Status::Active
            || self.open_handoff(task)?.is_some_and(|handoff| handoff.state == HandoffState::Prepared))
    }

    /// The task and those of its ancestors that have a budget, nearest first.
    fn budgets_over(&self, task: &Task) -> Lookup<Vec<Arc<Task>>> {
        let Tree::Root { budgets, .. } = self.linked(task.root())?.tree else { return Ok(Vec::new()) };
        let (mut found, mut next) = (Vec::new(), Some(task.id.clone()));
        while let Some(id) = next.filter(|_| found.len() as u64 != budgets) {
            let task = self.linked(&id)?;
            next = task.parent.as_ref().map(|parent| parent.task.clone());
            found.extend(task.allowance().has_budget().then_some(task));
        }
        Ok(found)
    }

    /// The highest task at or above this one whose budget is spent, once `added` is charged to this one.
    fn over_budget(&self, task: &Task, added: Spent) -> Lookup<Option<Arc<Task>>> {
        let is_spent = |task: &Arc<Task>| task.allowance().is_spent_by(task.spent_tree.plus(added));
        Ok(self.budgets_over(task)?.into_iter().rfind(is_spent))
    }

    /// The value that a row refers to, and whether it has been erased.
    fn erasable(&self, value: Option<TextRef>) -> Lookup<(Option<Data>, bool)> {
        let found = self.data(value)?;
        let erased = value.is_some() && found.is_none();
        Ok((found, erased))
    }

    /// The answer to one of a task's questions, if it has one.
    fn answer(&self, task: &TaskId, name: &Name) -> Lookup<Option<QuestionAnswer>> {
        let Some(AskedQuestion::Answered { value, by }) = self.question(task, name)? else { return Ok(None) };
        self.erasable(value).map(|(value, erased)| Some(QuestionAnswer { value, by, erased }))
    }

    /// What the task waits on, at any depth: parent first, and in order of creation.
    fn chain(&self, task: &Task) -> Walk<'_, Self> {
        Walk::below(self, task, |_, task| Ok(task.awaiting.values().cloned().collect()))
    }

    /// The task's descendants, in the same order as [`chain`](Self::chain).
    fn descendants(&self, task: &Task) -> Walk<'_, Self> {
        Walk::below(self, task, Self::children)
    }
}

/// Walks down a tree with a worklist, since a chain may be deeper than the stack.
pub struct Walk<'a, V> {
    view: &'a V,
    /// The tasks still to visit, as a stack.
    next: Vec<Lookup<TaskId>>,
    beneath: fn(&V, &Task) -> Lookup<Vec<TaskId>>,
}

impl<'a, V> Walk<'a, V> {
    fn below(view: &'a V, task: &Task, beneath: fn(&V, &Task) -> Lookup<Vec<TaskId>>) -> Self {
        let mut walk = Self { view, next: Vec::new(), beneath };
        walk.descend(task);
        walk
    }

    fn descend(&mut self, task: &Task) {
        match (self.beneath)(self.view, task) {
            Ok(ids) => self.next.extend(ids.into_iter().rev().map(Ok)),
            Err(unavailable) => self.next.push(Err(unavailable)),
        }
    }
}

impl<V: View> Iterator for Walk<'_, V> {
    type Item = Lookup<Arc<Task>>;

    fn next(&mut self) -> Option<Self::Item> {
        let task = self.next.pop()?.and_then(|id| self.view.linked(&id));
        Some(task.inspect(|task| self.descend(task)))
    }
}
