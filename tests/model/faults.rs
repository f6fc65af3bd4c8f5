//! The checker can fail: with a protection taken out of the rules, it finds the bug that would follow.

use std::sync::Arc;

use batonlog_core::rules::Decision;
use batonlog_core::{
    AskedQuestion, Code, Command, Event, Handoff, Host, HostId, Link, Lookup, Name, OpenQuestion, Receipt,
    Settings, Spent, Status, StepRow, Task, TaskId, Text, TextRef, Time, View, reply,
};
use batonlog_projections::{Problem, ProblemKind, State, Stuck};
use serde_json::{from_value, json};

use crate::bounds::{Bounds, Verb, Verb::*};
use crate::checker::Checker;
use crate::landmarks::Landmarks;
use crate::queues::Wanted;
use crate::world::World;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// Zoo Code's guard: a parent may delegate again only if its direct child is `interrupted`.
    DirectChildGuard,
    /// A completion is not checked against its task's run.
    NoRunFence,
    /// A completion reaches the parent, whatever has become of the link.
    NoLinkCheck,
    /// An abandoned task may still save its record, whole, as it knew it.
    NoOwnerCheck,
    /// Any host may say that a write did not land.
    NoWaitForWrite,
    /// A host leaves while another of its threads is writing.
    NoWaitInClose,
    /// A rollback stands, whatever lands after it.
    NoAmending,
    /// `stuck` says nothing of open questions.
    NoAskingInStuck,
    /// `resume` does not look at who owns the rest of a job.
    NoJobFence,
    /// A step in doubt is taken not to have happened.
    GuessedStep,
    /// A question stays open after its answer.
    LastAnswerWins,
    /// `suspend` waits for mail, whatever questions it names.
    ForgottenQuestions,
    /// A worker is given any root that has no owner.
    NoDueCheck,
}

/// What the production `stuck` lists at this time, with at most one fault.
pub fn problems(world: &World, now: Time, fault: Option<Fault>) -> Vec<Problem> {
    let mut problems = world.ledger.problems(&Stuck::default(), now).unwrap();
    problems.retain(|problem| (fault, problem.kind) != (Some(Fault::NoAskingInStuck), ProblemKind::Asking));
    problems
}

/// The production rules, with at most one fault.
pub fn decide(world: &World, caller: &Host, command: &Command, fault: Option<Fault>) -> Decision {
    let new_id = || world.fresh_id();
    let Some(fault) = fault else {
        return batonlog_replay::decide(&world.ledger, caller, command, &new_id).unwrap();
    };
    let mut command = command.clone();
    if let (Fault::NoRunFence, Command::Complete(complete)) = (fault, &mut command) {
        complete.run = None;
    }
    if let (Fault::NoAmending, Command::Reconcile(reconcile)) = (fault, &mut command) {
        reconcile.amend = None;
    }
    if let (Fault::ForgottenQuestions, Command::Suspend(suspend)) = (fault, &mut command) {
        suspend.questions = None;
    }
    let view = Misled { state: &world.ledger, fault, command: &command, caller: caller.id };
    let mut decision = batonlog_replay::decide(&view, caller, &command, &new_id).unwrap();
    if let (Fault::NoOwnerCheck, Command::Switch(switch), Err(refusal)) = (fault, &command, &decision.outcome)
        && refusal.code == Code::NotOwner
        && let Some(task) = world.task(&switch.task).filter(|task| task.link() == Some(Link::Detached))
    {
        decision.events = vec![whole_record(task)];
        decision.outcome = Ok(from_value::<reply::Accepted>(json!({})).unwrap().into());
    }
    decision
}

/// Only an import writes a whole record, link and all.
fn whole_record(task: &Task) -> Event {
    let parent = task.parent.as_ref().map(|parent| &parent.task);
    from_value(json!({
        "kind": "imported", "task": task.id, "parent": parent, "link": parent.map(|_| Link::Awaited),
        "context": task.context, "completed": false, "spent": task.spent,
    }))
    .unwrap()
}

/// Shows the rules the state as a faulty check would take it.
struct Misled<'a> {
    state: &'a State,
    fault: Fault,
    command: &'a Command,
    caller: HostId,
}

