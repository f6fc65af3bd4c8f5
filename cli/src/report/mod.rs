//! The HTML report: one file that needs no network.
//!
//! Every state and sentence is computed here. The scripts in `page/` only look them up and draw them.

mod problems;
mod timeline;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use batonlog_core::{Handoff, Lookup, Position, Spent, Standing, Task, TaskId, View};
use serde::Serialize;

use self::problems::Problem;
pub use self::timeline::Timeline;
use crate::describe::{self, evidence};
use crate::failure::Failure;
use crate::snapshot::Snapshot;
use crate::source::Source;
use crate::ui::text::{clock, dollars};
use crate::ui::visible;

/// Of a title, a result or an error.
const TEXT_CHARS_MAX: usize = 2_000;

const HTML: &str = include_str!("../../page/page.html");
const STYLE: &str = include_str!("../../page/page.css");
const SCRIPT: &str = concat!(
    include_str!("../../page/dom.js"),
    include_str!("../../page/lanes.js"),
    include_str!("../../page/tree.js"),
    include_str!("../../page/sections.js"),
    include_str!("../../page/main.js"),
);

/// `page/types.d.ts` describes this for the scripts.
#[derive(Serialize)]
struct Page {
    ledger: String,
    summary: String,
    problems: Vec<Problem>,
    tasks: Vec<Row>,
    handoffs: Vec<HandoffCard>,
    #[serde(flatten)]
    history: timeline::History,
}

#[derive(Serialize)]
struct Row {
    id: String,
    short: String,
    title: String,
    result: String,
    /// An index into the rows, which are in the order of a walk down the tree.
    parent: Option<usize>,
    usd: f64,
    cost: String,
    spent: String,
    #[serde(flatten)]
    lane: timeline::Lane,
}

#[derive(Serialize)]
struct HandoffCard {
    child: String,
    parent: usize,
    position: Position,
    state: &'static str,
    finding: String,
    error: String,
    evidence: Vec<evidence::Comparison>,
}

/// The tasks on the page, each with its index.
struct Rows(HashMap<TaskId, usize>);

impl Rows {
    fn index(&self, id: &TaskId) -> Option<usize> {
        self.0.get(id).copied()
    }
}

/// The page for one subtree, or for every task.
pub fn html(
    source: &Source,
    snapshot: &Snapshot,
    root: Option<&TaskId>,
    mut timeline: Timeline,
) -> Result<String, Failure> {
    let state = &snapshot.state;
    let tasks = walk(snapshot, root)?;
    let rows = Rows(tasks.iter().enumerate().map(|(index, task)| (task.id.clone(), index)).collect());
    let spent = state.spent_trees()?;
    let row = |task: &Arc<Task>| Row {
        id: visible(&task.id),
        short: visible(snapshot.ids.short(&task.id)),
        title: text(task.title.as_deref()),
        result: match &task.standing {
            Standing::Ended { result, .. } => text(result.as_deref()),
            _ => String::new(),
        },
        parent: task.parent.as_ref().and_then(|parent| rows.index(&parent.task)),
        usd: spent[&task.id].usd.to_f64(),
        cost: dollars(spent[&task.id].usd),
        spent: describe::task::spent(spent[&task.id]),
        lane: timeline.take_lane(&task.id),
    };
    let page = Page {
        ledger: visible(&source.name()),
        summary: summary(snapshot, &tasks),
        problems: problems::find(source, snapshot, &rows)?,
        tasks: tasks.iter().map(row).collect(),
        handoffs: cards(snapshot, &rows)?,
        history: timeline.finish(),
    };
    // With no `<` in it, the data cannot end its element or open a comment.
    let data = serde_json::to_string(&page).map_err(Failure::problem)?.replace('<', "\\u003c");
    // The data goes in last, so that nothing in it is taken for a placeholder.
    Ok(HTML.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1).replacen("/*data*/", &data, 1))
}

fn walk(snapshot: &Snapshot, root: Option<&TaskId>) -> Lookup<Vec<Arc<Task>>> {
    let state = &snapshot.state;
    let mut roots = state.all_tasks()?;
    roots.retain(|task| root.map_or(task.parent.is_none(), |root| task.id == *root));
    roots.iter().flat_map(|root| [Ok(root.clone())].into_iter().chain(state.descendants(root))).collect()
}

fn summary(snapshot: &Snapshot, tasks: &[Arc<Task>]) -> String {
    let spent = tasks.iter().fold(Spent::default(), |sum, task| sum.plus(task.spent));
    let trees: HashSet<_> = tasks.iter().map(|task| task.root()).collect();
    let (tasks, trees) = (crate::ui::counted(tasks.len(), "task"), crate::ui::counted(trees.len(), "tree"));
    format!(
        "{tasks} in {trees} · {} · as of #{}, {}",
        dollars(spent.usd),
        snapshot.position,
        clock(snapshot.state.now().time)
    )
}

/// Those that were ever in doubt come first.
fn cards(snapshot: &Snapshot, rows: &Rows) -> Lookup<Vec<HandoffCard>> {
    let mut handoffs = snapshot.state.all_handoffs()?;
    handoffs.sort_by_key(|handoff| (!handoff.state.is_open(), handoff.finding.is_none()));
    let safe = |row: evidence::Comparison| evidence::Comparison {
        before: visible(&row.before),
        observed: row.observed.as_deref().map(visible),
        ..row
    };
    let card = |handoff: &Arc<Handoff>| {
        let finding = handoff.finding.as_ref().map(|(verdict, _)| evidence::finding(*verdict, handoff.state));
        Some(HandoffCard {
            child: visible(snapshot.ids.short(&handoff.child)),
            parent: rows.index(&handoff.parent)?,
            position: handoff.prepared.position,
            state: handoff.state.as_str(),
            finding: finding.unwrap_or_default(),
            error: text(handoff.error.as_deref()),
            evidence: evidence::compare(handoff).into_iter().map(safe).collect(),
        })
    };
    Ok(handoffs.iter().filter_map(card).collect())
}

/// Users' text, with its lines kept and every other control written as an escape.
fn text(text: Option<&str>) -> String {
    let text = text.unwrap_or_default();
    let (kept, rest) =
        text.split_at(text.char_indices().nth(TEXT_CHARS_MAX).map_or(text.len(), |(at, _)| at));
    let lines: Vec<_> = kept.lines().map(|line| visible(&line.replace('\t', "    "))).collect();
    lines.join("\n") + if rest.is_empty() { "" } else { "…" }
}
