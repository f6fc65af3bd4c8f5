//! Plans recovery: finds handoffs in doubt, tasks that nobody is running, and results that nobody has acknowledged.

use std::collections::BTreeSet;
use std::sync::Arc;

use batonlog_core::command::Reconcile;
use batonlog_core::rules::RuleResult;
use batonlog_core::{Cause, Delivery, HandoffState, Host, Link, Lookup, Standing, Status, Task, TaskId};
use batonlog_projections::{HandoffInfo, State};
use serde::{Deserialize, Serialize};

use crate::steps::{StepInDoubt, steps_in_doubt};
use crate::{commit_of, decide};

/// What a host needs to know at start-up. The report follows from the state alone, so asking again is harmless.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Recovery {
    /// Hosts that died, and left tasks that nobody has taken since.
    pub dead_hosts: Vec<Host>,
    /// Handoffs that were in doubt, each with its verdict if it has one now, and those with a child to discard.
    pub handoffs: Vec<HandoffInfo>,
    /// Steps that were begun by a run which has lost its task. The next owner must find out whether they happened.
    pub steps: Vec<StepInDoubt>,
    /// Roots and attached children that are interrupted, or suspended and have what they waited for. Resume them.
    pub resumable: Vec<TaskId>,
    /// Tasks that wait on chains in which nothing is running or suspended.
    pub dead_chains: Vec<DeadChain>,
    /// Results that their parents have not acknowledged.
    pub unacknowledged: Vec<Unacknowledged>,
}

/// The highest task that waits on a dead chain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DeadChain {
    /// The task that waits.
    pub task: TaskId,
    /// The tasks that the task waits on, at any depth.
    pub chain: Vec<TaskId>,
}

/// A task's inbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Unacknowledged {
    /// The parent.
    pub task: TaskId,
    /// The deliveries that the parent has not acknowledged.
    pub inbox: Vec<Delivery>,
}

/// The report as it would be once `caller` had sent these commands. Nothing is changed.
pub fn plan_recovery(state: &State, caller: &Host, reconciliations: &[Reconcile]) -> RuleResult<Recovery> {
    let unsettled =
        state.live_handoffs().into_iter().filter(|handoff| handoff.state != HandoffState::Prepared);
    let mut state = std::borrow::Cow::Borrowed(state);
    for reconcile in reconciliations {
        let mut decision = decide(&*state, caller, &reconcile.clone().into(), &|| reconcile.child.clone())?;
        if let Some(commit) = commit_of(&mut decision, state.now(), caller.id, 0) {
            state.to_mut().apply_unlogged(commit)?;
        }
        decision.outcome?;
    }
    let tasks = state.live_tasks();
    let resumable = |task: &&Arc<Task>| {
        task.is_ready() || task.status() == Status::Interrupted && task.link() != Some(Link::Detached)
    };
    let inbox = |task: &Arc<Task>| Ok(Unacknowledged { task: task.id.clone(), inbox: state.inbox(task)? });
    Ok(Recovery {
        dead_hosts: dead_hosts(&tasks),
        handoffs: unsettled.map(|handoff| state.handoff_info(&handoff.child)).collect::<RuleResult<_>>()?,
        steps: steps_in_doubt(&tasks),
        resumable: tasks.iter().filter(resumable).map(|task| task.id.clone()).collect(),
        dead_chains: state.dead_chains(&tasks)?.into_iter().map(dead_chain).collect(),
        unacknowledged: state.tasks_with_an_inbox()?.iter().map(inbox).collect::<Lookup<_>>()?,
    })
}

fn dead_hosts(tasks: &[Arc<Task>]) -> Vec<Host> {
    let hosts = tasks.iter().filter_map(|task| match &task.standing {
        Standing::Idle { cause: Cause::HostDied, former, .. } => former.as_deref(),
        _ => None,
    });
    hosts.collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

fn dead_chain((task, chain): (Arc<Task>, Vec<Arc<Task>>)) -> DeadChain {
    DeadChain { task: task.id.clone(), chain: chain.iter().map(|below| below.id.clone()).collect() }
}
