//! The HTML report: one file that needs no network.
//!
//! Every state is computed here. The scripts in `page/` only look them up and draw them.

mod handoffs;
mod lane;
mod page;
mod problems;
mod ranking;
mod room;
mod rows;
mod timeline;
mod words;

pub use page::Page;
