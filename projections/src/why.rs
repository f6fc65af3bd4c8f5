//! Answers "why is my task stuck?": what it waits on, whether that is alive, and the way on.

use std::sync::Arc;

use batonlog_core::rules::Ruling;
use batonlog_core::{Cause, Handoff, HandoffState, Lookup, Moment, Standing, Task, TaskId, View};
use serde::{Deserialize, Serialize};

use crate::State;

/// The text describes this many tasks of a chain. The lists are always whole.
const LINES_MAX: usize = 20;

/// What a task waits on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Why {
    /// The tasks of its chain that are running.
    pub running: Vec<TaskId>,
    /// Its whole chain, if none is.
    pub dead: Vec<TaskId>,
    /// The child of its open handoff.
    pub handoff: Option<TaskId>,
    /// Commands that would each move it on.
    pub remedies: Vec<Remedy>,
    /// The same for a person.
    pub text: String,
}

/// A command that would move a task on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Remedy {
    /// Resume this task.
    Resume(TaskId),
    /// Abandon this child.
    Abandon(TaskId),
    /// Reconcile the handoff to this child.
    Reconcile(TaskId),
}

impl State {
    /// Answers `why`.
    pub fn why(&self, id: &TaskId) -> Ruling<Why> {
        let task = self.find(id)?;
        let chain: Vec<_> = self.chain(&task).collect::<Lookup<_>>()?;
        let mut running = Vec::new();
        for below in &chain {
            running.extend(self.is_running(below)?.then(|| below.id.clone()));
        }
        let dead =
            if running.is_empty() { chain.iter().map(|task| task.id.clone()).collect() } else { Vec::new() };

        let mut lines = Vec::new();
        for below in [&task].into_iter().chain(&chain).take(LINES_MAX) {
            let indent = "  ".repeat((below.depth - task.depth) as usize);
            lines.push(format!("{indent}{}", self.describe(below)?));
        }
        if let Some(more @ 1..) = (chain.len() + 1).checked_sub(LINES_MAX) {
            lines.push(format!("  and {more} more"));
            // The advice names this task, and its line is the one that says why the chain runs or stopped.
            let named =
                |below: &Arc<Task>| running.first().map_or(below.awaiting.is_empty(), |id| *id == below.id);
            if let Some(at) = chain.iter().position(named).filter(|at| at + 1 >= LINES_MAX) {
                lines.push(format!("  among them, {}", self.describe(&chain[at])?));
            }
        }
        let (advice, remedies) = advise(&task, self.open_handoff(&task)?.as_deref(), &chain, &running);
        lines.extend(advice);
        Ok(Why { running, dead, handoff: task.handoff.clone(), remedies, text: lines.join("\n") })
    }

    fn describe(&self, task: &Task) -> Lookup<String> {
        let (id, status) = (&task.id, task.status());
        let standing = match &task.standing {
            Standing::Owned { host, .. } => {
                format!("host {} has had it since {}", host.name, when(task.since))
            }
            // Its time is the one that the other tool gave.
            Standing::Idle { cause: Cause::Imported, .. } => {
                format!(
                    "it was imported at #{}, and last changed {:.19}Z",
                    task.since.position, task.since.time
                )
            }
            Standing::Idle { cause, former } => {
                let host =
                    former.as_ref().map_or("its host".to_owned(), |host| format!("its host, {},", host.name));
                format!("{} at {}", idle_because(*cause, &host), when(task.since))
            }
            Standing::Ended { outcome, .. } => {
                format!("its outcome is {outcome}, since {}", when(task.since))
            }
        };
        let mut line = match task.awaiting.values().next() {
            Some(first) => {
                let others = task.awaiting.len() - 1;
                let others = if others > 0 { format!(" and {others} more") } else { String::new() };
                let since = when(self.linked(first)?.created);
                format!("{id} is {status}: it waits on {first}{others}, since {since}")
            }
            None if task.cause().is_some() => format!("{id} is {status} and not running: {standing}"),
            None => format!("{id} is {status}: {standing}"),
        };
        if let Some(handoff) = self.open_handoff(task)? {
            line += &format!("; its handoff to {} is {}", handoff.child, handoff.state);
        }
        Ok(line)
    }
}

fn when(moment: Moment) -> String {
    format!("#{} ({:.19}Z)", moment.position, moment.time)
}

fn idle_because(cause: Cause, host: &str) -> String {
    match cause {
        Cause::HostDied => format!("{host} died"),
        Cause::HostLeft => format!("{host} left"),
        Cause::ChainDead => "its dead chain was severed".into(),
        Cause::NotStarted => "its handoff was rolled forward, with nobody to start it,".into(),
        Cause::Degraded => "its handoff was degraded".into(),
        _ => format!("it was {cause}"),
    }
}

fn advise(
    task: &Task,
    handoff: Option<&Handoff>,
    chain: &[Arc<Task>],
    running: &[TaskId],
) -> (Option<String>, Vec<Remedy>) {
    let id = &task.id;
    if let Some(Handoff { child, state, .. }) = handoff {
        if *state == HandoffState::Prepared {
            return (Some(format!("Its host is writing the handoff to {child}. Wait for it.")), Vec::new());
        }
        let advice = format!("{id} cannot delegate or complete until the handoff to {child} is reconciled.");
        return (Some(advice), vec![Remedy::Reconcile(child.clone())]);
    }
    if let Some(first) = running.first() {
        return (
            Some(format!("{first} is running, so {id} is not stuck. Wait for it, or cancel it.")),
            Vec::new(),
        );
    }
    let Some(leaf) = chain.iter().find(|task| task.awaiting.is_empty()).map(|leaf| &leaf.id) else {
        return match task.cause() {
            Some(_) => (
                Some(format!("It waits on nothing. Resume {id} to go on.")),
                vec![Remedy::Resume(id.clone())],
            ),
            None => (None, Vec::new()),
        };
    };
    let children = match task.awaiting.len() {
        1 => chain[0].id.to_string(),
        count => format!("its {count} awaited children"),
    };
    let again = if task.owner().is_some() { "" } else { "be resumed and " };
    let advice = format!(
        "Nothing in this chain is running. Resume {leaf} to go on, or abandon {children} to stop waiting.\n\
         {id} can also {again}delegate again, which severs the chain."
    );
    let abandon = task.awaiting.values().cloned().map(Remedy::Abandon);
    (Some(advice), [Remedy::Resume(leaf.clone())].into_iter().chain(abandon).collect())
}
