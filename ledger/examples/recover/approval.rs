//! A child that waits for an approval across a kill, and one that hangs and times out.

use std::time::Duration;

use batonlog::command::{Answer, Ask, Claim, Complete, Delegate, Resume, Suspend};
use batonlog::{Ledger, Wake};
use serde_json::json;

use crate::ExampleResult;

const CHILD: &str = "drop-table";
const QUESTION: &str = "may-drop";

/// Delegates to a child that asks for approval, and suspends itself. The child needs no process while it waits.
pub fn ask(ledger: &Ledger, parent: &str) -> ExampleResult {
    ledger.send(Delegate::new(parent).child(CHILD).label("queue", "database"))?;
    ledger.send(Ask::new(CHILD, QUESTION).text("May I drop the old table?"))?;
    ledger.send(Suspend::new(CHILD).question(QUESTION))?;
    Ok(())
}

pub fn finish(ledger: &Ledger, parent: &str) -> ExampleResult {
    println!("\nA held chain:");
    ledger.why(parent)?.text.lines().for_each(|line| println!("  {line}"));

    // A person answers, which makes the child ready for whichever worker claims it.
    ledger.send(Answer::new(CHILD, QUESTION).value(json!(true)).by("operator"))?;
    for claimed in &ledger.send(Claim::new().label("queue", "database"))?.tasks {
        // Asking again gives the answer.
        let asked = ledger.send(Ask::new(&claimed.task, QUESTION))?;
        let is_approved =
            asked.answer.as_ref().is_some_and(|answer| answer.value == Some(json!(true).into()));
        ledger.send(Complete::new(&claimed.task).result(if is_approved { "Dropped" } else { "Kept" }))?;
    }

    // Nothing ever completes the next child.
    ledger.send(Resume::new(parent))?;
    let hung = ledger.send(Delegate::new(parent).child("vacuum").timeout_ms(200))?;
    assert_eq!(ledger.wait(&hung.task, hung.run, Duration::MAX)?, Some(Wake::TimedOut));

    println!("\n{CHILD} was approved and claimed, and its successor hung. {parent} has heard:");
    for delivery in ledger.task(parent)?.inbox {
        println!("  {}: {}", delivery.child, delivery.outcome);
    }
    Ok(())
}
