//! Bounded recovery: no parent is ever stuck. It is checked by playing the way out from every state.

use batonlog_core::command::{Abandon, Abort, Delegate, Resume};
use batonlog_core::{Code, Command, HandoffState, TaskId};

use crate::actions::Action;
use crate::faults::Fault;
use crate::store::{Tampering, Write};
use crate::world::{WINDOWS, World};

/// Describes a task that cannot get free, if there is one. Every host must be able to free every task, unless
/// another live host owns the task.
pub fn stuck(world: &World, fault: Option<Fault>) -> Option<String> {
    world.tasks.iter().filter(|task| !task.is_completed()).find_map(|task| {
        let mut windows = (0..WINDOWS.len())
            .filter(|&window| task.owner().is_none() || task.is_owned_by(world.hosts[window].id));
        let why = windows.find_map(|window| WayOut { task: &task.id, window, fault }.play(world).err())?;
        Some(format!("{} is stuck: {why}", task.id))
    })
}

/// Describes a write that has landed after its rollback, and still has no child once a host has read the store again.
pub fn unamended(world: &World, fault: Option<Fault>) -> Option<String> {
    let rolled_back = world.handoffs.iter().filter(|handoff| handoff.state == HandoffState::RolledBack);
    let mut late = rolled_back.filter(|handoff| world.writes.get(&handoff.child) == Some(&Write::Landed));
    let lost = late.find(|handoff| {
        (0..WINDOWS.len()).any(|window| {
            let action = Action::Recover(window, handoff.child.clone());
            world.step(&action, fault).after().task(&handoff.child).is_none()
        })
    })?;
    Some(format!("the store awaits {}, which the ledger will never have", lost.child))
}

struct WayOut<'a> {
    task: &'a TaskId,
    window: usize,
    fault: Option<Fault>,
}

impl WayOut<'_> {
    /// `resume`, then `abort` or `reconcile`, then `delegate`, after an `abandon` of each child if the chain is held.
    /// The `resume` has `take` only in a job that another worker is running.
    fn play(&self, world: &World) -> Result<(), String> {
        let (root, host) = (world.task(self.task).unwrap().root(), world.hosts[self.window].id);
        let mut resume = Resume::new(self.task);
        if world.is_claimed(root) && world.owners_under(root).iter().any(|worker| *worker != host) {
            resume = resume.take(true);
        }
        let resumed = self.accept(world, &self.send(resume))?;
        let world = resumed.as_ref().unwrap_or(world);
        let Some(open) = world.handoffs.iter().find(|open| open.parent == *self.task && open.state.is_open())
        else {
            return self.delegate(world);
        };
        let settlings = match open.state {
            HandoffState::Prepared => vec![self.send(Abort::new(&open.child))],
            // The host cannot choose what it will find in the store.
            _ => Tampering::ALL.map(|how| Action::Reconcile(self.window, open.child.clone(), how)).into(),
        };
        settlings
            .iter()
            .try_for_each(|action| self.delegate(self.accept(world, action)?.as_ref().unwrap_or(world)))
    }

    fn delegate(&self, world: &World) -> Result<(), String> {
        let action = self.send(Delegate::new(self.task));
        let step = world.step(&action, self.fault);
        let (after, child) = (step.after(), world.fresh_id());
        let chain = after.chain_of(after.task(self.task).unwrap());
        let free = match step.refusal() {
            None => chain.iter().map(|below| &below.id).eq([&child]),
            Some(refusal) if refusal.code == Code::ChildRunning => {
                chain.iter().any(|below| after.runs(below))
            }
            Some(refusal) if refusal.code == Code::ChildSuspended && !chain.is_empty() => {
                let abandoned = self.accept(world, &self.send(Abandon::new(&chain[0].id)))?;
                return self.delegate(&abandoned.ok_or("`abandon` leaves a held chain as it was")?);
            }
            Some(refusal) => matches!(refusal.code, Code::TooDeep | Code::TooMany | Code::OverBudget),
        };
        let answer =
            || step.refusal().map_or("leaves other children awaited".into(), |no| format!("gets: {no}"));
        if free { Ok(()) } else { Err(format!("`{action}` {}", answer())) }
    }

    fn send(&self, command: impl Into<Command>) -> Action {
        Action::Send(self.window, Box::new(command.into()))
    }

    /// The world after an action that must not be refused, if it changed.
    fn accept(&self, world: &World, action: &Action) -> Result<Option<World>, String> {
        let step = world.step(action, self.fault);
        match step.refusal() {
            Some(refusal) => Err(format!("`{action}` gets: {refusal}")),
            None => Ok(step.changed),
        }
    }
}
