//! The HTML report: one file that needs no network.
//!
//! Every state and sentence is computed here. The scripts in `page/` only look them up and draw them.

mod problems;
mod rows;
mod timeline;

use std::collections::HashSet;

use batonlog::{HandoffInfo, Position, Snapshot, Spent, TaskRow};
use serde::Serialize;

use self::problems::Problem;
use self::rows::Rows;
pub use self::timeline::Timeline;
use crate::describe::{self, evidence};
use crate::failure::Failure;
use crate::reading::Reading;
use crate::standpoint::walk;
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

/// The page for one subtree, or for every task.
pub fn html(
    reading: &Reading,
    snapshot: &Snapshot,
    root: Option<TaskRow>,
    mut timeline: Timeline,
) -> Result<String, Failure> {
    let roots = match root {
        Some(root) => vec![root],
        None => snapshot.rows(None)?.into_iter().filter(|task| task.parent().is_none()).collect(),
    };
    let tasks = walk(snapshot, roots)?;
    let rows = Rows::new(snapshot, &tasks)?;
    let row = |task: &TaskRow| {
        Ok(Row {
            id: visible(task.id()),
            short: visible(rows.ids.short(task.id())),
            title: text(snapshot.title(task)?.as_deref()),
            result: text(snapshot.result(task)?.as_deref()),
            parent: task.parent().and_then(|parent| rows.index(parent)),
            usd: task.spent_tree().usd.to_f64(),
            cost: dollars(task.spent_tree().usd),
            spent: describe::task::spent(task.spent_tree()),
            lane: timeline.take_lane(task.id()),
        })
    };
    let page = Page {
        ledger: visible(&reading.name()),
        summary: summary(snapshot, &tasks),
        problems: problems::find(reading, snapshot, &rows)?,
        tasks: tasks.iter().map(row).collect::<batonlog::Result<_>>()?,
        handoffs: cards(snapshot, &rows)?,
        history: timeline.finish(),
    };
    // With no `<` in it, the data cannot end its element or open a comment.
    let data = serde_json::to_string(&page).map_err(Failure::problem)?.replace('<', "\\u003c");
    // The data goes in last, so that nothing in it is taken for a placeholder.
    Ok(HTML.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1).replacen("/*data*/", &data, 1))
}

fn summary(snapshot: &Snapshot, tasks: &[TaskRow]) -> String {
    let spent = tasks.iter().fold(Spent::default(), |sum, task| sum.plus(task.spent()));
    let trees: HashSet<_> = tasks.iter().map(|task| task.root()).collect();
    let (tasks, trees) = (crate::ui::counted(tasks.len(), "task"), crate::ui::counted(trees.len(), "tree"));
    format!(
        "{tasks} in {trees} · {} · as of #{}, {}",
        dollars(spent.usd),
        snapshot.position(),
        clock(snapshot.time())
    )
}

/// Those that were ever in doubt come first.
fn cards(snapshot: &Snapshot, rows: &Rows) -> batonlog::Result<Vec<HandoffCard>> {
    let mut handoffs: Vec<_> =
        snapshot.handoffs(None)?.iter().map(|child| snapshot.handoff(child)).collect::<Result<_, _>>()?;
    handoffs.sort_by_key(|handoff| (!handoff.state.is_open(), handoff.verdict.is_none()));
    let safe = |row: evidence::Comparison| evidence::Comparison {
        before: visible(&row.before),
        observed: row.observed.as_deref().map(visible),
        ..row
    };
    let card = |handoff: &HandoffInfo| {
        let finding = handoff.verdict.map(|verdict| evidence::finding(verdict, handoff.state));
        Some(HandoffCard {
            child: visible(rows.ids.short(&handoff.child)),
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
