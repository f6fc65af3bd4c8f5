//! The ledger end to end, through the library and through `batonlog host`.

mod conformance;
#[path = "../support/mod.rs"]
mod support;
