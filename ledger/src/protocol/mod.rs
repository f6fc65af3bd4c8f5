//! The JSON protocol that `batonlog host` and the Node and Python packages share.
//!
//! `op` parses a request, `run` executes it and `reply` writes the result. `dispatcher` keeps calls in order, and
//! `runner` parks the calls that wait. `unseen` gives back what a cancelled `claim` took. The two front ends are
//! `lines`, for a stream, and [`port`], for a native binding.
//!
//! The protocol is stable from one release to the next. The items in this module are not, except for
//! [`Ledger::serve`].

mod dispatcher;
mod lines;
mod op;
pub mod port;
mod reply;
mod run;
mod runner;
mod unseen;

use serde_json::Value;

use self::op::Op;
use crate::Ledger;
pub use crate::query::QUERIES;

/// Runs one request on this thread, and gives its reply.
pub fn answer(ledger: &Ledger, request: Value) -> Value {
    let (id, op) = Op::from_line(request.to_string().as_bytes());
    reply::to_json(id, op.and_then(|op| op.run(ledger)))
}
