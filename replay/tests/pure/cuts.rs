//! A cut that a state takes in passing is, byte for byte, what folding that stretch by itself gives.

use std::collections::HashMap;
use std::sync::Arc;

use batonlog_core::{Commit, Position};
use batonlog_projections::{Boundary, Checkpoint, CheckpointData, Schedule, State};
use batonlog_replay::replay;

use crate::archive::Layers;
use crate::ledger::{Keeping, Ledger};

/// A state that takes a cut whenever it may, and rests on the long ones as a host's does.
pub struct Cutter {
    state: State,
    /// The archive that ends at each position, and the state that is read back from it.
    filed: HashMap<Position, (Layers, State)>,
    /// Where each ended, and whether it was long.
    ends: Vec<(Position, bool)>,
}

fn bytes(cut: CheckpointData) -> impl PartialEq + std::fmt::Debug {
    let (end, times, Checkpoint { unfinished, rows }) = (cut.end, cut.times.clone(), cut.checkpoint());
    (end, times, unfinished, Vec::from_iter(rows.iter().map(|(key, row)| (key.to_vec(), row.to_vec()))))
}

impl Cutter {
    pub fn new(spacing: u64) -> Self {
        let mut state = State::default();
        state.track_checkpoints(Some(Schedule {
            spacing,
            last: Boundary::default(),
            last_long: Boundary::default(),
        }));
        Self { state, filed: [(0, Default::default())].into(), ends: Vec::new() }
    }

    /// Takes the last commit of the log.
    pub fn follow(&mut self, log: &[Commit]) {
        replay(&mut self.state, log.last().unwrap()).unwrap();
        for (due, cut) in self.state.take_due_checkpoints() {
            let (mut layers, mut folded) = self.filed[&due.after].clone();
            folded.track_checkpoints(None);
            log[due.after as usize..].iter().for_each(|commit| replay(&mut folded, commit).unwrap());
            assert_eq!(bytes(cut.clone()), bytes(folded.checkpoint_data()), "{due:?}");

            let (end, Checkpoint { unfinished, rows }) = (cut.end, cut.checkpoint());
            layers.push(rows);
            let archive = Arc::new(layers.clone());
            let restored = State::default().restore(archive.clone(), &unfinished, end.replay_cost).unwrap();
            if due.long {
                self.state.evict_to(archive, end.position);
            }
            self.filed.insert(end.position, (layers, restored));
            self.ends.push((end.position, due.long));
        }
    }
}

/// A log whose commits are two units of work each, except the first, in which the host joins.
fn log(commits: usize) -> Vec<Commit> {
    use batonlog_core::command::{Charge, Start};
    let mut ledger = Ledger::new(Keeping::InMemory);
    ledger.accept(Start::new().task("P"));
    (1..commits).for_each(|_| drop(ledger.accept(Charge::new("P").usd(1.0))));
    ledger.log
}

#[test]
fn a_long_one_covers_sixteen_short_ones() {
    let (log, mut cutter) = (log(36), Cutter::new(4));
    (1..=log.len()).for_each(|end| cutter.follow(&log[..end]));
    let short = (1..=15).map(|number| (2 * number, false));
    assert_eq!(cutter.ends, Vec::from_iter(short.chain([(32, true), (34, false), (36, false)])));
}

#[test]
fn a_state_that_has_let_rows_go_passes_over_the_long_one_and_cuts_the_next() {
    let (log, Cutter { mut state, .. }) = (log(34), Cutter::new(4));
    log[..2].iter().for_each(|commit| replay(&mut state, commit).unwrap());
    state.evict_to(Arc::new(Layers::default()), 2);
    log[2..].iter().for_each(|commit| replay(&mut state, commit).unwrap());
    let cuts: Vec<_> =
        state.take_due_checkpoints().iter().map(|(due, cut)| (due.after, cut.end.position)).collect();
    assert_eq!(cuts[14..], [(28, 30), (32, 34)]);
}
