use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use batonlog_core::{Lookup, Spent, Task, TaskId, Text, Time, View};
use batonlog_projections::{Glance, State};
use serde::Serialize;

use crate::describe::task::TaskTable;
use crate::failure::Failure;
use crate::snapshot::Snapshot;
use crate::source::Source;
use crate::ui::{self, Line, Output, style};

/// Deeper rows give their depth as a number, and move no further right.
const INDENTS_MAX: usize = 8;

/// Draw the delegation trees, with costs rolled up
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

pub fn run(args: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    let snapshot = source.snapshot()?;
    let state = &snapshot.state;
    let roots = match &args.task {
        Some(typed) => vec![snapshot.task(typed)?],
        None => state.all_tasks()?.into_iter().filter(|task| task.parent.is_none()).collect(),
    };
    let spent = state.spent_trees()?;
    if source.globals.json {
        return out.json(&snapshot.answer(BTreeMap::from([("tasks", flatten(state, roots, &spent)?)])));
    }
    if roots.is_empty() {
        ui::note("There are no tasks.");
    }
    let drawing = Drawing { snapshot: &snapshot, args: &args, spent, unfinished: unfinished(state)? };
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

fn flatten(state: &State, roots: Vec<Arc<Task>>, spent: &HashMap<TaskId, Spent>) -> Lookup<Vec<Node>> {
    let node = |task: Arc<Task>| Node {
        task: task.id.clone(),
        parent: task.parent.as_ref().map(|parent| parent.task.clone()),
        depth: task.depth,
        title: task.title.clone(),
        created: task.created.time,
        glance: Glance::from(&*task),
        spent_tree: spent[&task.id],
    };
    let trees = roots.iter().flat_map(|root| [Ok(root.clone())].into_iter().chain(state.descendants(root)));
    trees.map(|task| task.map(node)).collect()
}

/// The tasks that are unfinished, or have an unfinished task beneath them.
fn unfinished(state: &State) -> Lookup<HashSet<TaskId>> {
    let mut unfinished = HashSet::new();
    for task in state.all_tasks()?.iter().rev() {
        if !task.is_completed() || task.children.iter().any(|child| unfinished.contains(child)) {
            unfinished.insert(task.id.clone());
        }
    }
    Ok(unfinished)
}

enum Row {
    Task(Arc<Task>),
    LeftOut(Vec<Arc<Task>>),
}

struct Drawing<'a> {
    snapshot: &'a Snapshot,
    args: &'a Args,
    spent: HashMap<TaskId, Spent>,
    unfinished: HashSet<TaskId>,
}

impl Drawing<'_> {
    /// Also says whether every task has a row.
    fn draw(&self, roots: Vec<Arc<Task>>) -> Lookup<(TaskTable, bool)> {
        let (mut table, mut whole) = (TaskTable::new(self.snapshot.now), true);
        // The rows still to come at each level, last first.
        let mut levels = vec![self.rows(roots, 0)];
        while let Some(level) = levels.last_mut() {
            match level.pop() {
                None => drop(levels.pop()),
                Some(Row::Task(task)) => {
                    let name = branch(&levels).styled(style::NAME, self.snapshot.ids.short(&task.id));
                    table.task(name, &task, self.spent[&task.id]);
                    let children = task.children.iter().map(|child| self.snapshot.state.linked(child));
                    levels.push(self.rows(children.collect::<Lookup<_>>()?, levels.len()));
                }
                Some(Row::LeftOut(tasks)) => {
                    let spent =
                        tasks.iter().fold(Spent::default(), |sum, task| sum.plus(self.spent[&task.id]));
                    let name = branch(&levels).styled(style::FAINT, format!("… {} more", tasks.len()));
                    table.summary(name, spent, &by_status(&tasks));
                    whole = false;
                }
            }
        }
        Ok((table, whole))
    }

    /// The rows for these siblings, last first.
    fn rows(&self, mut tasks: Vec<Arc<Task>>, level: usize) -> Vec<Row> {
        let room = match self.args {
            Args { all: true, .. } => usize::MAX,
            Args { depth: Some(depth), .. } if level > *depth => 0,
            Args { limit, .. } => *limit,
        };
        tasks.sort_by_cached_key(|task| std::cmp::Reverse((self.unfinished.contains(&task.id), task.serial)));
        let left_out = tasks.split_off(room.min(tasks.len()));
        tasks.sort_by_key(|task| std::cmp::Reverse(task.serial));
        let left_out = (!left_out.is_empty()).then_some(Row::LeftOut(left_out));
        tasks.into_iter().map(Row::Task).chain(left_out).collect()
    }
}

/// The lines that lead to the row just taken from the last level.
fn branch(levels: &[Vec<Row>]) -> Line {
    let [_, above @ .., own] = levels else { return Line::new() };
    let mut branch: String =
        above.iter().take(INDENTS_MAX - 1).map(|level| if level.is_empty() { "  " } else { "│ " }).collect();
    branch += if own.is_empty() { "└ " } else { "├ " };
    if above.len() >= INDENTS_MAX {
        branch += &format!("[{}] ", above.len() + 1);
    }
    Line::new().styled(style::FAINT, branch)
}

fn by_status(tasks: &[Arc<Task>]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    tasks.iter().for_each(|task| *counts.entry(task.status()).or_default() += 1);
    counts.iter().map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", ")
}
