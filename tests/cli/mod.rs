//! The `batonlog` command, run as people run it, on ledgers that real hosts wrote.
//!
//! To accept changed output, read the difference, and run with `INSTA_UPDATE=always`. The report's scripts in
//! `cli/page/` are linted and type-checked by `npm ci && npm run check`, in `cli/`.

mod ambiguous;
mod browser;
mod erasing;
mod errors;
mod history;
mod jobs;
mod on_call;
mod operators;
mod queries;
mod read_only;
mod report;
pub mod scene;
mod size;
mod text;
mod trimming;
