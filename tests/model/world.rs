//! A state of the model, and a step from it. The model's ledger is the production `State`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use batonlog_core::command::{Configure, Start};
use batonlog_core::rules::HostEnd;
use batonlog_core::{
    Command, Commit, Event, Handoff, HandoffState, Host, HostId, Intent, Link, Moment, Outcome, Refusal,
    Reply, Task, TaskId, Time, Verdict,
};
use batonlog_projections::State;
use batonlog_replay::{commit_of, end_of, expiry_of, replay};

use crate::actions::{Action, CATALOG};
use crate::faults::{self, Fault};
use crate::promises::Promises;
use crate::store::{self, Tampering, Write};

pub const WINDOWS: [&str; 2] = ["a", "b"];

#[derive(Clone)]
pub struct World {
    pub ledger: State,
    /// The ledger's tasks and handoffs, in order.
    pub tasks: Vec<Arc<Task>>,
    pub handoffs: Vec<Arc<Handoff>>,
    /// The live host in each window.
    pub hosts: [Host; 2],
    /// The write of each open handoff, and of each that was rolled back under it, by its child.
    pub writes: BTreeMap<TaskId, Write>,
    /// The tasks that an `interrupt` has reached, and that nobody has resumed by name or retried since.
    pub interrupted: BTreeSet<TaskId>,
    pub promises: Promises,
}

/// An action, and all that came of it.
pub struct Step<'a> {
    pub before: &'a World,
    pub action: &'a Action,
    pub fault: Option<Fault>,
    /// The command, if the action sent one, with its sender and its answer.
    pub sent: Option<(HostId, Command, Result<Reply, Refusal>)>,
    pub replayed: bool,
    pub events: Vec<Event>,
    /// What the store held, if the action read it.
    pub truth: Option<Verdict>,
    /// The world after the step, or `None` if nothing changed.
    pub changed: Option<World>,
}

/// A host's id is its window, and the position at which it opened.
fn open(window: usize, position: u64) -> Host {
    let id = u128::from(position) << 8 | window as u128;
    Host::new(HostId::from_bytes(id.to_be_bytes()), WINDOWS[window].into(), 0)
}

impl World {
    /// Host a owns the root A, whose profile is the current one.
    pub fn new() -> Self {
        let (tasks, handoffs, writes, interrupted, promises) = Default::default();
        let mut world = Self {
            ledger: State::default(),
            tasks,
            handoffs,
            hosts: [open(0, 0), open(1, 0)],
            writes,
            interrupted,
            promises,
        };
        for command in
            [Configure::new().current(Intent::set("big")).into(), Start::new().catalog(&*CATALOG).into()]
        {
            world = world.step(&Action::Send(0, Box::new(command)), None).changed.unwrap();
        }
        world
    }

    pub fn step<'a>(&'a self, action: &'a Action, fault: Option<Fault>) -> Step<'a> {
        let (sent, truth, changed) = (None, None, None);
        let mut step =
            Step { before: self, action, fault, sent, replayed: false, events: Vec::new(), truth, changed };
        match action {
            Action::Send(window, command) => step.send(&self.hosts[*window], (**command).clone(), fault),
            Action::Reconcile(window, child, tampering) => {
                // A settled handoff's write is taken to have landed, which is all the same to its verdict.
                let write = self.writes.get(child).copied().unwrap_or(Write::Landed);
                step.truth = Some(tampering.truth(write));
                let reconcile = store::read(self.handoff(child).unwrap(), write, *tampering);
                step.send(&self.hosts[*window], reconcile.into(), fault);
            }
            Action::Recover(window, child) => {
                let write = self.writes.get(child).copied().unwrap_or(Write::Lost);
                step.truth = Some(Tampering::None.truth(write));
                let reconcile = store::read(self.handoff(child).unwrap(), write, Tampering::None);
                step.send(&self.hosts[*window], reconcile.own(false).amend(true).into(), fault);
            }
            Action::End(window, HostEnd::Left) if fault == Some(Fault::NoWaitInClose) => {
                step.end(*window, HostEnd::Left, Write::InFlight)
            }
            Action::End(window, end) => step.end(*window, *end, Write::Lost),
            Action::CutOff(window) => step.end(*window, HostEnd::Died, Write::Adrift),
            Action::Expire => {
                let late = Moment { time: Time::from_micros(i64::MAX), ..self.next() };
                if let Some(mut commit) = expiry_of(&self.ledger, late).unwrap() {
                    // Every commit has one time, which keeps the model finite.
                    commit.time = Time::default();
                    step.record(commit);
                }
            }
            Action::Land(child) => {
                step.changed.insert(self.clone()).writes.insert(child.clone(), Write::Landed);
            }
        }
        step
    }

