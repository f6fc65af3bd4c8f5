//! Checkpoints: immutable files, each with what one stretch of the log came to. Every kind of log has the same.
//!
//! They are derived. One that is missing, damaged or of another version is passed over, and a host writes it again.

mod checkpointer;
mod cuts;
mod fences;
mod file;
mod filter;
mod log_with_checkpoints;
mod pages;
mod stack;
mod writer;

pub(crate) use self::checkpointer::Checkpointer;
pub(crate) use self::file::{CheckpointFile, Span};
pub(crate) use self::log_with_checkpoints::LogWithCheckpoints;
pub(crate) use self::stack::CheckpointStack;
pub(crate) use self::writer::write_all;
