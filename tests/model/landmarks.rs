//! Steps that must stay reachable, so that no invariant holds because nothing happened.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use batonlog_core::HandoffState::{Aborted, Committed, Degraded, RolledBack};
use batonlog_core::command::Claim;
use batonlog_core::reply::ImportChange;
use batonlog_core::rules::HostEnd;
use batonlog_core::{
    Cause, Code, Command, Event, Handoff, HandoffState, Intent, Link, Mirror, Outcome, Reply, Source,
    StepState, Task, Time, Verdict, View,
};
use batonlog_projections::ProblemKind;

use crate::actions::Action;
use crate::faults;
use crate::store::Write;
use crate::world::{Step, World};

type Named = (&'static str, fn(&Step<'_>) -> bool);

const OURS: &[Named] = &[
    (
        "a dead chain is severed by a new delegation",
        |step| matches!(step.reply(), Some(Reply::Delegated(reply)) if !reply.severed.is_empty()),
    ),
    ("a host's death leaves the dead chain, three tasks deep", |step| {
        let is_dead = |world: &World| {
            let chain = world.chain_of(&world.tasks[0]);
            chain.iter().any(|below| below.depth == 2) && !chain.iter().any(|below| world.runs(below))
        };
        matches!(step.action, Action::End(_, HostEnd::Died)) && !is_dead(step.before) && is_dead(step.after())
    }),
    ("a task whose owner was killed has running work beneath it", |step| {
        let world = step.after();
        let killed = |task: &&_| Task::cause(task) == Some(Cause::Killed);
        world
            .tasks
            .iter()
            .map(|task| &**task)
            .filter(killed)
            .any(|task| world.awaited_by(task).any(|c| world.runs(c)))
    }),
    ("siblings run on two hosts", |step| {
        let owners: Vec<_> = step.before.awaited_by(&step.before.tasks[0]).filter_map(Task::owner).collect();
        owners.windows(2).any(|pair| pair[0] != pair[1])
    }),
    ("a severed child completes while its parent awaits another", |step| {
        matches!(step.reply(), Some(Reply::Completed(_)))
            && step.named().is_some_and(|task| task.link() == Some(Link::Detached) && task.depth == 1)
            && !step.before.tasks[0].awaiting.is_empty()
    }),
    ("a late write after an abandon is refused", |step| {
        step.refusal().is_some_and(|refusal| refusal.code == Code::NotOwner)
            && step.named().is_some_and(|task| task.link() == Some(Link::Detached))
    }),
    ("a completed parent gets a delivery", |step| {
        step.tasks().any(|(was, now)| was.is_completed() && now.inbox.last > was.inbox.last)
    }),
    ("a delivery is acknowledged", |step| step.tasks().any(|(was, now)| now.inbox.len() < was.inbox.len())),
    ("a reopened child goes to the background", |step| {
        step.tasks()
            .any(|(was, now)| (was.link(), now.link()) == (Some(Link::Awaited), Some(Link::Background)))
    }),
    ("a key is replayed", |step| step.replayed),
    (
        "a write lands after its handoff fell in doubt",
        |step| matches!(step.action, Action::Land(child) if step.before.handoff(child).unwrap().state == HandoffState::InDoubt),
    ),
    ("a rollback is amended while its parent has another handoff", |step| {
        step.settled(Degraded).is_some_and(|handoff| {
            verdict(handoff) == Some(Verdict::Exact)
                && step.after().task(&handoff.parent).unwrap().handoff.is_some()
        })
    }),
    ("recovery leaves a child not started, though its caller owns the parent", |step| {
        step.settled(Committed).is_some_and(|handoff| {
            let task = |id| step.after().task(id).unwrap();
            task(&handoff.parent).is_owned_by(step.caller().unwrap())
                && task(&handoff.child).cause() == Some(Cause::NotStarted)
        })
    }),
    ("a write that reported failure had landed", |step| {
        step.settled(Committed).is_some_and(|handoff| handoff.error.is_some())
    }),
    ("a write that reported success had not landed", |step| {
        step.settled(Committed).is_some_and(|handoff| step.before.writes[&handoff.child] != Write::Landed)
    }),
    ("an unchanged store degrades while the write may land", |step| {
        step.settled(Degraded).is_some_and(|handoff| verdict(handoff) == Some(Verdict::Unchanged))
    }),
    ("rolling forward severs a dead child", |step| {
        matches!(step.reply(), Some(Reply::Severed(reply)) if !reply.severed.is_empty())
            && step.settled(Committed).is_some()
    }),
    ("rolling forward spares a child that came back to life", |step| {
        step.settled(Committed)
            .is_some_and(|handoff| step.after().task(&handoff.parent).unwrap().awaiting.len() > 1)
    }),
    ("a cancel aborts a handoff", |step| {
        matches!(step.command(), Some(Command::Cancel(_))) && step.settled(Aborted).is_some()
    }),
    ("a mirror ends with its host", |step| {
        matches!(step.action, Action::End(..)) && step.tasks().any(|(was, now)| was.mirror() != now.mirror())
    }),
    ("the current profile is cleared", |step| step.after().ledger.settings().cleared),
];

