//! The ledger's vocabulary in words, shared by the terminal and the HTML report.

pub mod commit;
pub mod event;
pub mod evidence;
pub mod fields;
pub mod remedies;
pub mod task;
