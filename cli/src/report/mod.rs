//! The HTML report: one file that needs no network.
//!
//! Every state is computed here. The scripts in `page/` only look them up and draw them.
//!
//! A death or an expiry that nobody has recorded is one more step of the slider, which has no time. The
//! commands under a problem name the ledger in full, so that they work from any folder.

mod best;
mod budget;
mod escape;
mod handoffs;
mod page;
mod problems;
mod ranking;
mod rows;
mod task_history;
mod timeline;
mod whole;

pub use page::Page;
