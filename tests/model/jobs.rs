//! What every step must keep true of questions, steps, workers and `stuck`.

use batonlog_core::{Cause, Command, Link, Outcome, Reply, StepState, Task, TaskId, Time, View};

use crate::faults;
use crate::queues::Wanted;
use crate::safety::Invariant;
use crate::world::{Step, World};

/// The invariants of a step that changed something.
pub const OF_CHANGES: &[(&str, Invariant)] = &[
    ("nothing is stuck unseen", nothing_is_stuck_unseen),
    ("two workers never own parts of one claimed tree, unless one is told to take", jobs_have_one_worker),
    ("a local question lasts no longer than its run, and none past its task", questions_close),
    ("the ready queue has just the ready tasks, oldest first", ready_queue_is_true),
    ("the queue of jobs has just the due roots, oldest first", due_queue_is_true),
    ("a cancelled child's parent gets the reason", reasons_are_delivered),
];

/// The invariants of every step, since a reply can mislead even when nothing is recorded.
pub const OF_REPLIES: &[(&str, Invariant)] = &[
    ("a begun step is never begun again without `again`", steps_begin_once),
    ("an answer never changes", answers_stand),
    ("a worker gets the root that has been due longest, and nothing else", workers_get_due_roots),
];

/// Asks `stuck` with no time passed, when it lists the least.
fn nothing_is_stuck_unseen(step: &Step<'_>) -> bool {
    let world = step.after();
    world.roots().all(|root| {
        let tree = || world.tree_of(&root.id);
        let open = || tree().filter(|task| !task.is_completed() && task.link() != Some(Link::Detached));
        let is_set_aside = |task: &Task| {
            task.is_stopped() || matches!(task.cause(), Some(Cause::Interrupted | Cause::Imported))
        };
        open().next().is_none()
            || tree().any(|task| world.runs(task))
            || world.ledger.due_roots(&Wanted::new()).any(|due| due.id == root.id)
            || open().any(is_set_aside)
            || faults::problems(world, Time::default(), step.fault)
                .iter()
                .any(|problem| tree().any(|task| task.id == problem.task))
    })
}

/// No step brings a second host into a claimed tree, but `resume` with `take`. A `retry` can find two hosts there
/// already, on the background children of a root that had ended. Nobody can claim that root until both let go.
fn jobs_have_one_worker(step: &Step<'_>) -> bool {
    let (before, after) = (step.before, step.after());
    matches!(step.command(), Some(Command::Resume(resume)) if resume.take == Some(true))
        || after.promises.jobs.iter().filter(|root| after.is_claimed(root)).all(|root| {
            let owners = after.owners_under(root);
            owners.len() <= 1 || owners == before.owners_under(root)
        })
}

fn questions_close(step: &Step<'_>) -> bool {
    step.tasks().all(|(was, now)| {
        let is_over = now.is_completed() || was.link() != now.link() && now.link() == Some(Link::Detached);
        let keeps_its_run = now.owner().is_some() && was.run == now.run;
        let is_answered = |name| step.after().promises.answer(&now.id, name).is_some();
        let stays = |local: bool| !is_over && (!local || keeps_its_run);
        now.questions.iter().all(|open| stays(open.local) && !is_answered(&open.name))
            && was.questions.iter().filter(|open| stays(open.local)).all(|open| {
                let may_answer = !open.local || step.caller().is_some_and(|caller| was.is_owned_by(caller));
                now.questions.contains(open) || is_answered(&open.name) && may_answer
            })
    })
}

/// Whether a queue has just the tasks that `belongs` picks, with those that it had before still in front and in order.
/// Each label that a task has must give the same queue, less the tasks without that label.
fn queue_is_true(
    step: &Step<'_>,
    queue: fn(&World, &Wanted) -> Vec<TaskId>,
    belongs: fn(&World, &Task) -> bool,
) -> bool {
    let world = step.after();
    let (had, has) = (queue(step.before, &Wanted::new()), queue(world, &Wanted::new()));
    let kept = Vec::from_iter(had.into_iter().filter(|id| has.contains(id)));
    let mut labels = world.tasks.iter().flat_map(|task| task.labels.iter());
    world
        .tasks
        .iter()
        .all(|task| has.iter().filter(|id| **id == task.id).count() == usize::from(belongs(world, task)))
        && has.starts_with(&kept)
        && labels.all(|(name, value)| {
            let wanted = Wanted::from([(name.clone(), value.clone())]);
            queue(world, &wanted)
                .iter()
                .eq(has.iter().filter(|id| world.task(id).unwrap().labels.include(&wanted)))
        })
}

fn ready_queue_is_true(step: &Step<'_>) -> bool {
    queue_is_true(
        step,
        |world, wanted| world.ledger.ready(wanted).map(|task| task.id.clone()).collect(),
        World::is_ready,
    )
}

fn due_queue(world: &World, wanted: &Wanted) -> Vec<TaskId> {
    world.ledger.due_roots(wanted).map(|root| root.id.clone()).collect()
}

fn due_queue_is_true(step: &Step<'_>) -> bool {
    queue_is_true(step, due_queue, World::is_due)
}

fn reasons_are_delivered(step: &Step<'_>) -> bool {
    let (Some(Command::Cancel(cancel)), Some(child)) = (step.command(), step.named()) else { return true };
    let world = step.after();
    child.reports_to().filter(|_| !child.is_completed()).is_none_or(|parent| {
        let inbox = world.ledger.inbox(world.task(parent).unwrap()).unwrap();
        inbox.last().is_some_and(|last| last.outcome == Outcome::Cancelled && last.reason == cancel.reason)
    })
}

fn steps_begin_once(step: &Step<'_>) -> bool {
    let (Some(Command::Step(sent)), Some(Reply::Stepped(reply))) = (step.command(), step.reply()) else {
        return true;
    };
    let found = step.before.promises.step(&sent.task, &sent.name);
    let goes_ahead = match sent.begun {
        Some(true) => found == StepState::New || found == StepState::InDoubt && sent.again == Some(true),
        _ => found != StepState::Done,
    };
    (reply.state, reply.applied) == (found, goes_ahead)
}

fn answers_stand(step: &Step<'_>) -> bool {
    let first = |task, question| step.before.promises.answer(task, question);
    let reply_agrees = match (step.command(), step.reply()) {
        (Some(Command::Ask(ask)), Some(Reply::Asked(reply))) => {
            reply.answer.as_ref().map(|answer| &answer.value) == first(&ask.task, &ask.question)
        }
        (Some(Command::Answer(answer)), Some(Reply::Applied(reply))) => {
            match first(&answer.task, &answer.question) {
                Some(first) => *first == answer.value && !reply.applied,
                None => reply.applied,
            }
        }
        _ => true,
    };
    reply_agrees
        && step.changed.iter().all(|world| {
            world.promises.answers.iter().all(|((task, question), first)| {
                world.ledger.answer(task, question).unwrap().is_some_and(|answer| answer.value == *first)
            })
        })
}

fn workers_get_due_roots(step: &Step<'_>) -> bool {
    let (Some(Command::Claim(claim)), Some(Reply::Claimed(reply))) = (step.command(), step.reply()) else {
        return true;
    };
    let mut taken = reply.tasks.iter().map(|claimed| &claimed.task);
    match claim.roots {
        Some(true) => taken.eq(due_queue(step.before, &claim.labels.clone().unwrap_or_default()).first()),
        _ => taken.all(|id| !step.before.is_claimed(step.before.task(id).unwrap().root())),
    }
}
