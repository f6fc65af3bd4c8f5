use batonlog_core::View;
use batonlog_projections::TaskInfo;

use crate::describe::{self, event::intended};
use crate::failure::Failure;
use crate::snapshot::Snapshot;
use crate::source::Source;
use crate::ui::table::Sheet;
use crate::ui::text::{clock, listed};
use crate::ui::{Line, Output, style};

const INBOX_SHOWN_MAX: usize = 10;

/// Show all that is known of a task
#[derive(clap::Args)]
pub struct Args {
    /// Its id, or a unique prefix
    task: String,
}

pub fn run(args: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    let snapshot = source.snapshot()?;
    let info = snapshot.state.task_info(&snapshot.task(&args.task)?.id)?;
    if source.globals.json { out.json(&snapshot.answer(info)) } else { out.lines(sheet(&snapshot, &info)?.0) }
}

fn sheet(snapshot: &Snapshot, info: &TaskInfo) -> Result<Sheet, Failure> {
    let task = snapshot.state.linked(&info.task)?;
    let ids = |ids: &[_]| Some(listed(ids.iter().map(|id| snapshot.ids.short(id))));
    let when = |moment: batonlog_core::Moment| format!("#{} {}", moment.position, clock(moment.time));

    let mut sheet = Sheet::default();
    sheet.field("task", Line::new().styled(style::NAME, &info.task));
    sheet.text("title", info.title.as_ref());
    sheet.field("status", describe::task::status(&task));
    sheet.text("owner", task.owner().map(|host| format!("{}, process {}", host.name, host.pid)));
    sheet.field("run", info.run.to_string());
    sheet.field("created", when(task.created));
    sheet.field("changed", when(task.changed));
    let parent = task.parent.as_ref();
    sheet.text(
        "parent",
        parent.map(|parent| format!("{} ({}), depth {}", parent.task, parent.link, info.depth)),
    );
    sheet.text("children", ids(&info.children));
    sheet.text("awaiting", ids(&info.awaiting));
    let handoff = snapshot.state.open_handoff(&task)?;
    sheet.text("handoff", handoff.map(|handoff| format!("to {}, {}", handoff.child, handoff.state)));
    let mut inbox: Vec<_> = info.inbox.iter().take(INBOX_SHOWN_MAX).map(describe::task::delivery).collect();
    if info.inbox.len() > INBOX_SHOWN_MAX {
        inbox.push(format!("and {} more", info.inbox.len() - INBOX_SHOWN_MAX));
    }
    sheet.text("inbox", Some(inbox.join("\n")));
    sheet.text("mode", info.context.mode.as_ref());
    sheet.text("profile", info.context.profile.as_ref());
    sheet.text("config", info.context.config);
    let choice = info.source.zip(info.intent.as_ref());
    sheet.text("source", choice.map(|(source, intent)| format!("{source}, intent {}", intended(intent))));
    sheet.text("mirror", info.mirror);
    sheet.field("spent", describe::task::spent(info.spent));
    sheet.text("subtree", (!info.children.is_empty()).then(|| describe::task::spent(info.spent_tree)));
    sheet.text("data", info.data.as_ref().map(|data| data.as_json()));
    sheet.text("result", info.result.as_ref());
    Ok(sheet)
}
