//! Opens the ledger as a host named "operator", for the subcommands that send it a command.

use batonlog::{HandoffInfo, Ledger, Operation, Reply, TaskId};

use crate::failure::Failure;
use crate::globals::Globals;
use crate::ids::Ids;
use crate::shell::quoted;
use crate::ui::Output;

pub fn open(globals: &Globals) -> Result<Ledger, Failure> {
    Ok(Ledger::options().name("operator").create(false).open(globals.place()?)?)
}

/// Sends the command, and prints its reply as JSON or as the sentence that `tell` makes of it.
pub fn send<C: Operation<Reply: Into<Reply>>>(
    globals: &Globals,
    out: &mut Output,
    typed: &str,
    command: impl FnOnce(&TaskId) -> C,
    tell: impl FnOnce(&TaskId, &C::Reply) -> String,
) -> Result<(), Failure> {
    let ledger = open(globals)?;
    // Try `typed` as an exact id first. A prefix needs the list of all tasks, which on a large ledger holds up other
    // hosts.
    let task = match ledger.why(typed) {
        Err(batonlog::Error::Refused(_)) => by_prefix(&ledger, typed, globals)?,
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

/// Resolves a prefix to a task. Handoffs are searched too, or a handoff's whole id could be taken for a prefix of some
/// task's id.
fn by_prefix(ledger: &Ledger, typed: &str, globals: &Globals) -> Result<TaskId, Failure> {
    let tasks = ledger.tasks(None)?;
    let id = tasks.iter().cloned().chain(ledger.handoffs(None)?).collect::<Ids>().resolve(typed)?;
    if tasks.contains(&id) {
        return Ok(id);
    }
    let HandoffInfo { parent, state, .. } = ledger.handoff(&id)?;
    let why = format!("`{} why {}` says how its parent can go on.", globals.program(), quoted(&parent));
    Err(Failure::problem(format!("{id} is not a task: it is a handoff from {parent}, which is {state}"))
        .hint(why))
}
