//! The confirmation that `erase` and `trim` share: list what will be removed, and ask the user.

use batonlog::{Snapshot, TaskId};

use crate::failure::Failure;
use crate::reading::Reader;
use crate::ui::text::quote;
use crate::ui::{self, Line, Output, ask, style};

const SHOWN_MAX: usize = 20;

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
