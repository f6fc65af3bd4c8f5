use batonlog::{Cause, Find, Outcome, Position, Status, TaskId, TaskRow, TaskSummary};
use serde::Serialize;

use crate::describe::task::TaskTable;
use crate::failure::Failure;
use crate::filters::{LabelFilter, RangeFilter};
use crate::ids::Ids;
use crate::reading::Reader;
use crate::ui::{self, Line, Output, style};
use crate::value_parsers::{WithSuggestion, one_of};
use crate::view::LedgerView;

/// List the tasks that pass every filter, in order of creation, each with its own cost
///
/// `--since` and `--until` go by a task's last change.
#[derive(clap::Args)]
pub struct Args {
    /// Only tasks with one of these statuses, separated by commas
    #[arg(long, value_delimiter = ',', value_parser = WithSuggestion(one_of(Status::ALL, Status::as_str), suggest))]
    status: Vec<Status>,
    /// Only tasks that ended in one of these ways
    #[arg(long, value_delimiter = ',', value_parser = WithSuggestion(one_of(Outcome::ALL, Outcome::as_str), suggest))]
    outcome: Vec<Outcome>,
    /// Only tasks that have no owner for one of these causes
    #[arg(long, value_delimiter = ',', value_parser = WithSuggestion(one_of(Cause::ALL, Cause::as_str), suggest))]
    cause: Vec<Cause>,
    #[command(flatten)]
    labelled: LabelFilter,
    /// Only tasks in this mode
    #[arg(long)]
    mode: Option<String>,
    /// Only tasks under this profile
    #[arg(long)]
    profile: Option<String>,
    /// Only tasks owned by a host with this name
    #[arg(long, value_name = "HOST")]
    owner: Option<String>,
    /// Only tasks with this in their id or title, in any letter case
    #[arg(long)]
    text: Option<String>,
    #[command(flatten)]
    within: RangeFilter,
    /// Newest first
    #[arg(long)]
    newest: bool,
    /// Only the first N
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<std::num::NonZeroUsize>,
    /// Go on from where a list with `--limit` stopped
    #[arg(long, value_name = "NEXT")]
    after: Option<Position>,
}

/// Suggests what to type instead of a common synonym, or of a word that belongs to another flag.
fn suggest(typed: &str) -> Option<String> {
    let typed = typed.to_lowercase();
    let word = match typed.as_str() {
        "failed" | "fail" | "error" | "errored" => "failure",
        "succeeded" | "successful" | "ok" | "passed" => "success",
        "canceled" | "aborted" => "cancelled",
        "timeout" | "timedout" | "expired" => "timed-out",
        "running" | "busy" | "live" => "active",
        "done" | "finished" | "complete" | "ended" => "completed",
        "waiting" => "delegated",
        "paused" => "suspended",
        "died" | "dead" | "crashed" => "host-died",
        "stuck" | "blocked" | "hung" => return Some("batonlog stuck".into()),
        "open" | "pending" | "unfinished" => {
            return Some("--status active,delegated,suspended,interrupted".into());
        }
        word => word,
    };
    let flags = [
        ("status", Status::ALL.iter().any(|status| status.as_str() == word)),
        ("outcome", Outcome::ALL.iter().any(|outcome| outcome.as_str() == word)),
        ("cause", Cause::ALL.iter().any(|cause| cause.as_str() == word)),
    ];
    flags.into_iter().find(|(_, has)| *has).map(|(flag, _)| format!("--{flag} {word}"))
}

#[derive(Serialize)]
struct Listed<'a> {
    tasks: Vec<&'a TaskId>,
    rows: Vec<TaskSummary>,
    next: Option<Position>,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let snapshot = &view.snapshot;
    let find = args.find(reader, &view)?;
    let mut tasks = snapshot.find_rows(&find)?;
    let page = args.limit.map(usize::from).filter(|limit| tasks.len() > *limit);
    tasks.truncate(page.unwrap_or(usize::MAX));
    let next = page.and(tasks.last()).map(|last| last.created().position);
    if reader.globals.json {
        let rows = tasks.iter().map(|task| snapshot.summary(task)).collect::<Result<_, _>>()?;
        return out.json(&view.answer(Listed { tasks: tasks.iter().map(TaskRow::id).collect(), rows, next }));
    }
    if tasks.is_empty() {
        ui::note(if find == Find::new() { "There are no tasks." } else { "No task matches." });
    }
    let (ids, mut table) = (Ids::around(snapshot, tasks.iter().map(TaskRow::id))?, TaskTable::new(view.now));
    for task in tasks {
        table.task(
            Line::new().styled(style::NAME, ids.short(task.id())),
            &task,
            snapshot.title(&task)?,
            task.spent(),
        );
    }
    out.lines(table.lines())?;
    out.flush()?;
    next.inspect(|next| ui::hint(format!("There are more. Add `--after {next}` for the next page.")));
    Ok(())
}

impl Args {
    /// Builds the query. The query asks for one more task than the limit, to tell whether there is another page.
    fn find(&self, reader: &Reader, view: &LedgerView) -> Result<Find, Failure> {
        let mut find =
            Find::new().status(self.status.clone()).outcome(self.outcome.clone()).cause(self.cause.clone());
        find = self.labelled.narrow(find, Find::label)?;
        find = self.mode.iter().fold(find, Find::mode);
        find = self.profile.iter().fold(find, Find::profile);
        find = self.owner.iter().fold(find, Find::owner);
        find = self.text.iter().fold(find, Find::text);
        find = self.within.under(view)?.into_iter().fold(find, Find::under);
        find = self.within.since(reader)?.into_iter().fold(find, Find::since);
        find = self.within.until(reader)?.into_iter().fold(find, Find::until);
        find = self.limit.into_iter().fold(find, |find, limit| find.limit(limit.get().saturating_add(1)));
        find = self.after.into_iter().fold(find, Find::after);
        Ok(if self.newest { find.newest() } else { find })
    }
}
