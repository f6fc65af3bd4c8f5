//! What the test binaries share.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod checkpoints;
pub mod folders;
pub mod forgetting;
pub mod kills;
pub mod process;
pub mod scenarios;
pub mod twins;
pub mod workload;
