//! A child that waits for an approval across a kill, and one that hangs and times out.

use std::time::Duration;

use batonlog::command::{Ack, Claim, Complete, Delegate, Resume, SendMessage, Suspend};
use batonlog::{Ledger, Wake};

use crate::ExampleResult;

const CHILD: &str = "drop-table";

/// Delegates to a child that suspends itself to ask for approval. The child needs no process while it waits.
pub fn ask(ledger: &Ledger, parent: &str) -> ExampleResult {
    ledger.send(Delegate::new(parent).child(CHILD).label("queue", "database"))?;
    ledger.send(Suspend::new(CHILD).reason("May I drop the old table?"))?;
    Ok(())
}

pub fn finish(ledger: &Ledger, parent: &str) -> ExampleResult {
    println!("\nA held chain:");
    ledger.why(parent)?.text.lines().for_each(|line| println!("  {line}"));

    // A person answers, which makes the child ready for whichever worker claims it.
    ledger.send(SendMessage::new(CHILD, "Yes").from("operator"))?;
    for claimed in &ledger.send(Claim::new().label("queue", "database"))?.tasks {
        for message in ledger.task(&claimed.task)?.messages {
            ledger.send(Ack::new(&claimed.task, 0).messages(message.n))?;
        }
        ledger.send(Complete::new(&claimed.task).result("Dropped"))?;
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
