//! Turns the ledger's commits, events and tasks into text, for both the terminal and the HTML report.

pub mod commit;
pub mod event;
pub mod evidence;
pub mod fields;
pub mod remedies;
pub mod task;
