use std::io::{ErrorKind, stdin, stdout};

use batonlog::{Ledger, protocol};

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::Output;

/// Be a host: read a JSON request from each line of input, and write a reply to each
///
/// It makes the ledger if there is none, replies only once a commit is durable, and leaves at the end of input.
///
/// For example: echo '{"op": "start", "task": "P"}' | batonlog host --ledger DIR
#[derive(clap::Args)]
pub struct Args {
    /// This host's name, for people
    #[arg(long, default_value = "host")]
    name: String,
}

pub fn run(args: Args, globals: &Globals, _: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("host")?;
    let ledger = Ledger::options().name(args.name).open(globals.place()?)?;
    let served = protocol::serve(&ledger, stdin(), stdout());
    ledger.close()?;
    served.map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Failure::output(error),
        _ => Failure::problem(format!("cannot read a request or write a reply: {error}")),
    })
}
