use std::collections::{BTreeMap, HashSet};

use batonlog::{Glance, Result, Snapshot, Spent, Status, TaskId, TaskRow, Text, Time};
use serde::Serialize;

use crate::describe::task::TaskTable;
use crate::failure::Failure;
use crate::ids::Ids;
use crate::reading::Reader;
use crate::ui::{self, Line, Output, style};
use crate::view::{LedgerView, walk};

/// The deepest indentation. Deeper rows show their depth as a number instead.
const INDENTS_MAX: usize = 8;

/// Draw the delegation trees, with costs rolled up
///
/// AGE counts from a task's creation to now, or to the commit of `--at`.
#[derive(clap::Args)]
pub struct Args {
    /// Draw only this task and what is beneath it
    task: Option<String>,
    /// Rows for one task's children: unfinished work is kept first, then the newest
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Sum up whatever is more than N levels down
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Leave nothing out
    #[arg(long, conflicts_with_all = ["limit", "depth"])]
    all: bool,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let snapshot = &view.snapshot;
    let roots = match &args.task {
        Some(typed) => vec![view.task(typed)?],
        None => snapshot.rows(None)?.into_iter().filter(|task| task.parent().is_none()).collect(),
    };
    if reader.globals.json {
        return out.json(&view.answer(BTreeMap::from([("tasks", flatten(snapshot, roots)?)])));
    }
    if roots.is_empty() {
        ui::note("There are no tasks.");
    }
    let drawing = Drawing { view: &view, args: &args, unfinished: unfinished(snapshot)? };
    let (table, whole) = drawing.draw(roots)?;
    out.lines(table.lines())?;
    if !whole {
        out.flush()?;
        ui::hint("`--all` draws every task.");
    }
    Ok(())
}

/// A task in JSON. The list is flat, parents first, since parsers limit nesting.
#[derive(Serialize)]
struct Node {
    task: TaskId,
    parent: Option<TaskId>,
    depth: u64,
    title: Option<Text>,
    created: Time,
    #[serde(flatten)]
    glance: Glance,
    spent_tree: Spent,
}

fn flatten(snapshot: &Snapshot, roots: Vec<TaskRow>) -> Result<Vec<Node>> {
    let node = |task: TaskRow| {
        Ok(Node {
            task: task.id().clone(),
            parent: task.parent().cloned(),
            depth: task.depth(),
            title: snapshot.title(&task)?,
            created: task.created().time,
            glance: task.glance(),
            spent_tree: task.spent_tree(),
        })
    };
    walk(snapshot, roots)?.into_iter().map(node).collect()
}

/// The tasks that are unfinished, or have an unfinished task beneath them.
fn unfinished(snapshot: &Snapshot) -> Result<HashSet<TaskId>> {
    let mut unfinished = HashSet::new();
    for status in Status::ALL.iter().filter(|status| **status != Status::Completed) {
        for task in snapshot.rows(*status)? {
            let mut next = Some(task);
            while let Some(task) = next.filter(|task| unfinished.insert(task.id().clone())) {
                next = task.parent().map_or(Ok(None), |parent| snapshot.row(parent))?;
            }
        }
    }
    Ok(unfinished)
}

enum TreeRow {
    Task(TaskRow),
    LeftOut(Vec<TaskRow>),
}

struct Drawing<'a> {
    view: &'a LedgerView,
    args: &'a Args,
    unfinished: HashSet<TaskId>,
}

impl Drawing<'_> {
    /// Draws the trees. Also returns whether every task has its own row.
    fn draw(&self, roots: Vec<TaskRow>) -> Result<(TaskTable, bool)> {
        let (LedgerView { snapshot, now }, mut drawn) = (self.view, Vec::new());
        // The rows still to come at each level, last first.
        let mut levels = vec![self.rows(roots, 0)];
        while let Some(level) = levels.last_mut() {
            let Some(row) = level.pop() else {
                levels.pop();
                continue;
            };
            let beneath = if let TreeRow::Task(task) = &row { snapshot.children(task)? } else { Vec::new() };
            drawn.push((branch(&levels), row));
            levels.push(self.rows(beneath, levels.len()));
        }

        let shown = drawn
            .iter()
            .filter_map(|(_, row)| if let TreeRow::Task(task) = row { Some(task.id()) } else { None });
        let (ids, mut table, mut whole) = (Ids::around(snapshot, shown)?, TaskTable::new(*now), true);
        for (branch, row) in drawn {
            match row {
                TreeRow::Task(task) => {
                    let name = branch.styled(style::NAME, ids.short(task.id()));
                    table.task(name, &task, snapshot.title(&task)?, task.spent_tree());
                }
                TreeRow::LeftOut(tasks) => {
                    let spent = tasks.iter().fold(Spent::default(), |sum, task| sum.plus(task.spent_tree()));
                    table.summary(
                        branch.styled(style::FAINT, format!("… {} more", tasks.len())),
                        spent,
                        &by_status(&tasks),
                    );
                    whole = false;
                }
            }
        }
        Ok((table, whole))
    }

    /// The rows for these siblings, last first.
    fn rows(&self, mut tasks: Vec<TaskRow>, level: usize) -> Vec<TreeRow> {
        let rows_max = match self.args {
            Args { all: true, .. } => usize::MAX,
            Args { depth: Some(depth), .. } if level > *depth => 0,
            Args { limit, .. } => *limit,
        };
        tasks.sort_by_cached_key(|task| {
            std::cmp::Reverse((self.unfinished.contains(task.id()), task.created().position))
        });
        let left_out = tasks.split_off(rows_max.min(tasks.len()));
        tasks.sort_by_key(|task| std::cmp::Reverse(task.created().position));
        let left_out = (!left_out.is_empty()).then_some(TreeRow::LeftOut(left_out));
        tasks.into_iter().map(TreeRow::Task).chain(left_out).collect()
    }
}

/// The tree-drawing characters that lead to the row just taken from the last level.
fn branch(levels: &[Vec<TreeRow>]) -> Line {
    let [_, above @ .., own] = levels else { return Line::new() };
    let mut branch: String =
        above.iter().take(INDENTS_MAX - 1).map(|level| if level.is_empty() { "  " } else { "│ " }).collect();
    branch += if own.is_empty() { "└ " } else { "├ " };
    if above.len() >= INDENTS_MAX {
        branch += &format!("[{}] ", above.len() + 1);
    }
    Line::new().styled(style::FAINT, branch)
}

fn by_status(tasks: &[TaskRow]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    tasks.iter().for_each(|task| *counts.entry(task.status()).or_default() += 1);
    counts.iter().map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", ")
}