/// The landmarks of questions, steps and workers.
const JOBS: &[Named] = &[
    (
        "the same answer comes twice",
        |step| matches!((step.command(), step.reply()), (Some(Command::Answer(_)), Some(Reply::Applied(reply))) if !reply.applied),
    ),
    ("a task is suspended for an answer that it has already", |step| {
        matches!(step.command(), Some(Command::Suspend(_)))
            && step.tasks().any(|(was, now)| !was.is_suspended() && step.after().is_woken(now))
    }),
    ("an answer to another question leaves a task suspended", |step| {
        let world = step.after();
        matches!(step.command(), Some(Command::Answer(_)))
            && step.changed.is_some()
            && step.named().and_then(|task| world.task(&task.id)).is_some_and(|task| {
                world.promises.suspended_for.contains_key(&task.id) && !world.is_woken(task)
            })
    }),
    ("a local question closes with its host, and another outlives it", |step| {
        matches!(step.action, Action::End(..))
            && step.tasks().any(|(was, now)| (was.questions.len(), now.questions.len()) == (2, 1))
    }),
    ("a step in doubt is begun again", |step| settles_a_doubt(step, Some(true))),
    ("a step in doubt is recorded as done", |step| settles_a_doubt(step, None)),
    ("a child's answer makes a parked job due", |step| {
        let (was, now) = (&step.before.tasks[0], &step.after().tasks[0]);
        matches!(step.command(), Some(Command::Answer(answer)) if answer.task != was.id)
            && step.before.is_parked(was)
            && step.after().is_due(now)
    }),
    ("a worker takes a root and leaves its ready child", |step| {
        let world = step.after();
        matches!(step.reply(), Some(Reply::Claimed(reply)) if reply.tasks.iter().any(|root| {
            world.is_claimed(&root.task) && world.tree_of(&root.task).any(|task| world.is_ready(task))
        }))
    }),
    ("a worker passes over a due root with other labels", |step| {
        let world = step.before;
        matches!(step.command(), Some(Command::Claim(claim)) if claim.roots == Some(true))
            && step.changed.is_none()
            && world.roots().any(|root| world.is_due(root))
    }),
    ("a plain claim skips the ready task of a job", |step| {
        matches!(step.command(), Some(Command::Claim(claim)) if *claim == Claim::new())
            && step.changed.is_none()
            && step.before.tasks.iter().any(|task| step.before.is_ready(task))
    }),
    ("a second worker is refused an ownerless task of a job", |step| {
        matches!(step.command(), Some(Command::Resume(_)))
            && step.refusal().is_some_and(|refusal| refusal.code == Code::AlreadyOwned)
            && step.named().is_some_and(|task| task.owner().is_none())
    }),
    ("`take` brings a second worker into a job", |step| {
        let world = step.after();
        world.promises.jobs.iter().any(|root| world.is_claimed(root) && world.owners_under(root).len() == 2)
    }),
    ("a job that ended over its budget is retried with a higher one", |step| {
        matches!(step.command(), Some(Command::Retry(_)))
            && step.changed.is_some()
            && step.named().is_some_and(|task| task.is_completed() && task.is_over_budget())
    }),
    ("a child succeeds with a message unread", |step| {
        step.tasks().any(|(_, now)| {
            now.parent.is_some() && now.outcome() == Some(Outcome::Success) && !now.messages.is_empty()
        })
    }),
    ("a child is cancelled with a reason", |step| {
        step.tasks().any(|(_, now)| now.parent.is_some() && now.is_completed() && now.reason().is_some())
    }),
];

