//! What each op does.

use std::time::Duration;

use batonlog_core::{Commit, Position};
use serde_json::{Value, json};

use super::fields::Fields;
use super::op::{Kind, Op, Wait};
use crate::host::Look;
use crate::query::Answer;
use crate::{FORMAT, Ledger, Result};

/// The version that `hello` gives.
pub const VERSION: u32 = 1;

impl Op {
    /// Runs it to its end on this thread.
    pub(super) fn run(mut self, ledger: &Ledger) -> Result<Value> {
        ledger.until(self.patience(), || self.look(ledger))?.found.whole()
    }

    /// Runs it, with no wait. An op that may wait can be run again, and says when that would be worth it.
    pub(super) fn look(&mut self, ledger: &Ledger) -> Result<Look<Fields>> {
        let (fields, position) = match &mut self.0 {
            Kind::Command(command) => {
                let done = ledger.send((**command).clone())?;
                let position = done.position;
                return Ok(settled(Fields::accepted(command.op(), done), position));
            }
            Kind::Hello { at } => {
                let (host, position) = (ledger.host(), ledger.head()?.position);
                at.map_or(Ok(()), |at| ledger.has_reached(at))?;
                let fields =
                    json!({"protocol": VERSION, "format": FORMAT, "name": host.name, "host": host.id});
                (fields, at.unwrap_or(position))
            }
            Kind::Query { query, at: Some(at) } => {
                (answered(ledger.glance_at(*at)?.ask(query.clone())?), *at)
            }
            Kind::Query { query, at: None } => match ledger.ask_at_head(query.clone())? {
                (Answer::Recovery(report), position) => {
                    return Ok(settled(Fields::recovery(report, position), position));
                }
                (answer, position) => (answered(answer), position),
            },
            Kind::Leave => ledger.close().map(|()| (json!({}), ledger.connection().seen().position))?,
            Kind::Events(filter) if filter.patience().is_zero() => {
                return Ok(settled(Fields::events(ledger, filter.clone()), 0));
            }
            Kind::Events(filter) => {
                return Ok(ledger.look_for_events(filter)?.map(|()| Fields::events(ledger, filter.clone())));
            }
            Kind::Wait(Wait { task, run, blocked, .. }) => {
                let look = ledger.look_for_wake(task, *run, *blocked)?;
                let position = look.position;
                return Ok(
                    look.map(|wake| at(wake.map_or(json!({"wake": null}), |wake| json!(wake)), position))
                );
            }
            Kind::Commits { after } => return commits(ledger, *after),
        };
        Ok(settled(at(fields, position), position))
    }
}

/// An answer that no later commit would change.
fn settled(found: Fields, position: Position) -> Look<Fields> {
    Look { found, position, topics: Vec::new() }
}

fn answered(answer: Answer) -> Value {
    match answer {
        Answer::Task(task) => json!(task),
        Answer::Tasks { tasks } => json!({"tasks": tasks}),
        Answer::Why(why) => json!(why),
        Answer::Wait(waiting) => json!(waiting),
        Answer::Handoff(handoff) => json!(handoff),
        Answer::Handoffs { handoffs } => json!({"handoffs": handoffs}),
        Answer::Resolve(choice) => json!(choice),
        Answer::Profiles(settings) => json!(settings),
        Answer::Recovery(report) => json!(report),
        Answer::Find(found) => json!(found),
        Answer::Spend { rows } => json!({"rows": rows}),
        Answer::Hosts { hosts } => json!({"hosts": hosts}),
        Answer::Stuck { problems } => json!({"problems": problems}),
    }
}

fn commits(ledger: &Ledger, after: Position) -> Result<Look<Fields>> {
    let mut subscription = ledger.subscribe(after);
    let (look, mut commits) = (subscription.look()?, Vec::new());
    for _ in 0..look.found {
        match subscription.next_within(Duration::ZERO) {
            Ok(Some(Commit { position, time, host, events, .. })) => {
                commits.push(json!({"position": position, "time": time, "host": host, "events": events}));
            }
            Err(error) if commits.is_empty() => return Err(error),
            // An error comes again with the next page.
            _ => break,
        }
    }
    Ok(look.map(|_| Value::from_iter([("commits", commits)]).into()))
}

fn at(mut fields: Value, position: Position) -> Fields {
    fields["position"] = position.into();
    fields.into()
}
