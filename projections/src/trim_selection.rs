//! Selects the trees that a trim drops.

use std::collections::{HashMap, HashSet};

use batonlog_core::{Lookup, Position, TaskId};

use crate::state::State;

/// Which tasks and handoffs a trim keeps, and which it drops.
#[derive(Clone, Debug, Default)]
pub struct TrimSelection {
    kept: HashMap<TaskId, bool>,
    /// How many tasks the trim drops.
    pub tasks: u64,
    /// The roots of the dropped trees, in order of creation.
    pub roots: Vec<TaskId>,
}

impl TrimSelection {
    /// Whether the task or handoff exists, and the trim keeps it.
    pub fn keeps(&self, id: &TaskId) -> bool {
        self.kept.get(id) == Some(&true)
    }

    /// Whether the task or handoff exists, and the trim drops it.
    pub fn drops(&self, id: &TaskId) -> bool {
        self.kept.get(id) == Some(&false)
    }
}

impl State {
    /// Selects the trees to drop: those whose tasks are all completed or severed and left, and have not changed at or after `before`.
    pub fn select_for_trim(&self, before: Position) -> Lookup<TrimSelection> {
        let (mut tasks, mut staying) = (Vec::new(), HashSet::new());
        self.each_task(|task| {
            if !task.is_at_rest() || task.changed.position >= before {
                staying.insert(task.root().clone());
            }
            tasks.push((task.serial, task.id.clone(), task.root().clone()));
            Ok(())
        })?;
        tasks.sort_unstable_by_key(|(serial, ..)| *serial);
        let mut selection = TrimSelection::default();
        for (_, task, root) in tasks {
            let stays = staying.contains(&root);
            selection.tasks += u64::from(!stays);
            selection.roots.extend((!stays && task == root).then_some(root));
            selection.kept.insert(task, stays);
        }
        self.handoffs.each(&self.archive, |handoff| {
            selection.kept.insert(handoff.child.clone(), selection.keeps(&handoff.parent));
            Ok(())
        })?;
        Ok(selection)
    }
}
