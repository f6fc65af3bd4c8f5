//! The rules, as scenarios.

use std::time::Duration;

use crate::support::scenarios;

fn play(file: &str) {
    for scenario in scenarios::read(file) {
        scenario.play(tempfile::tempdir().unwrap().path().as_os_str(), Duration::ZERO);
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
