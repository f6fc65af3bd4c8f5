//! Every test that needs the library or the command, in one binary, because each binary costs a link and its own
//! copy of the shared helpers.
//!
//! To run one area, name its module: `cargo test --workspace --test integration faults::`. The tests share a
//! process, so a test that changes something process-wide must run itself again, as `ledger::secrets` does.
//!
//! The pure crates' tests are in `replay/tests/pure` and `tests/model`, and build without the library.

#[cfg(unix)]
mod cli;
#[cfg(unix)]
mod faults;
#[cfg(unix)]
mod ledger;
mod platform;
#[cfg(unix)]
mod postgres;
mod support;
#[cfg(unix)]
mod zoo;
#[path = "../zoo/tests/store/fixture.rs"]
mod zoo_fixture;
#[cfg(unix)]
#[path = "../zoo/tests/store/mod.rs"]
mod zoo_store;
