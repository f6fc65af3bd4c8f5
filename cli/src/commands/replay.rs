use batonlog_core::{Commit, Lookup, TaskId, View};
use batonlog_projections::State;
use batonlog_replay::{Change, replay, replay_with_changes};

use crate::describe::event::HostNames;
use crate::failure::Failure;
use crate::point::Point;
use crate::source::Source;
use crate::step::Step;
use crate::ui::Output;

/// Step through the commits, with each change of state, and each verdict with its evidence
#[derive(clap::Args)]
pub struct Args {
    /// Start at this position, time or -N
    #[arg(long, value_name = "POINT", allow_negative_numbers = true)]
    from: Option<Point>,
    /// Only commits that name or change this task, or move on a handoff from it
    #[arg(long)]
    task: Option<String>,
}

pub fn run(args: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    let task = args.task.map(|typed| source.task_named(&typed)).transpose()?;
    let from = args.from.map_or(Ok(0), |point| source.first_from(point))?;
    let (mut state, mut hosts) = (State::for_queries(), HostNames::default());
    for commit in source.commits().printing() {
        let commit = commit?;
        hosts.learn(&commit);
        if commit.position < from {
            replay(&mut state, &commit)?;
            continue;
        }
        let changes = replay_with_changes(&mut state, &commit)?;
        if let Some(task) = &task
            && !concerns(task, &commit, &changes, &state)?
        {
            continue;
        }
        let step = Step { commit: &commit, changes: &changes, state: &state, hosts: &hosts };
        if source.globals.json { out.json(&step.json()?)? } else { out.lines(step.lines()?)? }
    }
    Ok(())
}

fn concerns(task: &TaskId, commit: &Commit, changes: &[Change], state: &State) -> Lookup<bool> {
    for event in &commit.events {
        let Some(named) = event.task() else { continue };
        let open_handoff = state.handoff(named)?.filter(|handoff| handoff.state.is_open());
        if named == task
            || crate::scope::parent_named_by(event) == Some(task)
            || open_handoff.is_some_and(|handoff| handoff.parent == *task)
        {
            return Ok(true);
        }
    }
    Ok(changes.iter().any(|change| change.task == *task))
}
