//! The JSON form of requests and replies, the order of calls, and their waits: all that front ends share.
//!
//! The protocol itself is promised. These functions are not.

mod fields;
mod lane;
mod lines;
mod op;
pub mod port;
mod run;
mod runner;

use serde_json::Value;

pub use self::fields::{Fields, failure};
pub use self::lane::Lane;
pub use self::lines::{serve, serve_while};
pub use self::op::{Op, QUERIES};
pub use self::run::VERSION;
pub use self::runner::{Call, Runner};
use crate::{Error, Ledger};

/// Runs one request on this thread, and gives its reply.
pub fn answer(ledger: &Ledger, request: Value) -> Value {
    let (id, op) = Op::from_value(request);
    fields::reply(id, op.and_then(|op| op.run(ledger)))
}

/// Ends a host that has not left, as if its process had died. What it keeps for others is closed in good order.
pub fn die(ledger: &Ledger) {
    ledger.courier().end(Error::HostEnded("its program has gone".into()));
}
