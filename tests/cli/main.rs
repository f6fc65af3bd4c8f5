//! The `batonlog` command, run as people run it, on ledgers that real hosts wrote.

mod ambiguous;
mod browser;
mod erasing;
mod errors;
mod history;
mod on_call;
mod operators;
mod queries;
mod read_only;
mod report;
mod scene;
mod size;
#[path = "../support/mod.rs"]
mod support;
mod text;
mod trimming;
