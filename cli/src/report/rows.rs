//! Fits the tasks into the page: first every task's id, title, status and cost, and then as much else as possible.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use batonlog::{Name, Position, Problem, ProblemKind, TaskId, TaskRow, Time};
use serde::{Serialize, Serializer};

use super::budget::{ByteBudget, bytes};
use super::task_history::{Detail, TaskHistory};
use crate::ids::Ids;
use crate::shell::quoted;
use crate::ui::text::{any_cost, cost};
use crate::ui::visible;

const LEDGER_EVENTS_BYTES_MAX: usize = 500_000;
/// What a page that cannot have every task keeps free, for the histories of its most important ones.
const HISTORIES_BYTES_MIN: usize = 1_000_000;
const ALL: usize = usize::MAX;
/// Every task is offered each of these before any is offered the next.
const ROUNDS: [Detail; 8] = [
    Detail { entries: 0, title: 200, chars: 200 },
    Detail { entries: 0, title: ALL, chars: 200 },
    Detail { entries: 8, title: ALL, chars: 200 },
    Detail { entries: 50, title: ALL, chars: 2_000 },
    Detail { entries: 1_000, title: ALL, chars: 2_000 },
    Detail { entries: 1_000, title: ALL, chars: 50_000 },
    Detail { entries: 20_000, title: ALL, chars: 50_000 },
    Detail { entries: ALL, title: ALL, chars: ALL },
];

#[derive(Serialize)]
struct TaskJson {
    id: String,
    short: String,
    /// The id as a shell needs it, if that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    quoted: Option<String>,
    parent: Option<String>,
    made: Position,
    children: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    erased: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    spent: Option<Box<Costs>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stuck: Vec<ProblemKind>,
    #[serde(flatten)]
    history: TaskHistory,
}

#[derive(Serialize)]
struct Costs {
    own: (f64, String),
    tree: (f64, String),
}

type Commits = BTreeMap<Position, (Time, Name)>;

#[derive(Serialize)]
pub struct Rows {
    /// The most important task is first.
    tasks: Vec<TaskJson>,
    /// The events that concern hosts or the whole ledger, rather than a task.
    pub ledger: TaskHistory,
    /// The time and host of each commit that a history mentions. Unrecorded deaths and expiries have neither.
    #[serde(serialize_with = "as_list")]
    pub commits: Commits,
    /// How many tasks the page is about, which may be more than it has.
    total: usize,
    #[serde(skip)]
    places: HashMap<TaskId, usize>,
    #[serde(skip)]
    budget: ByteBudget,
}

/// A commit's position, its time in milliseconds, and its host.
fn commit_json((position, (time, host)): (&Position, &(Time, Name))) -> (Position, i64, String) {
    (*position, time.micros() / 1000, visible(host))
}

fn as_list<S: Serializer>(commits: &Commits, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(commits.iter().map(commit_json))
}

impl Rows {
    /// Makes the rows, with empty histories. `ranked` has the most important task first.
    pub fn new(
        ranked: &[TaskRow],
        total: usize,
        problems: &[(TaskId, Problem)],
        ids: &Ids,
        budget: ByteBudget,
    ) -> Self {
        let mut tasks: Vec<_> = ranked.iter().map(|task| TaskJson::new(task, ids)).collect();
        let places: HashMap<_, _> = ranked.iter().map(|task| task.id().clone()).zip(0..tasks.len()).collect();
        for (id, problem) in problems {
            places.get(id).inspect(|place| tasks[**place].stuck.push(problem.kind));
        }
        Self { tasks, ledger: TaskHistory::default(), commits: Commits::new(), total, places, budget }
    }

    /// A task's history, if the page still has room for the task.
    pub fn history(&mut self, id: &TaskId) -> Option<&mut TaskHistory> {
        Some(&mut self.tasks.get_mut(*self.places.get(id)?)?.history)
    }

    pub fn ids(&self) -> Vec<TaskId> {
        self.places.keys().cloned().collect()
    }

    /// Drops whatever does not fit the budget. The commit at `first` is always kept.
    pub fn fit(&mut self, first: Position) {
        let mut budget = self.budget;
        let mut paid = Paid { commits: &self.commits, positions: BTreeSet::from([first]) };

        let mut ledger = TaskHistory::default();
        budget.share(LEDGER_EVENTS_BYTES_MAX, |budget| {
            for detail in ROUNDS.into_iter().filter(|detail| detail.entries > 0) {
                paid.grow(&mut ledger, self.ledger.with(detail), budget);
            }
        });
        self.ledger = ledger;

        // Each task's whole history, and how many rounds it has passed.
        let mut whole = Vec::new();
        for task in &mut self.tasks {
            let history = std::mem::take(&mut task.history);
            if !(budget.take(bytes(task))
                && paid.grow(&mut task.history, history.with(ROUNDS[0]), &mut budget))
            {
                break;
            }
            whole.push((history, 1));
        }
        self.tasks.truncate(whole.len());
        while self.tasks.len() < self.total
            && budget.left() < HISTORIES_BYTES_MIN
            && let Some(task) = self.tasks.pop()
        {
            budget.refund(bytes(&task));
        }
        for (round, detail) in ROUNDS.into_iter().enumerate().skip(1) {
            for (task, (history, passed)) in self.tasks.iter_mut().zip(&mut whole) {
                if *passed == round
                    && task.history.is_truncated()
                    && paid.grow(&mut task.history, history.with(detail), &mut budget)
                {
                    *passed += 1;
                }
            }
        }
        let positions = paid.positions;
        self.commits.retain(|position, _| positions.contains(position));
    }

    /// How many tasks did not fit at all.
    pub fn missing_count(&self) -> usize {
        self.total - self.tasks.len()
    }

    /// How many tasks have had their history truncated.
    pub fn truncated_count(&self) -> usize {
        self.tasks.iter().filter(|row| row.history.is_truncated()).count()
    }
}

impl TaskJson {
    fn new(task: &TaskRow, ids: &Ids) -> Self {
        let [own, tree] = [task.spent(), task.spent_tree()].map(|spent| (spent.usd.to_f64(), cost(spent)));
        let id = visible(task.id());
        Self {
            quoted: Some(visible(&quoted(task.id()))).filter(|quoted| *quoted != id),
            id,
            short: visible(ids.short(task.id())),
            parent: task.parent().map(|parent| visible(parent)),
            made: task.created().position,
            children: task.children(),
            erased: task.is_erased(),
            spent: any_cost(task.spent_tree()).map(|_| Box::new(Costs { own, tree })),
            stuck: Vec::new(),
            history: TaskHistory::default(),
        }
    }
}

/// The commits whose time and host the budget has paid for.
struct Paid<'a> {
    commits: &'a Commits,
    positions: BTreeSet<Position>,
}

impl Paid<'_> {
    /// Replaces a history with a longer one, if the budget covers that and the new commits that it mentions.
    fn grow(&mut self, history: &mut TaskHistory, longer: TaskHistory, budget: &mut ByteBudget) -> bool {
        let new: BTreeSet<_> =
            longer.positions().filter(|position| !self.positions.contains(position)).collect();
        let commits = new.iter().filter_map(|position| self.commits.get_key_value(position));
        let commits: usize = commits.map(|commit| bytes(&commit_json(commit))).sum();
        let fits = budget.take((bytes(&longer) + commits).saturating_sub(bytes(history)));
        if fits {
            *history = longer;
            self.positions.extend(new);
        }
        fits
    }
}
