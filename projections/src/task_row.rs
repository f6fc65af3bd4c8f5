//! A task without its texts and lists, for tools that look at many.

use std::sync::Arc;

use batonlog_core::{
    Commit, Context, Data, Host, Labels, Link, Lookup, Moment, Name, Spent, Status, Task, TaskId, Text, Time,
    View,
};

use crate::glance::Glance;
use crate::state::State;

/// A task without its texts and lists. A row is small, and cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskRow(pub(crate) Arc<Task>);

impl TaskRow {
    /// The task's id.
    pub fn id(&self) -> &TaskId {
        &self.0.id
    }

    /// The task's status.
    pub fn status(&self) -> Status {
        self.0.status()
    }

    /// The fields that change as the task runs.
    pub fn glance(&self) -> Glance {
        Glance::from(&*self.0)
    }

    /// The task's parent. A root has none.
    pub fn parent(&self) -> Option<&TaskId> {
        self.0.parent.as_ref().map(|parent| &parent.task)
    }

    /// How the task is linked to its parent.
    pub fn link(&self) -> Option<Link> {
        self.0.link()
    }

    /// The root of the task's tree.
    pub fn root(&self) -> &TaskId {
        self.0.root()
    }

    /// The task's depth in its tree. A root has 0.
    pub fn depth(&self) -> u64 {
        self.0.depth
    }

    /// How many children the task has had.
    pub fn children(&self) -> u64 {
        self.0.children
    }

    /// The task's unfinished awaited children, in order of creation.
    pub fn awaiting(&self) -> impl ExactSizeIterator<Item = &TaskId> {
        self.0.awaiting.values()
    }

    /// The live host that owns the task.
    pub fn owner(&self) -> Option<&Host> {
        self.0.owner().map(|host| &**host)
    }

    /// The mode and profile that the task runs under.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// When the task was created.
    pub fn created(&self) -> Moment {
        self.0.created
    }

    /// When the task last got or lost an owner, or ended.
    pub fn since(&self) -> Moment {
        self.0.since
    }

    /// When the task last changed.
    pub fn changed(&self) -> Moment {
        self.0.changed
    }

    /// The time of the task's last sign of life, if it ever had an owner.
    pub fn seen(&self) -> Option<Time> {
        self.0.seen
    }

    /// Whether the task's texts have ever been erased.
    pub fn is_erased(&self) -> bool {
        self.0.erased
    }

    /// The names of the task's steps that were begun by a run which has since lost the task.
    pub fn steps_in_doubt(&self) -> impl Iterator<Item = &Name> {
        self.0.steps_in_doubt().map(|(name, _)| name)
    }

    /// The names of the task's steps that are begun and not done, in doubt or not.
    pub fn steps_begun(&self) -> impl Iterator<Item = &Name> {
        self.0.begun.keys()
    }

    /// Whether the task has a budget of its own, and it and its descendants have spent that.
    pub fn is_over_budget(&self) -> bool {
        self.0.is_over_budget()
    }

    /// The task's labels.
    pub fn labels(&self) -> &Labels {
        &self.0.labels
    }

    /// What the task itself has spent.
    pub fn spent(&self) -> Spent {
        self.0.spent
    }

    /// What the task and all its descendants have spent.
    pub fn spent_tree(&self) -> Spent {
        self.0.spent_tree
    }
}

impl State {
    /// The task with this id.
    pub fn row(&self, id: &TaskId) -> Lookup<Option<TaskRow>> {
        self.task(id)?.map(|task| self.row_of(task)).transpose()
    }

    pub(crate) fn row_of(&self, mut task: Arc<Task>) -> Lookup<TaskRow> {
        let total = self.spent_tree(&task)?;
        if total != task.spent_tree {
            Arc::make_mut(&mut task).spent_tree = total;
        }
        Ok(TaskRow(task))
    }

    /// Visits every task, or one task and all beneath it, in no particular order, without holding them all in memory.
    pub fn each_row(&self, under: Option<&TaskId>, mut visit: impl FnMut(TaskRow)) -> Lookup<()> {
        let Some(top) = under else { return self.each_task(|task| self.row_of(task).map(&mut visit)) };
        let mut due = vec![top.clone()];
        while let Some(id) = due.pop() {
            let task = self.linked(&id)?;
            due.extend(self.children(&task)?);
            visit(self.row_of(task)?);
        }
        Ok(())
    }

    /// All tasks, or those with one status, in order of creation.
    pub fn rows(&self, status: Option<Status>) -> Lookup<Vec<TaskRow>> {
        let tasks = match status {
            None | Some(Status::Completed) => self.all_tasks()?,
            Some(Status::Interrupted) => self.unfinished_tasks()?,
            Some(_) => self.live_tasks(),
        };
        tasks
            .into_iter()
            .filter(|task| status.is_none_or(|status| task.status() == status))
            .map(|task| self.row_of(task))
            .collect()
    }

    /// A task's children, in order of creation.
    pub fn child_rows(&self, row: &TaskRow) -> Lookup<Vec<TaskRow>> {
        self.children(&row.0)?.iter().map(|child| self.row_of(self.linked(child)?)).collect()
    }

    /// A task's title.
    pub fn title(&self, row: &TaskRow) -> Lookup<Option<Text>> {
        self.text(row.0.title)
    }

    /// A task's data.
    pub fn data_of(&self, row: &TaskRow) -> Lookup<Option<Data>> {
        self.data(row.0.data)
    }

    /// What a suspended task waits for, or why a task was cancelled.
    pub fn reason(&self, row: &TaskRow) -> Lookup<Option<Text>> {
        self.text(row.0.reason())
    }

    /// A task's last note of progress.
    pub fn note(&self, row: &TaskRow) -> Lookup<Option<Text>> {
        self.text(row.0.note)
    }

    /// The commit of the last refusal that a task met.
    pub fn last_refusal(&self, row: &TaskRow) -> Lookup<Option<Commit>> {
        let mut commit =
            row.0.refused.map(|position| self.commit(position).map(Arc::unwrap_or_clone)).transpose()?;
        commit.iter_mut().for_each(|commit| commit.position = commit.made_at());
        Ok(commit)
    }

    /// The result that a task gave when it ended.
    pub fn result(&self, row: &TaskRow) -> Lookup<Option<Text>> {
        self.text(row.0.result())
    }
}
