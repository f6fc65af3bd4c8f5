//! A person at the command line, as a host that sends one command about one task.

use batonlog::{Ledger, Operation, Reply, TaskId};

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ids::Ids;
use crate::ui::Output;

/// Sends the command, and prints its reply as JSON or as the sentence that `tell` makes of it.
pub fn send<C: Operation<Reply: Into<Reply>>>(
    globals: &Globals,
    out: &mut Output,
    typed: &str,
    command: impl FnOnce(&TaskId) -> C,
    tell: impl FnOnce(&TaskId, &C::Reply) -> String,
) -> Result<(), Failure> {
    let ledger = Ledger::options().name("operator").create(false).open(globals.place()?)?;
    // An exact id needs no list, which on a large ledger would hold up the other hosts.
    let task = match ledger.why(typed) {
        Err(batonlog::Error::Refused(_)) => Ids::from_iter(ledger.tasks(None)?).resolve(typed)?,
        found => found.map(|_| typed.into())?,
    };
    let done = ledger.send(command(&task))?;
    if globals.json {
        let mut reply = done.reply.into().to_json();
        (reply["ok"], reply["position"]) = (true.into(), done.position.into());
        out.json(&reply)
    } else {
        out.line(tell(&task, &done.reply))
    }
}
