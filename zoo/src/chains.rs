//! Follows the links between records, in time linear in their number and without recursion.

use crate::History;
use crate::item::{Item, Status};

/// The cycles among records that each have at most one link. Each starts at its lowest member.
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

/// A task that waits on a delegated task, below which the waiting ends at an interrupted one.
///
/// The extension lets a parent delegate again only if its own child is interrupted, and its start-up passes
/// over delegated children. So nothing ever frees `blocked`.
#[derive(Debug)]
pub(crate) struct DeadChain {
    pub blocked: usize,
    /// The delegated tasks below it, from the top. Where two chains join, the later one stops at the join.
    pub between: Vec<usize>,
    pub interrupted: usize,
}

impl DeadChain {
    /// Its tasks, from the top.
    pub(crate) fn members(&self) -> impl Iterator<Item = usize> {
        [self.blocked].into_iter().chain(self.between.iter().copied()).chain([self.interrupted])
    }
}

impl History {
    pub(crate) fn dead_chains(&self) -> Vec<DeadChain> {
        let awaited = self.links(Item::awaited);
        let mut is_awaited = vec![false; awaited.len()];
        for &child in awaited.iter().flatten() {
            is_awaited[child] = true;
        }
        // For a record that has been walked: where its chain ends, or `None` if it goes round.
        let mut ends: Vec<Option<Option<usize>>> = vec![None; awaited.len()];
        let mut chains = Vec::new();
        for blocked in (0..awaited.len()).filter(|&at| !is_awaited[at]) {
            let Some(mut at) = awaited[blocked].filter(|&child| awaited[child].is_some()) else { continue };
            let mut between = Vec::new();
            let end = loop {
                if let Some(end) = ends[at] {
                    between.push(at);
                    break end;
                }
                let Some(next) = awaited[at] else { break Some(at) };
                ends[at] = Some(None);
                between.push(at);
                at = next;
            };
            for &at in &between {
                ends[at] = Some(end);
            }
            if let Some(interrupted) = end.filter(|&end| *self.item(end).status() == Status::Interrupted) {
                chains.push(DeadChain { blocked, between, interrupted });
            }
        }
        chains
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
