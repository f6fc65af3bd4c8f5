//! Model-checks the production rules, fold and classifier. `docs/model.md` says what that proves.
//!
//! An ordinary test run uses small bounds. The standard and deep bounds are ignored tests, which want optimisation.

mod actions;
mod bounds;
mod checker;
mod faults;
mod jobs;
mod landmarks;
mod promises;
mod queues;
mod recovery;
mod safety;
mod store;
mod view;
mod world;

use bounds::{Bounds, Size};
use checker::Checker;
use landmarks::Landmarks;

fn explore(size: Size) {
    let landmarks = std::sync::Arc::new(Landmarks::new());
    for bounds in Bounds::all(size) {
        let name = format!("{}, {} tasks", bounds.name, bounds.tasks);
        match Checker::new(bounds, None, landmarks.clone()).explore() {
            Ok(states) => println!("{name}: {states} states"),
            Err(counterexample) => panic!("{name}:\n{counterexample}"),
        }
    }
    assert_eq!(landmarks.unreached(), [""; 0], "landmarks must stay reachable");
    println!("{} landmarks reached", landmarks.count());
}

#[test]
fn no_parent_is_ever_stuck_and_nothing_is_lost() {
    explore(Size::Small);
}

#[test]
#[ignore = "slow without optimisation; `.ci/run model` runs it"]
fn standard() {
    explore(Size::Standard);
}

#[test]
#[ignore = "takes minutes; run it with --release"]
fn deep() {
    explore(Size::Deep);
}
