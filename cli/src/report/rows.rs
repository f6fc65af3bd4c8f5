//! The tasks on the page.

use std::collections::HashMap;

use batonlog::{Snapshot, TaskId, TaskRow};

use crate::ids::Ids;

pub struct Rows {
    indexes: HashMap<TaskId, usize>,
    pub ids: Ids,
}

impl Rows {
    pub fn new(snapshot: &Snapshot, tasks: &[TaskRow]) -> batonlog::Result<Self> {
        let indexes = tasks.iter().enumerate().map(|(index, task)| (task.id().clone(), index)).collect();
        Ok(Self { indexes, ids: snapshot.ids_starting("")?.into_iter().collect() })
    }

    /// A task's place among them.
    pub fn index(&self, id: &TaskId) -> Option<usize> {
        self.indexes.get(id).copied()
    }
}