    fn next(&self) -> Moment {
        Moment { position: self.ledger.now().position + 1, time: Time::default() }
    }

    fn leave_write(&mut self, child: &TaskId, left: Write) {
        if let Some(write @ Write::InFlight) = self.writes.get_mut(child) {
            *write = left;
        }
    }

    pub fn ids_used(&self) -> usize {
        self.tasks.len() + self.handoffs.iter().filter(|handoff| self.task(&handoff.child).is_none()).count()
    }

    /// A, B, C and so on.
    pub fn fresh_id(&self) -> TaskId {
        char::from(b'A' + self.ids_used() as u8).to_string().into()
    }

    pub fn task(&self, id: &TaskId) -> Option<&Task> {
        self.tasks.iter().map(|task| &**task).find(|task| task.id == *id)
    }

    pub fn handoff(&self, child: &TaskId) -> Option<&Handoff> {
        self.handoffs.iter().map(|handoff| &**handoff).find(|handoff| handoff.child == *child)
    }

    // The next three restate the manual's terms from links and owners alone, so that no invariant
    // takes the word of the code that it checks.

    pub fn awaited_by<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Task> {
        self.tasks.iter().map(|child| &**child).filter(|child| {
            !child.is_completed()
                && child.parent.as_ref().is_some_and(|tie| tie.link == Link::Awaited && tie.task == task.id)
        })
    }

    pub fn chain_of<'a>(&'a self, task: &'a Task) -> Vec<&'a Task> {
        let mut chain: Vec<_> = self.awaited_by(task).collect();
        let mut at = 0;
        while let Some(&below) = chain.get(at) {
            chain.extend(self.awaited_by(below));
            at += 1;
        }
        chain
    }

    pub fn runs(&self, task: &Task) -> bool {
        task.owner().is_some() && self.awaited_by(task).next().is_none()
            || self.handoffs.iter().any(|open| open.parent == task.id && open.state == HandoffState::Prepared)
    }
}

