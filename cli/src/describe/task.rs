//! Short descriptions of a task's status, context, spending and messages, and the table of tasks.

use anstyle::Style;
use batonlog::{Cause, Context, Delivery, Glance, Message, Outcome, Spent, Status, TaskRow, Text, Time};

use crate::ui::table::{Column, Table};
use crate::ui::text::{age, dollars, quote};
use crate::ui::{Line, style};

/// The detail to show beside a task's status: its outcome, its owner, or why it has no owner.
pub fn standing(glance: &Glance) -> Option<String> {
    let outcome = glance.outcome.filter(|outcome| *outcome != Outcome::Unknown).map(Outcome::as_str);
    let cause = glance.cause.map(Cause::as_str).filter(|cause| *cause != glance.status.as_str());
    let stopped = if glance.stopped { ", stopped" } else { "" };
    outcome.or(cause).or(glance.owner.as_deref()).map(|standing| format!("{standing}{stopped}"))
}

pub fn status(task: &TaskRow) -> Line {
    let glance = task.glance();
    let status = Line::new().styled(colour(&glance), glance.status);
    standing(&glance)
        .into_iter()
        .fold(status, |line, standing| line.styled(style::FAINT, format!(" ({standing})")))
}

fn colour(glance: &Glance) -> Style {
    match glance.status {
        Status::Active => style::GOOD,
        Status::Delegated | Status::Suspended => style::WAITING,
        Status::Interrupted => style::WARNING,
        _ if matches!(glance.outcome, Some(Outcome::Failure | Outcome::TimedOut)) => style::BAD,
        _ => style::PLAIN,
    }
}

pub fn context(context: &Context) -> String {
    let named = [("mode", &context.mode), ("profile", &context.profile)];
    let parts = named.into_iter().filter_map(|(label, name)| Some(format!("{label} {}", name.as_ref()?)));
    parts.collect::<Vec<_>>().join(", ")
}

pub fn spent(spent: Spent) -> String {
    format!("{}, {} tokens in, {} out", dollars(spent.usd), spent.tokens_in, spent.tokens_out)
}

pub fn delivery(delivery: &Delivery) -> String {
    let Delivery { n, child, outcome, result, .. } = delivery;
    format!("{n} from {child}: {outcome} {}", quote(result.as_ref())).trim_end().into()
}

pub fn message(message: &Message) -> String {
    let from = message.from.as_ref().map(|from| format!(" from {from}")).unwrap_or_default();
    let text = if message.text.is_some() { quote(message.text.as_ref()) } else { "(erased)".into() };
    format!("{}{from}: {text}", message.n)
}

/// The table of `tasks` and `tree`.
pub struct TaskTable {
    table: Table<7>,
    now: Time,
}

impl TaskTable {
    pub fn new(now: Time) -> Self {
        use Column::{Left, Right};
        let columns = [
            Left("TASK"),
            Left("STATUS"),
            Left("LINK"),
            Left("MODE"),
            Left("PROFILE"),
            Right("AGE"),
            Right("COST"),
        ];
        Self { table: Table::new(columns, "TITLE"), now }
    }

    pub fn task(&mut self, name: Line, task: &TaskRow, title: Option<Text>, spent: Spent) {
        let word = |word: Option<&str>| Line::from(word.unwrap_or_default());
        let cells = [
            name,
            status(task),
            word(task.link().map(|link| link.as_str())),
            word(task.context().mode.as_deref()),
            word(task.context().profile.as_deref()),
            age(task.created().time, self.now).into(),
            cost(spent),
        ];
        self.table.row(cells, title.as_deref().unwrap_or(if task.is_erased() { "(erased)" } else { "" }));
    }

    /// Adds a row that sums up several tasks.
    pub fn summary(&mut self, name: Line, spent: Spent, text: &str) {
        let blank = Line::new;
        self.table.row([name, blank(), blank(), blank(), blank(), blank(), cost(spent)], text);
    }

    pub fn lines(self) -> impl Iterator<Item = Line> {
        self.table.lines()
    }
}

fn cost(spent: Spent) -> Line {
    if spent.usd == Default::default() { Line::new() } else { dollars(spent.usd).into() }
}
