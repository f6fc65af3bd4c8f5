//! What `erase` and `trim` share: find where old history ends, list what goes and what stays, and ask the user.

use batonlog::{Position, Refusal, Snapshot, Spared, TaskId};

use crate::failure::Failure;
use crate::point::{Cutoff, Point};
use crate::reading::Reader;
use crate::ui::text::quote;
use crate::ui::{self, Line, Output, ask, counted, progress, style};
use crate::view::LedgerView;

const SHOWN_MAX: usize = 20;

/// The first commit that `--before` leaves alone. That is the position after the last, if every commit is old.
pub fn first_kept(cutoff: &Cutoff, view: &LedgerView, reader: &Reader) -> Result<Position, Failure> {
    let last = view.snapshot.position();
    match cutoff.at(view.now) {
        Point::Position(position) if position > last => Err(Refusal::past_the_end(position, last).into()),
        Point::Position(position) => Ok(position),
        Point::Back(back) => Ok(last.saturating_sub(back)),
        Point::Time { first, .. } => {
            Ok(progress::of("Searching", reader.history().clone()).first_recent(first)?.min(last + 1))
        }
    }
}

/// Says how many old tasks stay, and why. There are no lines if none does.
pub fn describe(spared: &Spared) -> Vec<Line> {
    let states = Vec::from_iter(spared.unfinished_as.iter().map(|(word, count)| format!("{count} {word}")));
    let reasons = [
        (spared.unfinished, format!("unfinished: {}", states.join(", "))),
        (spared.in_unfinished_trees, "finished, in a tree that is not".into()),
        (spared.in_changed_trees, "in a tree that has changed since".into()),
    ];
    let total: u64 = reasons.iter().map(|(count, _)| count).sum();
    let heading = (total > 0).then(|| format!("This leaves {}:", counted(total as usize, "old task")));
    let reasons = reasons.into_iter().filter(|(count, _)| *count > 0);
    heading
        .into_iter()
        .chain(reasons.map(|(count, why)| format!("  {count} {why}")))
        .map(Line::from)
        .collect()
}

#[derive(clap::Args)]
pub struct Confirmation {
    /// Go ahead without being asked
    #[arg(short, long)]
    yes: bool,
    /// List all that would go, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Confirmation {
    /// A line for each task or handoff, or for the first few unless this is a dry run.
    pub fn list(&self, snapshot: &Snapshot, ids: &[TaskId], titled: bool) -> Result<Vec<Line>, Failure> {
        let shown = if self.dry_run { ids.len() } else { ids.len().min(SHOWN_MAX) };
        let mut lines = Vec::new();
        for id in &ids[..shown] {
            let about = match snapshot.row(id)? {
                Some(task) if titled => {
                    format!("{}  {}", task.status(), quote(snapshot.title(&task)?.as_ref()))
                }
                Some(task) => task.status().to_string(),
                None => format!("a handoff, {}", snapshot.handoff(id)?.state),
            };
            lines.push(Line::from("  ").styled(style::NAME, id).plain("  ").plain(about));
        }
        let more = ids.len() - shown;
        lines.extend((more > 0).then(|| format!("  and {more} more, which `--dry-run` lists").into()));
        Ok(lines)
    }

    /// Shows the plan, asks if need be, and returns whether to carry the plan out.
    pub fn is_given(&self, plan: Vec<Line>, reader: &Reader, out: &mut Output) -> Result<bool, Failure> {
        if reader.is_damaged() {
            return Err(Failure::problem("what would go cannot be told, so nothing has changed"));
        }
        let asks = !self.dry_run && !self.yes;
        if asks {
            plan.into_iter().for_each(ui::note);
            ask::confirm("This cannot be undone. Go ahead?", "To go ahead, add `--yes`.")?;
        } else if !reader.globals.json {
            // With `--yes`, go on despite a closed pipe. Stopping would exit with 0, and a script would think the work
            // was done.
            let shown = out.lines(plan).and_then(|()| out.flush());
            shown.or_else(|failure| if self.dry_run { Err(failure) } else { Ok(()) })?;
        }
        Ok(!self.dry_run)
    }
}
