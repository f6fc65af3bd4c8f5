//! The HTML report, as a browser shows it.

mod finding;
mod looks;
mod past;
mod problems;
mod size;
