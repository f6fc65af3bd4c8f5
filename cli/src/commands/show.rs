use batonlog::{Snapshot, TaskInfo, TaskRow};

use crate::describe::{self, event::intended};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reader;
use crate::ui::table::FieldList;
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
        out.lines(fields(&view.snapshot, &task, &info)?.0)
    }
}

fn fields(snapshot: &Snapshot, task: &TaskRow, info: &TaskInfo) -> Result<FieldList, Failure> {
    let near = Ids::around(
        snapshot,
        [&info.children, &info.awaiting].into_iter().flat_map(|ids| ids.iter().take(LISTED_MAX)),
    )?;
    let ids = |ids: &[_]| Some(listed(ids.iter().map(|id| near.short(id))));
    let when = |moment: batonlog::Moment| format!("#{} {}", moment.position, clock(moment.time));

    let mut fields = FieldList::default();
    fields.field("task", Line::new().styled(style::NAME, &info.task));
    fields.text("title", info.title.as_ref());
    fields.text("texts", info.erased.then_some("erased"));
    fields.field("status", describe::task::status(task));
    fields.text("reason", info.reason.as_ref());
    fields.text("owner", task.owner().map(|host| format!("{}, process {}", host.name, host.pid)));
    fields.field("run", info.run.to_string());
    fields.field("created", when(task.created()));
    fields.field("changed", when(task.changed()));
    fields.text("seen", info.seen.filter(|_| info.owner.is_some()).map(clock));
    fields.text("note", info.note.as_ref());
    fields.text("deadline", info.deadline.map(clock));
    fields.text("idle_ms", info.idle_ms);
    fields.text(
        "labels",
        Some(Vec::from_iter(info.labels.iter().map(|(name, value)| format!("{name}={value}"))).join(", ")),
    );
    let refused = snapshot.last_refusal(task)?.and_then(|commit| {
        let what = describe::event::details(commit.events.last()?);
        Some(format!("{what}, at #{} {}", commit.position, clock(commit.time)))
    });
    fields.text("refused", refused);
    let parent = task.parent().zip(task.link());
    fields.text("parent", parent.map(|(parent, link)| format!("{parent} ({link}), depth {}", info.depth)));
    fields.text("children", ids(&info.children));
    fields.text("awaiting", ids(&info.awaiting));
    let handoff = info.handoff.as_ref().map(|child| snapshot.handoff(child)).transpose()?;
    fields.text("handoff", handoff.map(|handoff| format!("to {}, {}", handoff.child, handoff.state)));
    fields.text("inbox", Some(first_of(&info.inbox, describe::task::delivery)));
    fields.text("messages", Some(first_of(&info.messages, describe::task::message)));
    fields.text("mode", info.context.mode.as_ref());
    fields.text("profile", info.context.profile.as_ref());
    fields.text("config", info.context.config);
    let choice = info.source.zip(info.intent.as_ref());
    fields.text("source", choice.map(|(source, intent)| format!("{source}, intent {}", intended(intent))));
    fields.text("mirror", info.mirror);
    fields.field("spent", describe::task::spent(info.spent));
    fields.text("subtree", (!info.children.is_empty()).then(|| describe::task::spent(info.spent_tree)));
    fields.text("budget", info.max_usd.map(dollars));
    fields.text("data", info.data.as_ref().map(|data| data.as_json()));
    fields.text("result", info.result.as_ref());
    Ok(fields)
}

fn first_of<T>(entries: &[T], line: fn(&T) -> String) -> String {
    let more = entries
        .len()
        .checked_sub(INBOX_SHOWN_MAX)
        .filter(|more| *more > 0)
        .map(|more| format!("and {more} more"));
    Vec::from_iter(entries.iter().take(INBOX_SHOWN_MAX).map(line).chain(more)).join("\n")
}
