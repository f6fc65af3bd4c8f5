use batonlog::{Snapshot, TaskInfo, TaskRow};

use crate::describe::{self, event::intended};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reading;
use crate::ui::table::Sheet;
use crate::ui::text::{LISTED_MAX, clock, listed};
use crate::ui::{Line, Output, style};

const INBOX_SHOWN_MAX: usize = 10;

/// Show all that is known of a task
#[derive(clap::Args)]
pub struct Args {
    /// Its id, or a unique prefix
    task: String,
}

pub fn run(args: Args, reading: &Reading, out: &mut Output) -> Result<(), Failure> {
    let standpoint = reading.standpoint()?;
    let task = standpoint.task(&args.task)?;
    let info = standpoint.snapshot.task(task.id())?;
    if reading.globals.json {
        out.json(&standpoint.answer(info))
    } else {
        out.lines(sheet(&standpoint.snapshot, &task, &info)?.0)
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
    sheet.field("status", describe::task::status(task));
    sheet.text("owner", task.owner().map(|host| format!("{}, process {}", host.name, host.pid)));
    sheet.field("run", info.run.to_string());
    sheet.field("created", when(task.created()));
    sheet.field("changed", when(task.changed()));
    let parent = task.parent().zip(task.link());
    sheet.text("parent", parent.map(|(parent, link)| format!("{parent} ({link}), depth {}", info.depth)));
    sheet.text("children", ids(&info.children));
    sheet.text("awaiting", ids(&info.awaiting));
    let handoff = info.handoff.as_ref().map(|child| snapshot.handoff(child)).transpose()?;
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
