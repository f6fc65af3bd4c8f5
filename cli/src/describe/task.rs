//! Short descriptions of a task's status, context, spending and messages, and the table of tasks.

use anstyle::Style;
use batonlog::{
    Cause, Context, Data, Delivery, Glance, Message, Outcome, Question, Spent, Status, TaskRow, Text, Time,
};

use crate::ui::table::{Column, Table};
use crate::ui::text::{QUOTED_WIDTH_MAX, age, any_cost, clipped, cost, quote};
use crate::ui::{Line, counted, style};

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
    format!("{}, {} tokens in, {} out", cost(spent), spent.tokens_in, spent.tokens_out)
}

pub fn delivery(delivery: &Delivery) -> String {
    let Delivery { n, child, outcome, result, unread, reason, note, .. } = delivery;
    let mut line = format!("{n} from {child}: {outcome} {}", quote(result.as_ref())).trim_end().to_owned();
    line.extend(reason.as_ref().map(|reason| format!(", reason {}", quote(Some(reason)))));
    line.extend(note.as_ref().map(|note| format!(", last note {}", quote(Some(note)))));
    line.extend((*unread > 0).then(|| format!(", {} unread", counted(*unread as usize, "message"))));
    line
}

pub fn question(Question { question, text, data, local, .. }: &Question) -> String {
    let mut line = format!("{question}{}", if *local { " (local)" } else { "" });
    line.extend(text.as_ref().map(|text| format!(": {}", quote(Some(text)))));
    line.extend(data.as_ref().map(|data| format!(", data {}", value(data))));
    line
}

/// The start of some JSON.
pub fn value(value: &Data) -> String {
    clipped(value.as_json(), QUOTED_WIDTH_MAX)
}

/// A task's status, and then whatever needs a person that the status does not show.
fn status_with_troubles(task: &TaskRow) -> Line {
    let Glance { status: now, questions, steps_in_doubt, crashes, .. } = task.glance();
    let troubles = [
        (questions > 0).then(|| "asking".to_owned()),
        (steps_in_doubt > 0).then(|| format!("{} in doubt", counted(steps_in_doubt, "step"))),
        (crashes > 1 && now != Status::Completed).then(|| format!("{crashes} crashes")),
        (task.is_over_budget() && now != Status::Completed).then(|| "over budget".to_owned()),
    ];
    troubles
        .into_iter()
        .flatten()
        .fold(status(task), |line, trouble| line.plain(", ").styled(style::WARNING, trouble))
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
            status_with_troubles(task),
            word(task.link().map(|link| link.as_str())),
            word(task.context().mode.as_deref()),
            word(task.context().profile.as_deref()),
            age(task.created().time, self.now).into(),
            cost_cell(spent),
        ];
        self.table.row(cells, title.as_deref().unwrap_or(if task.is_erased() { "(erased)" } else { "" }));
    }

    /// Adds a row that sums up several tasks.
    pub fn summary(&mut self, name: Line, spent: Spent, text: &str) {
        let blank = Line::new;
        self.table.row([name, blank(), blank(), blank(), blank(), blank(), cost_cell(spent)], text);
    }

    pub fn lines(self) -> impl Iterator<Item = Line> {
        self.table.lines()
    }
}

fn cost_cell(spent: Spent) -> Line {
    any_cost(spent).unwrap_or_default().into()
}
