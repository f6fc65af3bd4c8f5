//! Runs a parsed [`Op`] on a ledger.

use std::time::Duration;

use batonlog_core::{Commit, Position};
use serde_json::{Value, json};

use super::op::Op;
use super::reply::{ReplyBody, with_position};
use crate::history::past_the_end;
use crate::host::Polled;
use crate::query::Answer;
use crate::{FORMAT, Ledger, Result};

/// The version that `hello` gives.
const VERSION: u32 = 1;

impl Op {
    /// Runs the op to its end on this thread, waiting if it has to.
    pub(super) fn run(mut self, ledger: &Ledger) -> Result<Value> {
        ledger.poll_until(self.max_wait(), || self.poll(ledger))?.value.into_json()
    }

    /// Runs the op with no wait, and gives whatever there is by now.
    pub(super) fn run_once(&mut self, ledger: &Ledger) -> Result<ReplyBody> {
        Ok(self.poll(ledger)?.value)
    }

    /// The reply to an op whose wait is cut short because its host is leaving. A `claim` must then take nothing.
    pub(super) fn give_up(&mut self, ledger: &Ledger) -> Result<ReplyBody> {
        match self {
            Self::Command(_) => Ok(ReplyBody::Json(with_position(
                json!({"tasks": [], "replayed": false}),
                ledger.last_seen(),
            ))),
            op => op.run_once(ledger),
        }
    }

    /// Runs the op with no wait. An op that may wait can be polled again, and the result says when that is worth it.
    pub(super) fn poll(&mut self, ledger: &Ledger) -> Result<Polled<ReplyBody>> {
        let at = |fields, position| ReplyBody::Json(with_position(fields, position));
        let fields = match self {
            Self::Command(command) => {
                return Ok(ledger.poll_command((**command).clone())?.map(ReplyBody::Accepted));
            }
            Self::Hello { at: position } => {
                let (host, head) = (ledger.host(), ledger.head()?.position);
                let position = position.unwrap_or(head);
                past_the_end(position, head)?;
                at(
                    json!({"protocol": VERSION, "format": FORMAT, "name": host.name, "host": host.id}),
                    position,
                )
            }
            Self::Query { query, at: Some(position) } => {
                at(ledger.query_at(*position, query.clone())?.to_json(), *position)
            }
            Self::Query { query, at: None } => match ledger.query_at_head(query.clone())? {
                (Answer::Recovery(report), position) => ReplyBody::Recovery(report, position),
                (answer, position) => at(answer.to_json(), position),
            },
            Self::Leave => ledger.close().map(|()| at(json!({}), ledger.last_seen()))?,
            Self::Events(filter, passed) => {
                let polled = ledger.poll_events(filter, passed)?;
                return Ok(polled.map(|()| ReplyBody::Events(ledger.clone(), filter.clone())));
            }
            Self::Wait(wait, _) => {
                let polled = ledger.poll_wake(wait)?;
                let position = polled.position;
                return Ok(
                    polled.map(|wake| at(wake.map_or(json!({"wake": null}), |wake| json!(wake)), position))
                );
            }
            Self::Commits { after } => return commits(ledger, *after),
        };
        Ok(Polled::done(fields))
    }
}

/// The next page of commits, for a binding's subscription.
fn commits(ledger: &Ledger, after: Position) -> Result<Polled<ReplyBody>> {
    let mut subscription = ledger.subscribe(after);
    let (polled, mut commits) = (subscription.poll()?, Vec::new());
    for _ in 0..polled.value {
        match subscription.next_within(Duration::ZERO) {
            Ok(Some(Commit { position, time, host, events, .. })) => {
                commits.push(json!({"position": position, "time": time, "host": host, "events": events}));
            }
            Err(error) if commits.is_empty() => return Err(error),
            // Return the commits so far. The caller will meet the error again on the next page.
            _ => break,
        }
    }
    Ok(polled.map(|_| ReplyBody::Json(Value::from_iter([("commits", commits)]))))
}
