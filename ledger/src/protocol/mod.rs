//! The JSON form of requests and replies, the order of calls, and their waits: all that front ends share.
//!
//! The protocol itself is promised. These functions are not, but for those of `Ledger`.

mod fields;
mod lane;
mod lines;
mod op;
pub mod port;
mod run;
mod runner;

use std::io::{self, Read, Write};

use serde_json::Value;

pub use self::fields::{Fields, failure};
pub use self::lane::Lane;
pub use self::lines::serve;
use self::lines::serve_while;
pub use self::op::{Op, QUERIES};
pub use self::run::VERSION;
pub use self::runner::{Call, Runner};
use crate::{Error, Ledger};

/// Runs one request on this thread, and gives its reply.
pub fn answer(ledger: &Ledger, request: Value) -> Value {
    let (id, op) = Op::from_value(request);
    fields::reply(id, op.and_then(|op| op.run(ledger)))
}

impl Ledger {
    /// Answers the requests of the JSON protocol, a line each, until `leave` or the end of the input.
    ///
    /// It ends with a broken pipe once a wait finds that the output no longer `has_reader`.
    pub fn serve(
        &self,
        input: impl Read,
        output: impl Write + Send,
        has_reader: impl Fn() -> bool,
    ) -> io::Result<()> {
        serve_while(self, input, output, &has_reader)
    }

    /// Ends this host without leaving, as if its process had died. What it keeps for others is closed in good order.
    pub fn die(&self) {
        self.connection().end(Error::HostEnded("its program has gone".into()));
    }
}