impl View for Misled<'_> {
    fn handoffs_of(&self, task: &Task) -> Lookup<Vec<TaskId>> {
        self.state.handoffs_of(task)
    }

    fn extent(&self) -> (u64, u64) {
        self.state.extent()
    }

    fn is_running(&self, task: &Task) -> Lookup<bool> {
        match self.fault {
            Fault::DirectChildGuard => Ok(task.status() != Status::Interrupted),
            _ => self.state.is_running(task),
        }
    }

    fn task(&self, id: &TaskId) -> Lookup<Option<Arc<Task>>> {
        let mut task = self.state.task(id)?;
        if let (Fault::NoLinkCheck, Command::Complete(_), Some(task)) = (self.fault, self.command, &mut task)
        {
            Arc::make_mut(task).parent.iter_mut().for_each(|parent| parent.link = Link::Awaited);
        }
        if let (Fault::LastAnswerWins, Command::Answer(answer), Some(task)) =
            (self.fault, self.command, &mut task)
        {
            let (name, asked) = (answer.question.clone(), Time::default());
            Arc::make_mut(task).questions.push(OpenQuestion {
                name,
                text: None,
                data: None,
                local: false,
                asked,
            });
        }
        Ok(task)
    }

    fn handoff(&self, child: &TaskId) -> Lookup<Option<Arc<Handoff>>> {
        let mut handoff = self.state.handoff(child)?;
        if let (Fault::NoWaitForWrite, Command::Reconcile(_), Some(handoff)) =
            (self.fault, self.command, &mut handoff)
        {
            Arc::make_mut(handoff).host = self.caller;
        }
        Ok(handoff)
    }

    fn receipt(&self, key: &Name) -> Lookup<Option<Arc<Receipt>>> {
        self.state.receipt(key)
    }

    fn children(&self, task: &Task) -> Lookup<Vec<TaskId>> {
        self.state.children(task)
    }

    fn text(&self, text: Option<TextRef>) -> Lookup<Option<Text>> {
        self.state.text(text)
    }

    fn settings(&self) -> &Settings {
        self.state.settings()
    }

    fn host(&self, id: HostId) -> Option<&Arc<Host>> {
        self.state.host(id)
    }

    fn owned_by(&self, host: HostId) -> Vec<TaskId> {
        self.state.owned_by(host)
    }

    fn ready(&self, labels: &Wanted) -> impl Iterator<Item = Arc<Task>> {
        self.state.ready(labels)
    }

    fn due_roots(&self, labels: &Wanted) -> impl Iterator<Item = Arc<Task>> {
        let mut roots = Vec::from_iter(self.state.due_roots(labels));
        if self.fault == Fault::NoDueCheck {
            roots.extend(
                self.state
                    .live_tasks()
                    .into_iter()
                    .filter(|task| task.parent.is_none() && task.cause().is_some()),
            );
        }
        roots.into_iter()
    }

    fn owners_under(&self, root: &TaskId) -> impl Iterator<Item = HostId> {
        self.state.owners_under(root).filter(|_| self.fault != Fault::NoJobFence)
    }

    fn question(&self, task: &TaskId, name: &Name) -> Lookup<Option<AskedQuestion>> {
        let question = self.state.question(task, name)?;
        Ok(match (self.fault, self.command) {
            (Fault::LastAnswerWins, Command::Answer(_)) => question.map(|_| AskedQuestion::Unanswered),
            _ => question,
        })
    }

    fn step(&self, task: &TaskId, name: &Name) -> Lookup<Option<StepRow>> {
        let row = self.state.linked(task)?;
        let is_kept =
            |step: &StepRow| self.fault != Fault::GuessedStep || step.done || row.is_in_run(step.run);
        Ok(self.state.step(task, name)?.filter(is_kept))
    }

    fn spent_tree(&self, task: &Task) -> Lookup<Spent> {
        self.state.spent_tree(task)
    }

    fn ready_under(&self, root: &TaskId) -> Vec<TaskId> {
        self.state.ready_under(root)
    }

    fn first_due(&self) -> Option<(Time, &TaskId)> {
        self.state.first_due()
    }
}

