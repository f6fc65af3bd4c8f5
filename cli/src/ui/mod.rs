//! The terminal. Data goes to standard output; progress, errors and hints go to standard error.
//!
//! Everything is printed as a [`Line`] or as JSON, so users' text cannot reach the terminal unescaped.

pub mod ask;
mod line;
mod output;
pub mod progress;
pub mod style;
pub mod table;
pub mod text;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

pub use line::{Line, visible};
pub use output::Output;

use crate::failure::Failure;

/// Prints a line on standard error.
pub fn note(line: impl Into<Line>) {
    // If standard error cannot be written, there is nowhere left to report that.
    let _ = writeln!(anstream::stderr(), "{}", line.into());
}

/// Prints on standard error what the user might do next.
pub fn hint(hint: impl Display) {
    note(Line::new().styled(style::NAME, "Hint: ").plain(hint));
}

/// Prints a failure's message and hints on standard error, and returns its exit status.
pub fn report(failure: Failure) -> ExitCode {
    if let Some(message) = &failure.message {
        note(Line::new().styled(style::BAD, "Error: ").plain(message));
    }
    failure.hints.iter().for_each(hint);
    failure.exit_status()
}

/// A count with its noun, such as "1 task" or "2 tasks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
