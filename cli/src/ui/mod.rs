//! The terminal. Data goes to standard output; progress, errors and hints go to standard error.
//!
//! Everything is printed as a [`Line`] or as JSON, so users' text cannot reach the terminal unescaped.

pub mod ask;
mod line;
mod output;
pub mod progress;
mod shell;
pub mod style;
pub mod table;
pub mod text;

use std::fmt::Display;
use std::io::Write;

pub use line::{Line, visible};
pub use output::Output;
pub use shell::quoted;

/// Prints a line on standard error.
pub fn note(line: impl Into<Line>) {
    // If that fails, there is nowhere left to say so.
    let _ = writeln!(anstream::stderr(), "{}", line.into());
}

/// Says on standard error what the user might do next.
pub fn hint(hint: impl Display) {
    note(Line::new().styled(style::NAME, "Hint: ").plain(hint));
}

/// "1 task", "2 tasks".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
