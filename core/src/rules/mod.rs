//! The one copy of the rules. Only [`decide`] can refuse; a recorded event is a fact.

mod chains;
mod claims;
mod forgetting;
mod guards;
mod handoffs;
mod hosts;
mod import;
mod inbox;
mod lifecycle;
mod limits;
mod owners;
mod profiles;
mod questions;
mod steps;
mod verdicts;

use std::collections::BTreeMap;

pub use self::hosts::{HostEnd, append_classified, end_host};
pub use self::limits::{expire, renew_idle_ms};
pub use self::profiles::resolve;
pub use self::questions::check_can_be_answered;
pub use self::verdicts::classify;
use crate::reply::{Charged, Trimmed};
use crate::{
    Code, Command, Digest, Event, HandoffState, Host, Keyed, Lookup, Name, Position, Receipt, Refusal, Reply,
    TaskId, Unavailable, View,
};

/// What the rules decided about one command.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// The events to record.
    pub events: Vec<Event>,
    /// The key to remember.
    pub keyed: Option<Keyed>,
    /// The reply or the refusal, which the caller gets once the events are durable.
    pub outcome: Result<Reply, Refusal>,
    /// The commit that this key first made, if the reply is that commit's.
    pub replayed: Option<Position>,
}

impl Decision {
    fn unrecorded(outcome: Result<Reply, Refusal>) -> Self {
        Self { events: Vec::new(), keyed: None, outcome, replayed: None }
    }

    /// Whether the command is a trim that drops history.
    pub fn trims(&self) -> bool {
        matches!(self.events.last(), Some(Event::Trimmed { .. }))
    }

    /// Fills in how many tasks the trim drops, and the digest of what it leaves.
    pub fn count_trimmed(&mut self, count: u64, digest: Digest) {
        if let Some(Event::Trimmed { tasks, base, .. }) = self.events.last_mut() {
            (*tasks, *base, self.outcome) = (count, digest, Ok(Trimmed { tasks: count }.into()));
        }
    }

    /// Whether the decision has anything to append. A key is recorded even with no event, or it would be forgotten.
    pub fn commits(&self) -> bool {
        !self.events.is_empty() || self.keyed.is_some()
    }
}

/// Why a rule, or a query, gave no answer.
#[derive(Debug)]
pub enum RuleError {
    /// The rule said no.
    Refused(Refusal),
    /// The state could not be read.
    Unavailable(Unavailable),
}

impl From<Refusal> for RuleError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Unavailable> for RuleError {
    fn from(unavailable: Unavailable) -> Self {
        Self::Unavailable(unavailable)
    }
}

/// The result of a rule or a query.
pub type RuleResult<T> = Result<T, RuleError>;

/// Turns a command into events and a reply, or into a refusal.
///
/// `new_id` makes an id for a task that was given none.
pub fn decide(
    view: &impl View,
    caller: &Host,
    command: &Command,
    new_id: &dyn Fn() -> TaskId,
) -> Lookup<Decision> {
    if let Err(refusal) = command.check() {
        return Ok(Decision::unrecorded(Err(refusal)));
    }
    let mut keyed = None;
    if let Some(key) = command.key() {
        let mut content = command.content();
        let (content, whole) = (content.digest(), content.digest_with_texts());
        // Half of a digest tells two requests apart, and every keyed command with a text stores this.
        let with_texts = whole.map(|whole| format!("{whole}")[..32].into());
        let keyed = keyed.insert(Keyed { key: key.clone(), content, task: None, with_texts });
        if let Some(first) = view.receipt(key)?
            && holds_its_key(view, &first)?
        {
            // Up to format 2, the one digest covered the texts too.
            let is_same = Some(first.content) == whole
                || first.content == content
                    && (first.with_texts.is_none() || first.with_texts == keyed.with_texts);
            return Ok(repeat(command, key, &first, is_same));
        }
    }
    // Few commands make more than two events, and `Vec`'s usual room for four misses the allocator's fast path.
    let mut rules =
        Rules { view, caller, new_id, events: Vec::with_capacity(2), deliveries: BTreeMap::new() };
    let mut decision = match rules.run(command) {
        Ok(reply) => {
            let has_unrecorded_texts = keyed.as_ref().is_some_and(|keyed| keyed.with_texts.is_some())
                && rules.events.iter().all(|event| event.owner_of_texts().is_none());
            let task = command.task().filter(|_| rules.events.is_empty() || has_unrecorded_texts);
            // A claim that waits is sent again and again, so its key stays unused until it takes something.
            let goes_on_waiting = rules.events.is_empty() && !command.max_wait().is_zero();
            let keyed =
                keyed.filter(|_| !goes_on_waiting).map(|keyed| Keyed { task: task.cloned(), ..keyed });
            Decision { events: rules.events, keyed, outcome: Ok(reply), replayed: None }
        }
        Err(RuleError::Refused(refusal)) if refusal.code == Code::BadRequest => {
            Decision::unrecorded(Err(refusal))
        }
        Err(RuleError::Refused(refusal)) => {
            let (task, op) = (command.task().cloned(), command.op().into());
            let refused =
                Event::Refused { task, op, code: refusal.code, content: command.content().digest() };
            Decision { events: vec![refused], ..Decision::unrecorded(Err(refusal)) }
        }
        Err(RuleError::Unavailable(unavailable)) => return Err(unavailable),
    };
    // A host joins with its first commit, so one that only reads leaves no trace.
    if decision.commits() && view.host(caller.id).is_none() {
        let Host { name, pid, machine, .. } = caller.clone();
        decision.events.insert(0, Event::HostJoined { name, pid, machine });
    }
    Ok(decision)
}

/// The key of a `prepare` is free again once its handoff has come to nothing.
fn holds_its_key(view: &impl View, receipt: &Receipt) -> Lookup<bool> {
    let Reply::Prepared(prepared) = &receipt.reply else { return Ok(true) };
    let state = view.handoff(&prepared.task)?.map(|handoff| handoff.state);
    Ok(!matches!(state, Some(HandoffState::Aborted | HandoffState::RolledBack)))
}

/// Decides a command whose key has been used: the first reply again, or a refusal if the content differs.
fn repeat(command: &Command, key: &Name, first: &Receipt, is_same: bool) -> Decision {
    if is_same {
        let reply = match (command, &first.reply) {
            // Up to format 2, a charge's reply was stored as `Accepted`.
            (Command::Charge(_), Reply::Accepted(stored)) => {
                Charged { remaining_usd: stored.remaining_usd, over_budget: None }.into()
            }
            (_, reply) => reply.clone(),
        };
        return Decision { replayed: Some(first.position), ..Decision::unrecorded(Ok(reply)) };
    }
    Decision::unrecorded(Err(Refusal::new(
        Code::KeyReused,
        format!("key {key} was used at #{} for a different request", first.position),
        "Send the first request again unchanged, or give this one a key of its own.",
    )))
}

/// One command being decided. The view does not change as events are gathered.
struct Rules<'a, V> {
    view: &'a V,
    caller: &'a Host,
    new_id: &'a dyn Fn() -> TaskId,
    events: Vec<Event>,
    /// The last `n` given out in this commit, for each parent.
    deliveries: BTreeMap<TaskId, u64>,
}

impl<V: View> Rules<'_, V> {
    fn run(&mut self, command: &Command) -> RuleResult<Reply> {
        let reply = dispatch!(self, command);
        self.keep_the_sign_of_life(command)?;
        Ok(reply)
    }
}
