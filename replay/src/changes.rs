//! Folds one commit into a state, and reports which tasks it changed.

use std::collections::BTreeSet;

use batonlog_core::{Commit, Event, Lookup, TaskId, Unavailable, View};
use batonlog_projections::{Glance, State};

/// Folds in a commit, which must be the next.
pub fn replay(state: &mut State, commit: &Commit) -> Lookup<()> {
    let next = state.now().position + 1;
    // A trimmed log begins with a remnant, at any position.
    if commit.position != next && (next > 1 || commit.remnant().is_none()) {
        return Err(Unavailable(format!("commit {} is where {next} should be", commit.position)));
    }
    state.apply(commit)
}

/// What one commit did to one task.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// The task.
    pub task: TaskId,
    /// The task before the commit, or `None` if the commit created it.
    pub before: Option<Glance>,
    /// The task after the commit.
    pub after: Glance,
}

/// Like [`replay`], but also returns the tasks that changed, in order of creation.
pub fn replay_with_changes(state: &mut State, commit: &Commit) -> Lookup<Vec<Change>> {
    let mut affected = BTreeSet::new();
    for event in &commit.events {
        let Some(id) = event.task() else { continue };
        affected.insert(id.clone());
        affected.extend(state.task(id)?.and_then(|task| task.parent.clone()).map(|parent| parent.task));
        affected.extend(state.handoff(id)?.map(|handoff| handoff.parent.clone()));
        if matches!(
            event,
            Event::StepDone { .. } | Event::Completed { .. } | Event::Answered { .. } | Event::Retried { .. }
        ) {
            affected.extend(state.crashed_in_tree_of(id)?);
        }
        if let Event::Delegated { parent, .. }
        | Event::Prepared { parent, .. }
        | Event::Imported { parent: Some(parent), .. } = event
        {
            affected.insert(parent.clone());
        }
    }
    let glance = |id: &TaskId| Ok(state.task(id)?.map(|task| Glance::from(&*task)));
    let before: Vec<_> = affected.iter().map(glance).collect::<Lookup<_>>()?;
    replay(state, commit)?;
    let mut changes = Vec::new();
    for (id, before) in affected.into_iter().zip(before) {
        let Some(task) = state.task(&id)? else { continue };
        let after = Glance::from(&*task);
        if before.as_ref() != Some(&after) {
            changes.push((task.serial, Change { task: id, before, after }));
        }
    }
    changes.sort_by_key(|(serial, _)| *serial);
    Ok(changes.into_iter().map(|(_, change)| change).collect())
}
