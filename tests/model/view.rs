//! When two worlds count as the same state.
//!
//! Positions, times and counters grow for ever, so worlds are told apart by what a rule can branch on.
//! Anything else, such as a cause or a result, is checked in the step that writes it.
//!
//! Comparing worlds in this way keeps the model finite with no bound on steps. A new rule that reads such a field must add it here.

use std::hash::{DefaultHasher, Hash, Hasher};

use batonlog_core::{Cause, HostId, Mirror, Name, Outcome, Reply, View};

use crate::actions::QUESTIONS;
use crate::bounds::{Bounds, Verb};
use crate::queues::Wanted;
use crate::world::World;

pub fn fingerprint(bounds: &Bounds, world: &World) -> u64 {
    // Live hosts differ only in what they hold, so they are numbered as they appear. Ended ones are all alike.
    let mut first = None;
    let mut number = |host: HostId| {
        world.hosts.iter().any(|live| live.id == host).then(|| *first.get_or_insert(host) == host)
    };
    let claims = bounds.allow(Verb::Claim) || bounds.allow(Verb::Job);
    let to = &mut DefaultHasher::new();
    for task in &world.tasks {
        let owner = task.owner().map(|host| number(host.id));
        (&task.id, &task.parent, task.is_completed(), owner, &task.context, task.as_imported).hash(to);
        let unmirrored = task.mirror().filter(|mirror| *mirror != Mirror::Synchronized);
        unmirrored.map(|mirror| (mirror, &task.intent)).hash(to);
        bounds.allow(Verb::Stale).then_some(task.run.min(2)).hash(to);
        bounds.allow(Verb::Ack).then_some(task.inbox.is_empty()).hash(to);
        bounds
            .allow(Verb::Suspend)
            .then(|| (task.is_suspended(), task.inbox.is_empty(), task.messages.is_empty()))
            .hash(to);
        claims.then(|| (task.is_left(), &task.labels, world.interrupted.contains(&task.id))).hash(to);
        bounds
            .allow(Verb::Job)
            .then(|| task.parent.is_none() && task.cause() == Some(Cause::Released))
            .hash(to);
        bounds
            .allow(Verb::Retry)
            .then(|| task.parent.is_none() && task.outcome() == Some(Outcome::Success))
            .hash(to);
        bounds.allow(Verb::CountCrashes).then(|| (task.crashes.count.min(3), task.taken_by)).hash(to);
        bounds.allow(Verb::Tokens).then(|| task.spent_tree.tokens().min(2)).hash(to);
        for name in QUESTIONS.into_iter().filter(|_| bounds.allow(Verb::Ask)).map(Name::from) {
            let was_asked = world.ledger.question(&task.id, &name).unwrap().is_some();
            (was_asked, task.open_question(&name).map(|open| open.local)).hash(to);
        }
        bounds.allow(Verb::Budget).then(|| task.spent_tree.usd == Default::default()).hash(to);
        task.limits.hash(to);
    }
    for handoff in &world.handoffs {
        (&handoff.child, handoff.state, handoff.discarded).hash(to);
        // No rule reads this, but a landmark follows a reconciled child to its mirror.
        (bounds.allow(Verb::Mirror) && handoff.finding.is_some()).hash(to);
        if world.writes.contains_key(&handoff.child) {
            (&handoff.parent, number(handoff.host), handoff.error.is_some(), &handoff.choice).hash(to);
            (&handoff.before, world.writes[&handoff.child]).hash(to);
        }
    }
    bounds
        .allow(Verb::Claim)
        .then(|| Vec::from_iter(world.ledger.ready(&Wanted::new()).map(|task| task.root().clone())))
        .hash(to);
    bounds
        .allow(Verb::Job)
        .then(|| Vec::from_iter(world.ledger.due_roots(&Wanted::new()).map(|root| root.serial)))
        .hash(to);
    world.promises.hash(to);
    let receipt = world.ledger.receipt(&"k".into()).unwrap();
    let key = receipt.as_ref().map(|receipt| match &receipt.reply {
        Reply::Prepared(prepared) => (receipt.content, Some(&prepared.task)),
        _ => (receipt.content, None),
    });
    (key, world.ledger.settings()).hash(to);
    to.finish()
}