impl Step<'_> {
    fn send(&mut self, caller: &Host, command: Command, fault: Option<Fault>) {
        let mut decision = faults::decide(self.before, caller, &command, fault);
        self.replayed = decision.replayed.is_some();
        let only_a_refusal =
            |event: &Event| matches!(event, Event::HostJoined { .. } | Event::Refused { .. });
        // Most commands are refused, and recording that gives no new world.
        if (decision.keyed.is_some() || !decision.events.iter().all(only_a_refusal))
            && let Some(commit) = commit_of(&mut decision, self.before.next(), caller.id, 0)
        {
            let before = self.before;
            let after = self.record(commit);
            decision.outcome.iter().for_each(|reply| after.promises.note(&command, reply));
            match (&command, &decision.outcome) {
                (_, Ok(Reply::Prepared(reply))) => {
                    after.writes.insert(reply.task.clone(), Write::InFlight);
                }
                (Command::Interrupt(interrupt), _) => {
                    let named = before.task(&interrupt.task).unwrap();
                    after.interrupted.extend(
                        before.chain_of(named).into_iter().chain([named]).map(|task| task.id.clone()),
                    );
                }
                (Command::Resume(resume), _) => _ = after.interrupted.remove(&resume.task),
                (Command::Retry(retry), _) => _ = after.interrupted.remove(&retry.task),
                (Command::CommitFailed(report), _) => after.leave_write(&report.child, Write::Lost),
                _ => {}
            }
            for handoff in after.handoffs.iter().filter(|handoff| !handoff.state.is_open()) {
                let may_be_late =
                    matches!(after.writes.get(&handoff.child), Some(Write::Adrift | Write::Landed));
                if handoff.state != HandoffState::RolledBack || !may_be_late {
                    after.writes.remove(&handoff.child);
                }
            }
        }
        self.sent = Some((caller.id, command, decision.outcome));
    }

    /// Records the end of a window's host, whose writes in flight are `left` so.
    fn end(&mut self, window: usize, end: HostEnd, left: Write) {
        let (before, host) = (self.before, self.before.hosts[window].id);
        if let Some(commit) = end_of(&before.ledger, host, end, before.next()).unwrap() {
            let after = self.record(commit);
            after.hosts[window] = open(window, before.next().position);
            let its_own = before.handoffs.iter().filter(|handoff| handoff.host == host);
            its_own.for_each(|handoff| after.leave_write(&handoff.child, left));
        }
    }

    fn record(&mut self, commit: Commit) -> &mut World {
        let mut ledger = self.before.ledger.clone();
        replay(&mut ledger, &commit).unwrap();
        let committer = commit.host;
        self.events = commit.events;
        let (tasks, handoffs) = (ledger.all_tasks().unwrap(), ledger.all_handoffs().unwrap());
        let (hosts, writes) = (self.before.hosts.clone(), self.before.writes.clone());
        let mut promises = self.before.promises.clone();
        self.before.tasks.iter().zip(&tasks).for_each(|(was, now)| promises.follow(was, now));
        for event in &self.events {
            let Event::Delivered { task, delivery, .. } = event else { continue };
            let root = self.before.task(self.before.task(task).unwrap().root()).unwrap();
            let is_news = match delivery.outcome {
                Outcome::Cancelled => !root.is_owned_by(committer),
                outcome => matches!(outcome, Outcome::TimedOut | Outcome::Abandoned),
            };
            if is_news && promises.jobs.contains(&root.id) && !root.is_completed() {
                promises.jobs_with_news.insert(root.id.clone());
            }
        }
        self.changed.insert(World {
            ledger,
            tasks,
            handoffs,
            hosts,
            writes,
            interrupted: self.before.interrupted.clone(),
            promises,
        })
    }

    pub fn after(&self) -> &World {
        self.changed.as_ref().unwrap_or(self.before)
    }

    pub fn caller(&self) -> Option<HostId> {
        self.sent.as_ref().map(|(caller, ..)| *caller)
    }

    pub fn command(&self) -> Option<&Command> {
        self.sent.as_ref().map(|(_, command, _)| command)
    }

    pub fn reply(&self) -> Option<&Reply> {
        self.sent.as_ref()?.2.as_ref().ok()
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.sent.as_ref()?.2.as_ref().err()
    }

    /// The task that the command named, as it was.
    pub fn named(&self) -> Option<&Task> {
        self.before.task(self.command()?.task()?)
    }

    /// The tasks that existed before the step, each as it was before and after.
    pub fn tasks(&self) -> impl Iterator<Item = (&Task, &Task)> {
        self.before.tasks.iter().map(|was| (&**was, self.after().task(&was.id).expect("no task vanishes")))
    }

    /// The handoff that this step settled in that state, as it is now.
    pub fn settled(&self, state: HandoffState) -> Option<&Handoff> {
        let elsewhere = self.before.handoffs.iter().filter(|handoff| handoff.state != state);
        elsewhere.filter_map(|was| self.after().handoff(&was.child)).find(|now| now.state == state)
    }
}
