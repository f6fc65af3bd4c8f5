use batonlog::{Change, Commit, Snapshot, TaskId};

use crate::describe::commit::CommitView;
use crate::describe::event::HostNames;
use crate::failure::Failure;
use crate::point::Point;
use crate::reading::Reader;
use crate::ui::Output;
use crate::view::handoff_to;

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

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let task = args.task.map(|typed| reader.task_named(&typed)).transpose()?;
    let from = reader.start_of_list(args.from)?;
    let mut scan = reader.scan(from.saturating_sub(1))?.printing();
    let mut hosts = HostNames::of_joined(scan.snapshot());
    while let Some((commit, changes)) = scan.step()? {
        hosts.learn(&commit);
        if let Some(task) = &task
            && !concerns(task, &commit, &changes, scan.snapshot())?
        {
            continue;
        }
        let shown =
            CommitView { commit: &commit, changes: &changes, snapshot: scan.snapshot(), hosts: &hosts };
        if reader.globals.json { out.json(&shown.json()?)? } else { out.lines(shown.lines()?)? }
    }
    Ok(())
}

fn concerns(
    task: &TaskId,
    commit: &Commit,
    changes: &[Change],
    snapshot: &Snapshot,
) -> batonlog::Result<bool> {
    for event in &commit.events {
        let Some(named) = event.task() else { continue };
        let open_handoff = handoff_to(snapshot, named)?.filter(|handoff| handoff.state.is_open());
        if named == task
            || crate::scope::parent_named_by(event) == Some(task)
            || open_handoff.is_some_and(|handoff| handoff.parent == *task)
        {
            return Ok(true);
        }
    }
    Ok(changes.iter().any(|change| change.task == *task))
}
