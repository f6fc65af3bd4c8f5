//! A step that must not happen twice. The host is killed after it has paid a refund, and before it has recorded that.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use batonlog::command::{Complete, Resume, Step};
use batonlog::{Ledger, Recovery, StepState};

use crate::ExampleResult;

const STEP: &str = "pay-order-7";
/// Stands for the payment provider, which the ledger cannot see. Each refund adds a line.
const REFUNDS: &str = "refunds.txt";

/// Pays the refund, unless an earlier run did. Every run of the task calls this, from its top.
pub fn pay_once(ledger: &Ledger, folder: &Path, task: &str, after_paying: impl Fn()) -> ExampleResult {
    let begun = ledger.send(Step::new(task, STEP).begun(true))?;
    let go_ahead = match begun.state {
        // The ledger never guesses. Only the provider knows whether the earlier run paid.
        StepState::InDoubt if paid(folder)? == 0 => {
            ledger.send(Step::new(task, STEP).begun(true).again(true))?.applied
        }
        _ => begun.applied,
    };
    if go_ahead {
        let mut refunds = OpenOptions::new().create(true).append(true).open(folder.join(REFUNDS))?;
        writeln!(refunds, "{STEP}")?;
        refunds.sync_data()?;
        after_paying();
    }
    ledger.send(Step::new(task, STEP))?;
    Ok(())
}

pub fn finish(ledger: &Ledger, folder: &Path, report: &Recovery) -> ExampleResult {
    println!("\nA step in doubt:");
    for step in &report.steps {
        println!("  {} began {}, and its host died before it said how that went", step.task, step.name);
        ledger.send(Resume::new(&step.task))?;
        pay_once(ledger, folder, &step.task, || {})?;
        ledger.send(Complete::new(&step.task).result("Refunded"))?;
        println!(
            "  {} ran again, and asked the provider. Refunds in {REFUNDS}: {}",
            step.task,
            paid(folder)?
        );
    }
    assert_eq!((report.steps.len(), paid(folder)?), (1, 1));
    Ok(())
}

/// How many times the provider has paid the refund.
fn paid(folder: &Path) -> io::Result<usize> {
    match fs::read_to_string(folder.join(REFUNDS)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(0),
        refunds => Ok(refunds?.lines().filter(|line| *line == STEP).count()),
    }
}