/// Whether the step records a step in doubt, with this `begun`.
fn settles_a_doubt(step: &Step<'_>, begun: Option<bool>) -> bool {
    matches!(step.command(), Some(Command::Step(sent)) if sent.begun == begun)
        && matches!(step.reply(), Some(Reply::Stepped(reply)) if reply.applied && reply.state == StepState::InDoubt)
}

/// Zoo Code's handoff landmarks, under its names. It has two kinds of stale projection, and a task one mirror.
const ZOO: &[Named] = &[
    ("settlement:saved", |step| commits(step, |child| child.source == Some(Source::Saved))),
    ("settlement:unsaved", |step| commits(step, |child| child.source == Some(Source::Unsaved))),
    ("settlement:locked", |step| commits(step, |child| child.source == Some(Source::Locked))),
    ("settlement:sole-parent", |step| commits(step, |child| child.depth == 1)),
    ("settlement:exposed-root", |step| commits(step, |child| child.depth == 2)),
    ("settlement:success", |step| mirrors(step, Mirror::Synchronized).is_some()),
    ("settlement:projection-still-original", |step| {
        let current = &step.after().ledger.settings().current;
        commits(step, |child| child.mirror() == Some(Mirror::Pending) && child.context.profile != *current)
    }),
    ("projection:stale-profile-store", |step| mirrors(step, Mirror::Stale).is_some()),
    ("projection:preserve-pinned-identity", |step| {
        commits(step, |child| child.intent == Some(Intent::Preserve) && child.context.mode.is_some())
    }),
    ("start:projection-unresolved", |step| {
        matches!(step.reply(), Some(Reply::Completed(_)))
            && step.named().is_some_and(|task| task.mirror() == Some(Mirror::Pending))
    }),
    ("abort:clean", |step| step.events.iter().any(|event| matches!(event, Event::Discarded { .. }))),
    ("abort:preparation-failure", |step| {
        matches!(step.command(), Some(Command::Prepare(_))) && step.refusal().is_some()
    }),
    ("abort:child-creation-failure", |step| {
        matches!(step.command(), Some(Command::Abort(_))) && step.settled(Aborted).is_some()
    }),
    ("abort:degraded", |step| step.settled(Degraded).is_some_and(|handoff| handoff.error.is_some())),
    ("rollback:cleanup-failure", |step| {
        matches!(step.action, Action::End(..))
            && step.after().handoffs.iter().any(|left| left.needs_discarding())
    }),
    ("rollback:restoration-failure", |step| {
        step.settled(RolledBack)
            .is_some_and(|handoff| step.after().task(&handoff.parent).unwrap().owner().is_none())
    }),
    ("commit-ambiguity:observed-uncommitted", |step| step.settled(RolledBack).is_some()),
    ("commit-ambiguity:observed-committed", |step| step.settled(Committed).and_then(verdict).is_some()),
    ("commit-ambiguity:observed-committed-settled", |step| {
        mirrors(step, Mirror::Synchronized).and_then(verdict).is_some()
    }),
    ("commit-ambiguity:incoherent-degraded", |step| {
        step.settled(Degraded).and_then(verdict).is_some_and(|verdict| verdict != Verdict::Unchanged)
    }),
];

fn verdict(handoff: &Handoff) -> Option<Verdict> {
    handoff.finding.as_ref().map(|(verdict, _)| *verdict)
}

/// Whether the step commits a handoff, to such a child.
fn commits(step: &Step<'_>, such: impl Fn(&Task) -> bool) -> bool {
    step.settled(Committed).and_then(|handoff| step.after().task(&handoff.child)).is_some_and(such)
}

