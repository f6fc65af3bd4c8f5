//! What every step must keep true.
//!
//! The rules make two exceptions, and so do the invariants: a `cancel` or a timeout delivers for the named
//! task only, and a task that only imports have touched follows the other tool's link.

use batonlog_core::{
    Cause, Command, Crashes, HandoffState, Link, Mirror, Outcome, Reply, Standing, Status, Task, TaskId,
    Text, Tree, View,
};

use crate::actions::Action;
use crate::jobs;
use crate::store::Write;
use crate::world::{Step, World};

pub type Invariant = fn(&Step<'_>) -> bool;

const INVARIANTS: &[(&str, Invariant)] = &[
    ("an active task has a live owner", owners_are_alive),
    ("only its owner works on a task", only_owners_work),
    ("a task awaits exactly its unfinished awaited children", awaiting_follows_links),
    ("a completed task awaits nothing", completed_awaits_nothing),
    ("running work is never severed", running_is_not_severed),
    ("a reply lists just what was severed", severing_is_told),
    ("detachment is final", detachment_is_final),
    ("each end of an attached child is delivered once, to its own parent", delivered_once),
    ("a stale completion never changes a newer delegation", stale_changes_nothing),
    ("a context is whole, and changes only by its own switch", contexts_are_whole),
    ("nothing shared changes before a commit", nothing_shared_before_commit),
    ("a verdict is final, unless its write lands after a rollback", verdicts_are_final),
    ("a verdict is true of the store", verdicts_are_true),
    ("a write that may still land is never rolled back", rollback_waits_for_the_write),
    ("recovery starts no work", recovery_starts_no_work),
    ("a rollback leaves no child", rollback_leaves_no_child),
    ("a degraded handoff destroys nothing", degraded_destroys_nothing),
    ("no mirror outlives its owner", mirrors_end_with_their_owner),
    ("a held chain is severed only by abandon", held_is_not_severed),
    ("a task never succeeds with a message unread, unless it says so", no_message_is_lost),
    ("claims with the same labels never split a tree's ready tasks", claims_take_whole_trees),
    ("a task that a person interrupted is never claimed", interrupted_is_not_claimed),
    ("nothing new starts under a spent budget", budgets_stop_new_work),
    ("a refusal or a replay changes nothing", refusals_change_nothing),
];

/// The names of the invariants that this step breaks.
pub fn broken(step: &Step<'_>) -> Vec<&'static str> {
    // A step that changes nothing can go wrong only in its reply.
    let lists: &[_] = match (&step.changed, step.reply()) {
        (Some(_), _) => &[INVARIANTS, jobs::OF_CHANGES, jobs::OF_REPLIES],
        (None, Some(Reply::Reconciled(_))) => &[INVARIANTS],
        (None, Some(_)) => &[jobs::OF_REPLIES],
        (None, None) => &[],
    };
    lists.iter().copied().flatten().filter(|(_, holds)| !holds(step)).map(|(name, _)| *name).collect()
}

fn owners_are_alive(step: &Step<'_>) -> bool {
    let world = step.after();
    let mut prepared = world.handoffs.iter().filter(|handoff| handoff.state == HandoffState::Prepared);
    prepared.all(|handoff| world.task(&handoff.parent).unwrap().is_owned_by(handoff.host))
        && world.tasks.iter().all(|task| match task.owner() {
            Some(owner) => {
                world.hosts.iter().any(|live| live.id == owner.id)
                    && world.ledger.owned_by(owner.id).contains(&task.id)
            }
            None => task.status() != Status::Active,
        })
}

fn only_owners_work(step: &Step<'_>) -> bool {
    let Some((task, caller)) = step.named().zip(step.caller()) else { return true };
    match step.command() {
        Some(
            Command::Delegate(_)
            | Command::Prepare(_)
            | Command::Complete(_)
            | Command::Switch(_)
            | Command::Release(_)
            | Command::Suspend(_)
            | Command::Progress(_)
            | Command::Ask(_)
            | Command::Step(_)
            | Command::Decline(_),
        ) => task.is_owned_by(caller),
        Some(Command::Ack(_)) => task.is_owned_by(caller) || task.is_completed(),
        Some(Command::Resume(resume)) => {
            task.owner().is_none() || task.is_owned_by(caller) || resume.take == Some(true)
        }
        _ => true,
    }
}

fn awaiting_follows_links(step: &Step<'_>) -> bool {
    let world = step.after();
    world.tasks.iter().all(|task| task.awaiting.values().eq(world.awaited_by(task).map(|child| &child.id)))
}

fn completed_awaits_nothing(step: &Step<'_>) -> bool {
    let world = step.after();
    world.tasks.iter().filter(|task| task.is_completed()).all(|task| {
        world.awaited_by(task).next().is_none()
            && !world.handoffs.iter().any(|handoff| handoff.parent == task.id && handoff.state.is_open())
    })
}

fn is_detached(task: &Task) -> bool {
    task.link() == Some(Link::Detached)
}

fn is_severed(was: &Task, now: &Task) -> bool {
    !is_detached(was) && is_detached(now)
}

fn running_is_not_severed(step: &Step<'_>) -> bool {
    let world = step.before;
    let mut severed = step.tasks().filter(|(was, now)| is_severed(was, now));
    severed.all(|(was, _)| !world.runs(was) && !world.chain_of(was).iter().any(|below| world.runs(below)))
}

fn severing_is_told(step: &Step<'_>) -> bool {
    let told = match step.reply() {
        Some(Reply::Delegated(reply)) => &reply.severed,
        Some(Reply::Completed(reply)) => &reply.severed,
        Some(Reply::Resumed(reply)) => &reply.severed,
        Some(Reply::Severed(reply)) => &reply.severed,
        Some(Reply::Reconciled(reply)) => &reply.severed,
        _ => return true,
    };
    step.tasks().all(|(was, now)| is_severed(was, now) == told.contains(&was.id))
}

/// Whether this step imports the task again. Until a host touches it, it follows the other tool's record.
fn is_reimported(step: &Step<'_>, task: &Task) -> bool {
    task.as_imported && matches!(step.command(), Some(Command::Import(import)) if import.task == task.id)
}

fn detachment_is_final(step: &Step<'_>) -> bool {
    step.tasks().all(|(was, now)| !is_detached(was) || was.parent == now.parent || is_reimported(step, was))
}

/// What this step owes the parent of a child.
fn answer_due<'a>(step: &Step<'_>, was: &Task, now: &'a Task) -> Option<(&'a TaskId, Outcome, Option<Text>)> {
    let parent = step.before.task(was.reports_to()?)?;
    let swept_up = matches!(step.command(), Some(Command::Cancel(cancel)) if cancel.task != was.id)
        || *step.action == Action::Expire && now.outcome() == Some(Outcome::Cancelled);
    if was.is_completed() || swept_up || is_reimported(step, was) && parent.as_imported {
        return None;
    }
    match &now.standing {
        Standing::Ended { outcome, result, .. } => {
            Some((&now.id, *outcome, step.after().ledger.text(*result).unwrap()))
        }
        _ => is_detached(now).then_some((&now.id, Outcome::Abandoned, None)),
    }
}

fn delivered_once(step: &Step<'_>) -> bool {
    step.tasks().all(|(parent, after)| {
        let (had, has) =
            (step.before.ledger.inbox(parent).unwrap(), step.after().ledger.inbox(after).unwrap());
        let through = match step.command() {
            Some(Command::Ack(ack)) if ack.task == parent.id => ack.through,
            _ => 0,
        };
        let (kept, new): (Vec<_>, Vec<_>) = has.iter().partition(|entry| entry.n <= parent.inbox.last);
        let children = step.tasks().filter(|(child, _)| child.reports_to() == Some(&parent.id));
        kept.into_iter().eq(had.iter().filter(|entry| entry.n > through))
            && new.iter().map(|entry| entry.n).eq(parent.inbox.last + 1..=after.inbox.last)
            && new
                .iter()
                .map(|entry| (&entry.child, entry.outcome, entry.result.clone()))
                .eq(children.filter_map(|(was, now)| answer_due(step, was, now)))
    })
}

/// The task without what workers read of its whole tree. Any success clears the tree's `crashes`, and a root is due
/// only once the tree's last owner has gone, even if that owner's task is detached.
fn without_job_state(task: &Task) -> Task {
    let mut task = Task { crashes: Crashes::default(), ..task.clone() };
    if let Tree::Root { due_since, has_news, .. } = &mut task.tree {
        (*due_since, *has_news) = (None, false);
    }
    task
}

/// A command from an earlier run changes nothing at all, and a detached child's end no work above it.
fn stale_changes_nothing(step: &Step<'_>) -> bool {
    let Some((command, task)) = step.command().zip(step.named()) else { return true };
    let run = match command {
        Command::Complete(command) => command.run,
        Command::Delegate(command) => command.run,
        Command::Prepare(command) => command.run,
        Command::Switch(command) => command.run,
        Command::Ack(command) => command.run,
        Command::Interrupt(command) => command.run,
        Command::Kill(command) => command.run,
        Command::Abandon(command) => command.run,
        Command::Cancel(command) => command.run,
        _ => None,
    };
    let late = matches!(command, Command::Complete(_)) && is_detached(task);
    let chain = step.before.chain_of(task);
    let is_kept = |was: &Task, now: &Task| was == now || without_job_state(was) == without_job_state(now);
    run.is_none_or(|run| run == task.run)
        && (!late || step.tasks().all(|(was, now)| is_kept(was, now) || was == task || chain.contains(&was)))
}

fn contexts_are_whole(step: &Step<'_>) -> bool {
    step.after().tasks.iter().all(|task| {
        let context = &task.context;
        let may_differ = match step.before.task(&task.id) {
            Some(was) if was.context == *context => return true,
            Some(_) => matches!(step.command(), Some(Command::Switch(switch)) if switch.task == task.id),
            None => step.before.handoff(&task.id).is_none_or(|handoff| handoff.choice.context == *context),
        };
        may_differ && (context.config.is_none() || context.was_given(&context.profile))
    })
}

/// Whether the settings, and every task that there was, are as they were but for a handoff.
fn leaves_all_else(step: &Step<'_>) -> bool {
    step.before.ledger.settings() == step.after().ledger.settings()
        && step.tasks().all(|(was, now)| {
            (&was.standing, &was.parent, &was.awaiting, &was.inbox, &was.context, was.run)
                == (&now.standing, &now.parent, &now.awaiting, &now.inbox, &now.context, now.run)
        })
}

fn nothing_shared_before_commit(step: &Step<'_>) -> bool {
    match step.command() {
        Some(Command::Prepare(_) | Command::CommitFailed(_) | Command::Abort(_) | Command::Discarded(_)) => {
            leaves_all_else(step) && step.before.tasks.len() == step.after().tasks.len()
        }
        Some(Command::CommitHandoff(_) | Command::Reconcile(_)) => {
            step.settled(HandoffState::Committed).is_some() || leaves_all_else(step)
        }
        Some(Command::Configure(_) | Command::Mirrored(_)) => true,
        Some(Command::Start(_) | Command::Delegate(_) | Command::Switch(_)) => {
            step.before.ledger.settings().current == step.after().ledger.settings().current
        }
        _ => step.before.ledger.settings() == step.after().ledger.settings(),
    }
}

fn verdicts_are_final(step: &Step<'_>) -> bool {
    let mut settled = step.before.handoffs.iter().filter(|handoff| !handoff.state.is_open());
    settled.all(|was| {
        let landed_late = step.before.writes.get(&was.child) == Some(&Write::Landed);
        step.after().handoff(&was.child).is_some_and(|now| {
            (now.state, &now.finding) == (was.state, &was.finding)
                || landed_late && now.state == HandoffState::Degraded
        })
    })
}

fn verdicts_are_true(step: &Step<'_>) -> bool {
    let Some(Reply::Reconciled(reply)) = step.reply() else { return true };
    let handoff =
        step.command().and_then(Command::task).and_then(|child| step.after().handoff(child)).unwrap();
    (reply.state, reply.verdict) == (handoff.state, handoff.finding.as_ref().map(|(verdict, _)| *verdict))
        && (step.changed.is_none() || reply.verdict == step.truth)
}

fn rollback_waits_for_the_write(step: &Step<'_>) -> bool {
    step.settled(HandoffState::RolledBack).is_none_or(|handoff| match step.before.writes[&handoff.child] {
        Write::Lost => true,
        // A host reconciles its own handoff only once its write has returned.
        Write::InFlight => step.caller() == Some(handoff.host),
        // Nobody can tell this host from a dead one. `recovery::unamended` checks what follows if it lands.
        Write::Adrift => true,
        Write::Landed => false,
    })
}

fn recovery_starts_no_work(step: &Step<'_>) -> bool {
    let owned = |world: &World| world.tasks.iter().filter(|task| task.owner().is_some()).count();
    !matches!(step.action, Action::Recover(..)) || owned(step.after()) <= owned(step.before)
}

fn rollback_leaves_no_child(step: &Step<'_>) -> bool {
    let world = step.after();
    world.handoffs.iter().all(|handoff| {
        let parent = world.task(&handoff.parent).unwrap();
        let made = matches!(handoff.state, HandoffState::Committed | HandoffState::Degraded);
        world.task(&handoff.child).is_some() == made
            && world.ledger.children(parent).unwrap().contains(&handoff.child) == made
            && (parent.handoff.as_ref() == Some(&handoff.child)) == handoff.state.is_open()
    })
}

fn degraded_destroys_nothing(step: &Step<'_>) -> bool {
    step.settled(HandoffState::Degraded).is_none_or(|handoff| {
        let kept =
            |child: &Task| is_detached(child) && (child.cause(), child.run) == (Some(Cause::Degraded), 0);
        step.after().task(&handoff.child).is_some_and(kept) && leaves_all_else(step)
    })
}

fn mirrors_end_with_their_owner(step: &Step<'_>) -> bool {
    let counts = |(task, caller): (&Task, _)| {
        task.is_owned_by(caller) && matches!(task.mirror(), Some(Mirror::Pending | Mirror::Stale))
    };
    let reported = matches!(step.command(), Some(Command::Mirrored(_)));
    (!reported || step.named().zip(step.caller()).is_some_and(counts))
        && step
            .tasks()
            .all(|(was, now)| now.mirror().is_none() || was.owner() == now.owner() && !is_severed(was, now))
}

fn held_is_not_severed(step: &Step<'_>) -> bool {
    let holds = |task: &Task| task.cause() == Some(Cause::Suspended);
    let mut severed = step.tasks().filter(|(was, now)| is_severed(was, now));
    matches!(step.command(), Some(Command::Abandon(_)))
        || severed.all(|(was, _)| !holds(was) && !step.before.chain_of(was).into_iter().any(holds))
}

fn no_message_is_lost(step: &Step<'_>) -> bool {
    let world = step.after();
    step.tasks().filter(|(_, now)| now.outcome() == Some(Outcome::Success)).all(|(was, now)| {
        if was.is_completed() {
            return was.messages.last == now.messages.last;
        }
        let unread = world.ledger.messages(now).unwrap().len() as u64;
        let says_so =
            matches!(step.command(), Some(Command::Complete(sent)) if sent.leave_unread == Some(true));
        let delivery = |parent| world.ledger.inbox(world.task(parent).unwrap()).unwrap().pop().unwrap();
        (unread == 0 || says_so) && now.reports_to().is_none_or(|parent| delivery(parent).unread == unread)
    })
}

fn claims_take_whole_trees(step: &Step<'_>) -> bool {
    let (Some(Command::Claim(claim)), Some(Reply::Claimed(reply))) = (step.command(), step.reply()) else {
        return true;
    };
    if claim.roots == Some(true) {
        return true;
    }
    let (world, wanted) = (step.after(), claim.labels.clone().unwrap_or_default());
    let root = world.task(&reply.tasks[0].task).unwrap().root();
    let is_still_ready = |task: &Task| task.is_ready() && task.labels.include(&wanted);
    reply.tasks.iter().all(|claimed| world.task(&claimed.task).unwrap().root() == root)
        && !world.tasks.iter().any(|task| task.root() == root && is_still_ready(task))
}

fn interrupted_is_not_claimed(step: &Step<'_>) -> bool {
    let Some(Reply::Claimed(reply)) = step.reply() else { return true };
    reply.tasks.iter().all(|claimed| !step.before.interrupted.contains(&claimed.task))
}

fn budgets_stop_new_work(step: &Step<'_>) -> bool {
    let starts = match step.command() {
        Some(Command::Delegate(_) | Command::Prepare(_)) => true,
        Some(Command::Resume(_) | Command::Retry(_)) => step.named().is_some_and(Task::is_completed),
        _ => false,
    };
    // A `retry` may raise the budget, so the limits are read after the step.
    let world = step.after();
    let named = step.named().and_then(|task| world.task(&task.id));
    let mut above = std::iter::successors(named, |task| world.task(&task.parent.as_ref()?.task));
    !starts
        || above.all(|task| {
            let (limits, spent) = (task.allowance(), task.spent_tree);
            limits.max_usd.is_none_or(|budget| spent.usd < budget)
                && limits.max_tokens.is_none_or(|budget| spent.tokens_in + spent.tokens_out < budget)
        })
}

fn refusals_change_nothing(step: &Step<'_>) -> bool {
    step.changed.is_none() || step.refusal().is_none() && !step.replayed
}
