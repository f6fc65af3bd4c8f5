//! A subtree's spending is the sum of its tasks', however deep they are.

use batonlog_core::command::{Charge, Configure, Delegate, Limit, Start};
use batonlog_core::{Join, View};

use crate::ledger::{Keeping, Ledger};

const DEPTH: u64 = 22;

/// A chain from 0 down, with a twig on each of its last three tasks.
fn tree(keeping: Keeping) -> (Ledger, Vec<String>) {
    let (mut ledger, mut tasks) = (Ledger::new(keeping), vec!["0".to_owned()]);
    ledger.accept(Configure::new().max_depth(DEPTH + 1));
    ledger.accept(Start::new().task("0"));
    let chain = (0..DEPTH).map(|n| (n, (n + 1).to_string()));
    for (parent, child) in chain.chain((DEPTH - 2..=DEPTH).map(|n| (n, format!("twig{n}")))) {
        ledger.accept(Delegate::new(parent.to_string()).child(child.as_str()).join(Join::Background));
        tasks.push(child);
    }
    (ledger, tasks)
}

fn expect_sums(ledger: &Ledger) {
    let state = &ledger.state;
    for row in state.rows(None).unwrap() {
        let task = state.linked(row.id()).unwrap();
        let sum = state.descendants(&task).fold(task.spent, |sum, below| sum.plus(below.unwrap().spent));
        assert_eq!(
            [row.spent_tree(), state.task_info(row.id()).unwrap().spent_tree],
            [sum; 2],
            "{}",
            row.id()
        );
    }
}

#[test]
fn after_every_charge_and_under_a_late_budget() {
    for keeping in [Keeping::InMemory, Keeping::FiledLate, Keeping::Restored] {
        let (mut ledger, tasks) = tree(keeping);
        for task in tasks.iter().rev().take(12) {
            ledger.accept(Charge::new(task.as_str()).usd(1.0));
            expect_sums(&ledger);
        }
        ledger.accept(Limit::new("0").max_usd(20.0));
        let reply = serde_json::json!(ledger.accept(Charge::new(DEPTH.to_string()).usd(1.0)));
        assert!(reply.to_string().contains(r#""remaining_usd":7"#), "{reply}");
        expect_sums(&ledger);
    }
}

#[test]
fn many_charges_far_down_are_carried_up_together() {
    let (mut ledger, _) = tree(Keeping::InMemory);
    let mut roots_row = Vec::new();
    for n in 0..2 * DEPTH {
        let (parent, leaf) = (format!("parent{n}"), format!("leaf{n}"));
        ledger.accept(Delegate::new("20").child(parent.as_str()).join(Join::Background));
        ledger.accept(Delegate::new(parent).child(leaf.as_str()));
        ledger.accept(Charge::new(leaf).tokens_in(1));
        roots_row.push(ledger.state.linked(&"0".into()).unwrap().spent_tree.tokens_in);
    }
    expect_sums(&ledger);
    roots_row.dedup();
    assert_eq!(roots_row, [0, DEPTH, 2 * DEPTH]);
}