/// The handoff whose child's mirror this step moves to that state.
fn mirrors<'a>(step: &'a Step<'_>, to: Mirror) -> Option<&'a Handoff> {
    let (_, child) = step.tasks().find(|(was, now)| was.mirror() != Some(to) && now.mirror() == Some(to))?;
    step.after().handoff(&child.id)
}

struct Landmark {
    name: String,
    is_at: Box<dyn Fn(&Step<'_>) -> bool + Send + Sync>,
    reached: AtomicBool,
}

/// Every landmark, and whether any configuration has reached it.
///
/// Landmarks are not `sometimes` properties, because many are steps that change no state, such as a refusal.
pub struct Landmarks(Vec<Landmark>);

impl Landmarks {
    pub fn new() -> Self {
        let mut all = Self(Vec::new());
        OURS.iter().chain(JOBS).chain(ZOO).for_each(|(name, is_at)| all.add(name.to_string(), is_at));
        all.each("verdict", Verdict::ALL, |step, word| {
            matches!(step.reply(), Some(Reply::Reconciled(reply)) if reply.verdict == Some(word))
        });
        all.each("source", Source::ALL, |step, word| {
            step.after().tasks.iter().any(|task| task.source == Some(word))
        });
        all.each("cause", Cause::ALL, |step, word| {
            step.after().tasks.iter().any(|task| task.cause() == Some(word))
        });
        all.each(
            "step",
            StepState::ALL,
            |step, word| matches!(step.reply(), Some(Reply::Stepped(reply)) if reply.state == word),
        );
        // The model erases nothing.
        let kinds =
            Vec::from_iter(ProblemKind::ALL.iter().copied().filter(|kind| *kind != ProblemKind::Unpurged));
        all.each("problem", &kinds, |step, word| {
            let a_day_later = Time::default().plus_ms(86_400_000);
            let problems = step.changed.iter().flat_map(|world| faults::problems(world, a_day_later, None));
            problems.map(|problem| problem.kind).any(|kind| kind == word)
        });
        let codes = Vec::from_iter(Code::ALL.iter().copied().filter(|code| *code != Code::Trimmed));
        all.each("refusal", &codes, |step, word| step.refusal().is_some_and(|refusal| refusal.code == word));
        all.each("delivery", Outcome::ALL, |step, word| {
            step.after()
                .tasks
                .iter()
                .flat_map(|task| step.after().ledger.inbox(task).unwrap())
                .any(|entry| entry.outcome == word)
        });
        all.each(
            "import",
            ImportChange::ALL,
            |step, word| matches!(step.reply(), Some(Reply::Imported(reply)) if reply.change == word),
        );
        // So a command that is added to the rules must be added to the model. These two are about storage.
        let ops = Vec::from_iter(Command::OPS.iter().copied().filter(|op| !["erase", "trim"].contains(op)));
        all.each("command", &ops, |step, op| {
            step.changed.is_some() && step.command().is_some_and(|command| command.op() == op)
        });
        all
    }

    fn add(&mut self, name: String, is_at: impl Fn(&Step<'_>) -> bool + Send + Sync + 'static) {
        self.0.push(Landmark { name, is_at: Box::new(is_at), reached: AtomicBool::new(false) });
    }

    fn each<W>(&mut self, kind: &str, words: &[W], is_at: fn(&Step<'_>, W) -> bool)
    where
        W: Copy + Display + Send + Sync + 'static,
    {
        for &word in words {
            self.add(format!("{kind}:{word}"), move |step| is_at(step, word));
        }
    }

    fn ahead(&self) -> impl Iterator<Item = &Landmark> {
        self.0.iter().filter(|landmark| !landmark.reached.load(Relaxed))
    }

    pub fn pass(&self, step: &Step<'_>) {
        self.ahead()
            .filter(|landmark| (landmark.is_at)(step))
            .for_each(|here| here.reached.store(true, Relaxed));
    }

    pub fn unreached(&self) -> Vec<&str> {
        self.ahead().map(|landmark| &*landmark.name).collect()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}
