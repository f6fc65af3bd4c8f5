use batonlog::{Snapshot, TaskInfo, TaskRow};

use crate::describe::{self, event::intended};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reader;
use crate::ui::table::Sheet;
use crate::ui::text::{LISTED_MAX, clock, dollars, listed};
use crate::ui::{Line, Output, style};

const INBOX_SHOWN_MAX: usize = 10;

/// Show all that is known of a task
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let task = view.task(&args.task)?;
    let info = view.snapshot.task(task.id())?;
    if reader.globals.json {
        out.json(&view.answer(info))
    } else {
        out.lines(sheet(&view.snapshot, &task, &info)?.0)
    }
}

fn sheet(snapshot: &Snapshot, task: &TaskRow, info: &TaskInfo) -> Result<Sheet, Failure> {
    let near = Ids::around(
        snapshot,
        [&info.children, &info.awaiting].into_iter().flat_map(|ids| ids.iter().take(LISTED_MAX)),
    )?;
    let ids = |ids: &[_]| Some(listed(ids.iter().map(|id| near.short(id))));
    let when = |moment: batonlog::Moment| format!("#{} {}", moment.position, clock(moment.time));

    let mut sheet = Sheet::default();
    sheet.field("task", Line::new().styled(style::NAME, &info.task));
    sheet.text("title", info.title.as_ref());
    sheet.text("texts", info.erased.then_some("erased"));
    sheet.field("status", describe::task::status(task));
    sheet.text("reason", info.reason.as_ref());
    sheet.text("owner", task.owner().map(|host| format!("{}, process {}", host.name, host.pid)));
    sheet.field("run", info.run.to_string());
    sheet.field("created", when(task.created()));
    sheet.field("changed", when(task.changed()));
    sheet.text("seen", info.seen.filter(|_| info.owner.is_some()).map(clock));
    sheet.text("note", info.note.as_ref());
    sheet.text("deadline", info.deadline.map(clock));
    sheet.text("idle_ms", info.idle_ms);
    sheet.text(
        "labels",
        Some(Vec::from_iter(info.labels.iter().map(|(name, value)| format!("{name}={value}"))).join(", ")),
    );
    let refused = snapshot.last_refusal(task)?.and_then(|commit| {
        let what = describe::event::details(commit.events.last()?);
        Some(format!("{what}, at #{} {}", commit.position, clock(commit.time)))
    });
    sheet.text("refused", refused);
    let parent = task.parent().zip(task.link());
    sheet.text("parent", parent.map(|(parent, link)| format!("{parent} ({link}), depth {}", info.depth)));
    sheet.text("children", ids(&info.children));
    sheet.text("awaiting", ids(&info.awaiting));
    let handoff = info.handoff.as_ref().map(|child| snapshot.handoff(child)).transpose()?;
    sheet.text("handoff", handoff.map(|handoff| format!("to {}, {}", handoff.child, handoff.state)));
    sheet.text("inbox", Some(first_of(&info.inbox, describe::task::delivery)));
    sheet.text("messages", Some(first_of(&info.messages, describe::task::message)));
    sheet.text("mode", info.context.mode.as_ref());
    sheet.text("profile", info.context.profile.as_ref());
    sheet.text("config", info.context.config);
    let choice = info.source.zip(info.intent.as_ref());
    sheet.text("source", choice.map(|(source, intent)| format!("{source}, intent {}", intended(intent))));
    sheet.text("mirror", info.mirror);
    sheet.field("spent", describe::task::spent(info.spent));
    sheet.text("subtree", (!info.children.is_empty()).then(|| describe::task::spent(info.spent_tree)));
    sheet.text("budget", info.max_usd.map(dollars));
    sheet.text("data", info.data.as_ref().map(|data| data.as_json()));
    sheet.text("result", info.result.as_ref());
    Ok(sheet)
}

fn first_of<T>(entries: &[T], line: fn(&T) -> String) -> String {
    let more = entries
        .len()
        .checked_sub(INBOX_SHOWN_MAX)
        .filter(|more| *more > 0)
        .map(|more| format!("and {more} more"));
    Vec::from_iter(entries.iter().take(INBOX_SHOWN_MAX).map(line).chain(more)).join("\n")
}
