//! A seeded property test of two windows on one store, whose calls interleave and which may die between any two.
//!
//! `host.rs` is the extension, wired as the manual says. `expected.rs` is what its user expects. `BATONLOG_SEED` picks
//! other runs.

mod expected;
mod host;

use std::collections::BTreeMap;

use fastrand::Rng;

use self::host::World;

const STEPS: usize = 120;

/// Plays `runs` runs, and a few more if those missed one of the `cases`. Fails if a case is still not reached.
fn play(runs: u64, on_disk: bool, cases: &[&str]) {
    let first: u64 = std::env::var("BATONLOG_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut reached = BTreeMap::<&str, usize>::new();
    for run in 0..runs * 4 {
        if run >= runs && cases.iter().all(|case| reached.contains_key(*case)) {
            break;
        }
        let mut world = World::new(Rng::with_seed(first.wrapping_mul(1000).wrapping_add(run)), on_disk);
        (0..STEPS).for_each(|_| world.step());
        world.finish();
        world.reached.iter().for_each(|case| *reached.entry(*case).or_default() += 1);
    }
    println!("{reached:#?}");
    let missed: Vec<_> = cases.iter().filter(|case| !reached.contains_key(**case)).collect();
    assert!(missed.is_empty(), "never reached {missed:?}");
}

#[test]
fn two_windows_block_no_parent_and_lose_no_result() {
    let cases = [
        "delegated past a dead chain",
        "delegated past a child that was asking",
        "refused a task that the other window runs",
        "refused a task above the other window's",
        "refused a task beneath the other window's",
        "refused a child whose result is not taken",
        "ended before the parent started",
        "ended before the result was written",
        "ended before the result was taken",
        "replaced a copy of the result",
        "took a result from the other window",
        "handed back from a task that still waited",
        "handed back after a late save",
        "finished a severed child",
        "abandoned a child",
        "refused to abandon a running chain",
        "resumed a child under a profile that is not selected",
    ];
    play(16, false, &cases);
}

/// Only a ledger in a folder tells a death from a departure.
#[test]
fn two_windows_that_are_killed_do_the_same() {
    play(2, true, &["died with a task", "took a result"]);
}
