//! What the person at the windows expects of each task, kept without the ledger's help.

use std::collections::BTreeMap;
use std::iter::successors;

#[derive(Default)]
pub struct Task {
    pub parent: Option<String>,
    /// The unfinished child whose result this task should get.
    pub awaits: Option<String>,
    /// The child that has finished, its result and its window, until this task takes the result.
    pub owed: Option<(String, String, usize)>,
    /// Every result that belongs in this task's conversation, in order.
    pub results: Vec<String>,
    pub mode: &'static str,
    pub profile: &'static str,
    pub was_left_asking: bool,
    pub was_saved_late: bool,
}

#[derive(Default)]
pub struct Expected(pub BTreeMap<String, Task>);

impl Expected {
    pub fn task(&mut self, task: &str) -> &mut Task {
        self.0.get_mut(task).unwrap()
    }

    /// The chain that `task` waits on, from the top.
    pub fn beneath(&self, task: &str) -> Vec<String> {
        successors(self.0[task].awaits.clone(), |child| self.0[child].awaits.clone()).collect()
    }

    pub fn depth(&self, task: &str) -> usize {
        successors(self.0[task].parent.as_ref(), |parent| self.0[*parent].parent.as_ref()).count()
    }

    pub fn waiting_parent(&self, task: &str) -> Option<String> {
        self.0[task].parent.clone().filter(|parent| self.0[parent].awaits.as_deref() == Some(task))
    }

    pub fn is_untaken(&self, task: &str) -> bool {
        self.0.values().any(|parent| parent.owed.as_ref().is_some_and(|(child, ..)| child == task))
    }

    /// Gives up the chain beneath `task`, and returns that chain.
    pub fn sever_beneath(&mut self, task: &str) -> Vec<String> {
        let chain = self.beneath(task);
        chain.iter().map(String::as_str).chain([task]).for_each(|task| self.task(task).awaits = None);
        chain
    }
}
