//! What a folder must pass, a database must too.

use std::time::Duration;

use crate::support::{kills, scenarios};

/// How long the server may take to see that a killed host's connection has closed.
const SETTLE: Duration = Duration::from_millis(200);

fn play(file: &str) {
    let database = database!();
    for (number, scenario) in scenarios::read(file).iter().enumerate() {
        scenario.play(database.place(&number.to_string()).as_ref(), SETTLE);
    }
}

#[test]
fn lifecycle() {
    play("lifecycle.txt");
}

#[test]
fn handoffs() {
    play("handoffs.txt");
}

#[test]
fn profiles() {
    play("profiles.txt");
}

#[test]
fn hosts() {
    play("hosts.txt");
}

#[test]
fn queries() {
    play("queries.txt");
}

#[test]
fn reports() {
    play("reports.txt");
}

#[test]
fn waiting() {
    play("waiting.txt");
}

#[test]
fn erasing() {
    play("erasing.txt");
}

#[test]
fn limits() {
    play("limits.txt");
}

#[test]
fn the_log_explains_all_that_killed_and_paused_hosts_heard() {
    let counts = kills::run(database!().place("kills"), 9, 60, true);
    assert!(counts.accepted > 100 && counts.queries > 10 && counts.pauses > 0, "{counts:?}");
}

#[test]
fn questions() {
    play("questions.txt");
}

#[test]
fn steps() {
    play("steps.txt");
}

#[test]
fn workers() {
    play("workers.txt");
}

#[test]
fn budgets() {
    play("budgets.txt");
}
