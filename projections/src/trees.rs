//! Which trees a trim drops.

use std::collections::{HashMap, HashSet};

use batonlog_core::{Lookup, Position, TaskId};

use crate::state::State;

/// What a trim does to each task and handoff.
#[derive(Clone, Debug, Default)]
pub struct Fates {
    kept: HashMap<TaskId, bool>,
    /// How many tasks it drops.
    pub tasks: u64,
    /// The roots of their trees, in order of creation.
    pub roots: Vec<TaskId>,
}

impl Fates {
    /// Whether there is such a task or handoff, and it stays.
    pub fn keeps(&self, id: &TaskId) -> bool {
        self.kept.get(id) == Some(&true)
    }

    /// Whether there is one, and it goes.
    pub fn drops(&self, id: &TaskId) -> bool {
        self.kept.get(id) == Some(&false)
    }
}

impl State {
    /// A tree goes if its tasks are all completed, and none has changed at or after `before`.
    pub fn fates(&self, before: Position) -> Lookup<Fates> {
        let (mut tasks, mut staying) = (Vec::new(), HashSet::new());
        self.each_task(|task| {
            if !task.is_completed() || task.changed.position >= before {
                staying.insert(task.root().clone());
            }
            tasks.push((task.serial, task.id.clone(), task.root().clone()));
            Ok(())
        })?;
        tasks.sort_unstable_by_key(|(serial, ..)| *serial);
        let mut fates = Fates::default();
        for (_, task, root) in tasks {
            let stays = staying.contains(&root);
            fates.tasks += u64::from(!stays);
            fates.roots.extend((!stays && task == root).then_some(root));
            fates.kept.insert(task, stays);
        }
        self.handoffs.each(&*self.archive, |handoff| {
            fates.kept.insert(handoff.child.clone(), fates.keeps(&handoff.parent));
            Ok(())
        })?;
        Ok(fates)
    }
}
