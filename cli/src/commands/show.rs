use batonlog::{Snapshot, StepInfo, Steps, TaskInfo, TaskRow};
use serde_json::json;

use crate::describe::{self, event::intended};
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reader;
use crate::ui::table::Column::{Left, Right};
use crate::ui::table::{FieldList, Table};
use crate::ui::text::{LISTED_MAX, clock, dollars, listed};
use crate::ui::{self, Line, Output, style};
use crate::view::LedgerView;

const INBOX_SHOWN_MAX: usize = 10;

/// Show all that is known of a task
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
    /// List the task's steps instead, in order, each with its state and its value
    #[arg(long)]
    steps: bool,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let task = view.task(&args.task)?;
    if args.steps {
        return list_steps(&view, &task, reader.globals.json, out);
    }
    let info = view.snapshot.task(task.id())?;
    if reader.globals.json {
        out.json(&view.answer(info))
    } else {
        out.lines(fields(&view.snapshot, &task, &info)?.0)
    }
}

fn list_steps(view: &LedgerView, task: &TaskRow, json: bool, out: &mut Output) -> Result<(), Failure> {
    let mut table = Table::new([Left("STEP"), Left("STATE"), Right("RUN")], "VALUE");
    let (mut steps, mut next) = (Vec::new(), Some(0));
    while let Some(after) = next {
        let page = view.snapshot.steps(Steps::new(task.id()).after(after))?;
        next = page.next;
        if json {
            steps.extend(page.steps);
            continue;
        }
        for StepInfo { name, state, value, run, erased, .. } in page.steps {
            let value = value.as_ref().map_or(if erased { "(erased)" } else { "" }, |value| value.as_json());
            table.row(
                [Line::new().styled(style::NAME, name), state.as_str().into(), run.to_string().into()],
                value,
            );
        }
    }
    if json {
        return out.json(&view.answer(json!({ "steps": steps })));
    }
    if task.glance().steps == 0 {
        ui::note(format!("{} has no steps.", task.id()));
    }
    out.lines(table.lines())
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
    fields.text("crashes", (info.crashes > 0).then(|| format!("{} in a row", info.crashes)));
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
    fields.text("questions", Some(first_of(&info.questions, describe::task::question)));
    fields.text("steps", (info.steps > 0).then(|| format!("{}, which `--steps` lists", info.steps)));
    fields.text("in doubt", Some(listed(Vec::from_iter(task.steps_in_doubt()).into_iter())));
    fields.text("mode", info.context.mode.as_ref());
    fields.text("profile", info.context.profile.as_ref());
    fields.text("config", info.context.config);
    let choice = info.source.zip(info.intent.as_ref());
    fields.text("source", choice.map(|(source, intent)| format!("{source}, intent {}", intended(intent))));
    fields.text("mirror", info.mirror);
    fields.field("spent", describe::task::spent(info.spent));
    fields.text("subtree", (!info.children.is_empty()).then(|| describe::task::spent(info.spent_tree)));
    let budgets = [info.max_usd.map(dollars), info.max_tokens.map(|tokens| format!("{tokens} tokens"))];
    fields.text("budget", Some(Vec::from_iter(budgets.into_iter().flatten()).join(", ")));
    fields.text("overspent", info.over_budget.as_ref().map(|over| format!("the budget of {over} is spent")));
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