/// Checks a fault's shortest counterexample. The bounds must pass without the fault, or the counterexample would
/// say nothing of it.
fn assert_shortest(
    fault: Fault,
    (tasks, windows): (usize, usize),
    verbs: &'static [Verb],
    expected: &[&str],
) {
    let bounds = Bounds { name: "faulty", tasks, windows, verbs };
    let explore = |fault| Checker::new(bounds.clone(), fault, Arc::new(Landmarks::new())).explore();
    assert_eq!(explore(None).err(), None);
    let counterexample = explore(Some(fault)).expect_err("the fault went unseen");
    println!("{counterexample}");
    assert_eq!(counterexample.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn a_guard_on_the_direct_child_gives_the_dead_chain() {
    let expected = [
        "a delegate parent=A",
        "a delegate parent=B",
        "a kill task=C",
        "=> A is stuck: `a delegate parent=A` gets: task B is delegated on host a, and A waits on it",
    ];
    assert_shortest(
        Fault::DirectChildGuard,
        (3, 2),
        &[Delegate, Complete, Kill, Resume, Abandon, End],
        &expected,
    );
}

#[test]
fn without_the_link_check_a_stale_completion_reaches_a_newer_delegation() {
    let expected = [
        "a delegate parent=A",
        "a kill task=B",
        "a delegate parent=A",
        "a resume task=B",
        "a complete result=B task=B",
        "=> broken: each end of an attached child is delivered once, to its own parent",
        "=> broken: a stale completion never changes a newer delegation",
    ];
    assert_shortest(Fault::NoLinkCheck, (3, 1), &[Delegate, Complete, Kill, Resume], &expected);
}

#[test]
fn without_the_run_fence_a_stale_completion_ends_a_newer_run() {
    let expected = [
        "a kill task=A",
        "a resume task=A",
        "a complete run=1 task=A",
        "=> broken: a stale completion never changes a newer delegation",
    ];
    assert_shortest(Fault::NoRunFence, (2, 1), &[Delegate, Kill, Resume, Stale], &expected);
}

#[test]
fn without_the_owner_check_a_late_write_undoes_an_abandon() {
    let expected = [
        "a delegate parent=A",
        "a kill task=B",
        "a abandon task=B",
        "a switch task=B",
        "=> broken: only its owner works on a task",
        "=> broken: detachment is final",
    ];
    assert_shortest(Fault::NoOwnerCheck, (2, 1), &[Delegate, Kill, Resume, Abandon, Switch], &expected);
}

#[test]
fn without_the_wait_a_write_in_flight_is_rolled_back() {
    let expected = [
        r#"a prepare before={"action":null,"awaiting":null,"children":[],"status":"active"} parent=A"#,
        "a kill task=A",
        "b reconcile child=B (tampering: None)",
        "=> broken: a write that may still land is never rolled back",
    ];
    assert_shortest(Fault::NoWaitForWrite, (2, 2), &[Kill, Resume, Verb::Handoff], &expected);
}

#[test]
fn a_close_that_does_not_wait_lets_a_write_in_flight_be_rolled_back() {
    let expected = [
        r#"a prepare before={"action":null,"awaiting":null,"children":[],"status":"active"} parent=A"#,
        "close a",
        "a reconcile child=B (tampering: None)",
        "=> broken: a write that may still land is never rolled back",
    ];
    assert_shortest(Fault::NoWaitInClose, (2, 1), &[End, Verb::Handoff], &expected);
}

#[test]
fn without_amending_the_write_of_a_host_that_was_cut_off_is_lost() {
    let expected = [
        r#"a prepare before={"action":null,"awaiting":null,"children":[],"status":"active"} parent=A"#,
        "a is cut off",
        "a reconcile child=B (tampering: None)",
        "the write for B lands",
        "=> the store awaits B, which the ledger will never have",
    ];
    assert_shortest(Fault::NoAmending, (2, 1), &[CutOff, Verb::Handoff], &expected);
}

#[test]
fn if_stuck_omits_questions_a_parked_job_goes_unseen() {
    let expected = [
        "a ask question=q task=A",
        r#"a suspend questions=["q"] task=A"#,
        "=> broken: nothing is stuck unseen",
    ];
    assert_shortest(Fault::NoAskingInStuck, (1, 1), &[Ask, Job], &expected);
}

#[test]
fn without_the_job_fence_two_workers_share_a_tree() {
    let expected = [
        "a delegate join=background parent=A",
        "kill a",
        "a claim roots=true",
        "b resume task=B",
        "=> broken: two workers never own parts of one claimed tree, unless one is told to take",
    ];
    assert_shortest(Fault::NoJobFence, (2, 2), &[Background, End, Resume, Job], &expected);
}

#[test]
fn a_guess_about_a_step_in_doubt_begins_it_twice() {
    let expected = [
        "a step begun=true name=s task=A",
        "a kill task=A",
        "a resume task=A",
        "a step begun=true name=s task=A",
        "=> broken: a begun step is never begun again without `again`",
    ];
    assert_shortest(Fault::GuessedStep, (1, 1), &[Kill, Resume, Step], &expected);
}

#[test]
fn a_question_that_stays_open_takes_a_second_answer() {
    let expected = [
        "a ask question=q task=A",
        "a answer question=q task=A value=true",
        "a answer question=q task=A value=false",
        "=> broken: an answer never changes",
    ];
    assert_shortest(Fault::LastAnswerWins, (1, 1), &[Ask], &expected);
}

#[test]
fn a_suspension_that_forgets_its_questions_sleeps_through_the_answer() {
    let expected = [
        "a ask question=q task=A",
        "a answer question=q task=A value=true",
        r#"a suspend questions=["q"] task=A"#,
        "=> broken: the ready queue has just the ready tasks, oldest first",
        "=> broken: the queue of jobs has just the due roots, oldest first",
    ];
    assert_shortest(Fault::ForgottenQuestions, (1, 1), &[Ask], &expected);
}

#[test]
fn without_the_due_check_a_worker_takes_a_parked_job() {
    let expected = [
        "a suspend task=A",
        "a claim roots=true",
        "=> broken: a worker gets the root that has been due longest, and nothing else",
    ];
    assert_shortest(Fault::NoDueCheck, (1, 1), &[Suspend, Job], &expected);
}
