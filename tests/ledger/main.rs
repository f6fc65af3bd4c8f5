//! The ledger end to end, through the library and through `batonlog host`.

mod checkpoints;
mod claimers;
mod clocks;
mod conformance;
mod copying;
mod forgetting;
mod format;
mod handoff;
mod opening;
mod protocol;
mod replay;
mod secrets;
mod subscriptions;
#[path = "../support/mod.rs"]
mod support;
mod upgrade;
mod waiting;
