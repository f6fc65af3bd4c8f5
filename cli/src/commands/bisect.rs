use std::str::FromStr;

use batonlog_core::{Cause, Event, Link, Mirror, Outcome, Status, Task, View};
use batonlog_projections::{Glance, State};
use batonlog_replay::replay_with_changes;
use serde_json::{Value, json};

use crate::describe::event::HostNames;
use crate::describe::fields::{OF_GLANCE, OF_TASK, word};
use crate::failure::Failure;
use crate::source::Source;
use crate::step::Step;
use crate::ui::{self, Output};

/// Find the first commit that gave a task's field a value
///
/// A field can take a value, lose it and take it again, so every commit is tried, in order.
#[derive(clap::Args)]
pub struct Args {
    /// Its id, or a unique prefix
    task: String,
    /// Such as status=interrupted, owner=none, profile=fast or awaiting=CHILD
    #[arg(value_name = "FIELD=VALUE")]
    condition: Condition,
}

pub fn run(args: Args, source: &Source, out: &mut Output) -> Result<(), Failure> {
    let Args { task, condition } = args;
    let id = source.task_named(&task)?;
    let (mut state, mut hosts) = (State::for_queries(), HostNames::default());
    for commit in source.commits() {
        let commit = commit?;
        hosts.learn(&commit);
        let changes = replay_with_changes(&mut state, &commit)?;
        let Some(task) = state.task(&id)? else { continue };
        // An import leaves a parent's `changed` alone.
        let imports = commit.events.iter().any(|event| matches!(event, Event::Imported { .. }));
        if (imports || task.changed.position == commit.position) && condition.holds_for(&task) {
            let step = Step { commit: &commit, changes: &changes, state: &state, hosts: &hosts };
            return if source.globals.json { out.json(&step.json()?) } else { out.lines(step.lines()?) };
        }
    }
    if source.globals.json {
        out.json(&json!({ "position": null }))?;
    }
    let Condition { field, value } = condition;
    let never = format!("{id} never had {field}={value}, up to #{}", state.now().position);
    Err(Failure::problem(never)
        .hint(format!("`batonlog replay --task {}` shows what it had.", ui::quoted(&id))))
}

#[derive(Clone)]
struct Condition {
    field: &'static str,
    value: String,
}

impl Condition {
    fn holds_for(&self, task: &Task) -> bool {
        let Self { field, value } = self;
        let names_a_child = match *field {
            "awaiting" => task.awaiting.values().any(|child| *child == value.as_str()),
            "children" => task.children.iter().any(|child| *child == value.as_str()),
            "inbox" => task.inbox.iter().any(|delivery| delivery.child == value.as_str()),
            _ => false,
        };
        let of_glance =
            OF_GLANCE.iter().filter(|(name, _)| name == field).map(|(_, read)| read(&Glance::from(task)));
        let of_task = OF_TASK.iter().filter(|(name, _)| name == field).map(|(_, read)| read(task));
        names_a_child
            || of_glance.chain(of_task).any(|actual| match &actual {
                Value::Null => value == "none" || value == "null",
                Value::Number(number) => number.as_f64() == value.parse().ok(),
                _ => word(&actual) == *value,
            })
    }
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (typed, value) =
            text.split_once('=').ok_or("expected FIELD=VALUE, such as status=interrupted")?;
        // As `show --json` nests them.
        let typed = typed.trim_start_matches("context.").trim_start_matches("spent.");
        let fields: Vec<_> =
            OF_GLANCE.iter().map(|field| field.0).chain(OF_TASK.iter().map(|field| field.0)).collect();
        let field = fields.iter().copied().find(|field| *field == typed);
        let field = field.ok_or_else(|| format!("the fields are {}", fields.join(", ")))?;
        let words = match field {
            "status" => words(Status::ALL),
            "outcome" => words(Outcome::ALL),
            "cause" => words(Cause::ALL),
            "link" => words(Link::ALL),
            "mirror" => words(Mirror::ALL),
            _ => Vec::new(),
        };
        if words.is_empty() || ["none", "null"].contains(&value) || words.iter().any(|word| word == value) {
            return Ok(Self { field, value: value.into() });
        }
        Err(format!("{field} is one of {}", words.join(", ")))
    }
}

fn words(all: &[impl ToString]) -> Vec<String> {
    all.iter().map(ToString::to_string).collect()
}
