//! Finds cycles and dead chains in the links between records, in linear time and without recursion.

use crate::item::{Item, Status};
use crate::{Extension, History};

/// Finds the cycles among records that each have at most one link. A cycle starts at its lowest index.
pub(crate) fn cycles(links: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut reached_from = vec![None; links.len()];
    let mut cycles = Vec::new();
    for start in 0..links.len() {
        let mut path = Vec::new();
        let mut next = Some(start);
        while let Some(at) = next.filter(|&at| reached_from[at].is_none()) {
            reached_from[at] = Some(start);
            path.push(at);
            next = links[at];
        }
        if let Some(entry) = path.iter().position(|&at| Some(at) == next) {
            let mut cycle = path.split_off(entry);
            let lowest = (0..cycle.len()).min_by_key(|&at| cycle[at]).unwrap_or_default();
            cycle.rotate_left(lowest);
            cycles.push(cycle);
        }
    }
    cycles
}

/// A delegated task whose child is waiting too, where the chain ends at an interrupted task or passes through an active
/// one. Zoo Code leaves the second kind when the task at the bottom is cancelled.
///
/// Zoo Code lets a parent delegate again only if its direct child is interrupted, so `blocked` cannot.
#[derive(Debug)]
pub(crate) struct DeadChain {
    pub blocked: usize,
    /// The waiting tasks below `blocked`, from the top. Where two chains join, the later chain stops at the join.
    pub between: Vec<usize>,
    pub last: usize,
    /// The highest of the waiting tasks that is marked active.
    pub active: Option<usize>,
}

impl DeadChain {
    /// All the chain's tasks, from the top.
    pub(crate) fn members(&self) -> impl Iterator<Item = usize> {
        [self.blocked].into_iter().chain(self.between.iter().copied()).chain([self.last])
    }
}

/// What a walk down from a waiting record finds: the last task, and the highest waiting task that is marked active.
#[derive(Clone, Copy)]
struct ChainEnd {
    /// The task at the bottom, or `None` if the chain is a cycle.
    last: Option<usize>,
    active: Option<usize>,
}

impl History {
    pub(crate) fn dead_chains(&self) -> Vec<DeadChain> {
        let awaited: Vec<_> = self.records.iter().map(|record| self.awaited_child(&record.item)).collect();
        let is = |at: usize, status| *self.item(at).status() == status;
        let mut is_top: Vec<bool> = (0..awaited.len()).map(|at| is(at, Status::Delegated)).collect();
        for (_, child) in awaited.iter().enumerate().filter(|&(at, _)| is(at, Status::Delegated)) {
            child.iter().for_each(|&child| is_top[child] = false);
        }
        let mut walked: Vec<Option<ChainEnd>> = vec![None; awaited.len()];
        let mut chains = Vec::new();
        for blocked in (0..awaited.len()).filter(|&at| is_top[at]) {
            let Some(mut at) = awaited[blocked].filter(|&child| awaited[child].is_some()) else { continue };
            let mut between = Vec::new();
            let mut below = loop {
                if let Some(below) = walked[at] {
                    between.push(at);
                    break below;
                }
                let Some(next) = awaited[at] else { break ChainEnd { last: Some(at), active: None } };
                walked[at] = Some(ChainEnd { last: None, active: None });
                between.push(at);
                at = next;
            };
            for &at in between.iter().rev() {
                below.active = is(at, Status::Active).then_some(at).or(below.active);
                walked[at] = Some(below);
            }
            let ChainEnd { last: Some(last), active } = below else { continue };
            if is(last, Status::Interrupted)
                || (is(last, Status::Active) && active.is_some() && self.has_guard())
            {
                chains.push(DeadChain { blocked, between, last, active });
            }
        }
        chains
    }

    /// Whether the extension refuses to delegate again. Only Zoo Code does, and only Zoo Code has the `interrupted`
    /// status that frees a chain.
    fn has_guard(&self) -> bool {
        self.extension.is_none_or(|extension| extension == Extension::Zoo)
    }

    /// Whether the task is delegated to no child, to one with no record, or to one that has completed.
    pub(crate) fn waits_on_nothing(&self, item: &Item) -> bool {
        let may_appear = |child| self.folder(child).is_some_and(|folder| folder.stray_files.being_written);
        *item.status() == Status::Delegated
            && match self.awaited_child(item) {
                Some(child) => *self.item(child).status() == Status::Completed,
                None => !item.awaited().is_some_and(may_appear),
            }
    }
}

#[cfg(test)]
mod tests {
    use super::cycles;

    #[test]
    fn each_cycle_is_found_once_and_without_its_tail() {
        let links = [Some(3), Some(2), Some(3), Some(1), Some(4), None, Some(5), Some(1)];
        assert_eq!(cycles(&links), [vec![1, 2, 3], vec![4]]);
    }
}
