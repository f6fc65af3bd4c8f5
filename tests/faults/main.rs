//! Kills, failing disks, power cuts, damage and bad peers. `docs/guarantees.md` says what each test shows.

mod form;
mod kills;
#[path = "../support/mod.rs"]
mod support;
