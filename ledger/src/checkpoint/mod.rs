//! Checkpoints: immutable files that each hold the result of replaying one range of commits, so that opening a ledger
//! need not replay it all. Every kind of log stores the same files.
//!
//! Checkpoints are derived from the log. A file that is missing, damaged or of another version is skipped, and a host
//! writes it again.

mod checkpointer;
mod file;
mod filter;
mod key_ranges;
mod log_with_checkpoints;
mod pages;
mod pending;
mod stack;
mod writer;

pub(crate) use self::checkpointer::Checkpointer;
pub(crate) use self::file::{CheckpointFile, Span};
pub(crate) use self::log_with_checkpoints::LogWithCheckpoints;
pub(crate) use self::stack::CheckpointStack;
pub(crate) use self::writer::write_all;
