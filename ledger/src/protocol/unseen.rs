//! Gives back the tasks of a `claim` whose caller never saw the reply. The host would otherwise own work that nothing
//! runs, for as long as it lives.

use std::time::Duration;

use batonlog_core::command::{Decline, Release};
use batonlog_core::reply::ClaimedTask;
use batonlog_core::{Command, Reply};

use super::reply::ReplyBody;
use crate::{Done, Error, Ledger, Result, threads};

/// The pause between attempts while the ledger cannot be written.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// The tasks that a reply gives to its caller. A replayed reply gives none.
pub(super) fn taken_by(body: &Result<ReplyBody>) -> Vec<ClaimedTask> {
    match body {
        Ok(ReplyBody::Accepted(Done { reply: Reply::Claimed(claimed), replayed: false, .. })) => {
            claimed.tasks.clone()
        }
        _ => Vec::new(),
    }
}

/// Makes the tasks claimable again. If the ledger cannot be written, a thread keeps trying until the host ends.
pub(super) fn give_back(ledger: &Ledger, tasks: Vec<ClaimedTask>) {
    if tasks.is_empty() || try_to_give_back(ledger, &tasks) {
        return;
    }
    let ledger = ledger.clone();
    let retry = move || {
        while !try_to_give_back(&ledger, &tasks) {
            std::thread::sleep(RETRY_INTERVAL);
        }
    };
    if let Err(error) = threads::spawn("give-back", retry) {
        tracing::warn!(%error, "this host keeps the tasks of a cancelled claim until it ends");
    }
}

/// Whether those runs are over now. A refusal means that a run had ended already.
fn try_to_give_back(ledger: &Ledger, tasks: &[ClaimedTask]) -> bool {
    // `release` could park a job that nobody has looked at, but `decline` is refused while a handoff is open.
    let command = |ClaimedTask { task, run, handoff, .. }: &ClaimedTask| match handoff {
        None => Command::from(Decline::new(task).run(*run)),
        Some(_) => Release::new(task).run(*run).into(),
    };
    let results = ledger.send_all(tasks.iter().map(command));
    results.iter().all(|result| matches!(result, Ok(_) | Err(Error::Refused(_) | Error::HostEnded(_))))
}
