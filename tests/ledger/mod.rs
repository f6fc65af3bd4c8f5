//! The ledger end to end, through the library and through `batonlog host`.

mod checkpoints;
mod claimers;
mod clocks;
mod copying;
mod forgetting;
mod format;
pub mod handoff;
mod opening;
mod protocol;
mod replay;
mod secrets;
mod subscriptions;
mod trimming;
mod upgrade;
mod waiting;
