//! Helpers that the tests of several areas share.
#![cfg_attr(not(unix), allow(dead_code, reason = "only the platform tests are built"))]

#[cfg(unix)]
pub mod chaos;
pub mod checkpoints;
pub mod folders;
pub mod forgetting;
pub mod kills;
pub mod process;
pub mod readers;
pub mod scenarios;
pub mod twins;
pub mod workload;
