use std::str::FromStr;

use batonlog::{Cause, Event, Link, Mirror, Outcome, Snapshot, Status, TaskRow};
use serde_json::{Value, json};

use crate::describe::commit::CommitView;
use crate::describe::event::HostNames;
use crate::describe::fields::{OF_GLANCE, OF_TASK, TaskWithTexts, word};
use crate::failure::Failure;
use crate::reading::Reader;
use crate::shell::quoted;
use crate::ui::{self, Output};

/// Find the first commit that gave a task's field a value
///
/// A field can take a value, lose it and take it again, so every commit is tried, in order.
///
/// The fields are those that `diff` compares, and an unknown one lists them all. `none` matches a field with
/// no value. `awaiting`, `children` and `inbox` take how many, or the whole id of one of them. `questions`
/// and `steps` take how many, or the name of one.
#[derive(clap::Args)]
pub struct Args {
    /// The task's id, or a unique prefix
    task: String,
    /// Such as status=interrupted, owner=none, labels=queue=gpu or awaiting=CHILD
    #[arg(value_name = "FIELD=VALUE")]
    condition: Condition,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let Args { task, condition } = args;
    let id = reader.task_named(&task)?;
    let made = reader.readable_snapshot()?.row(&id)?.map(|task| task.created().position);
    let mut scan = reader.scan(made.map_or(u64::MAX, |made| made - 1))?;
    let mut hosts = HostNames::of_joined(scan.snapshot());
    let start = scan.snapshot().position();
    // The task can exist at the start of the scan only if the commit that created it was trimmed.
    let older = scan.snapshot().row(&id)?;
    let had_it = older.as_ref().map_or(Ok(false), |task| condition.holds_for(task, &[], scan.snapshot()))?;
    if older.is_some() {
        ui::note(format!("{id} is older than #{}, and the history before that has been trimmed.", start + 1));
    }
    while !had_it && let Some((commit, changes)) = scan.step()? {
        hosts.learn(&commit);
        let snapshot = scan.snapshot();
        let Some(task) = snapshot.row(&id)? else { continue };
        // Some events change a task without updating its `changed` position: an import of its child, progress and
        // erasure.
        let quiet = commit.events.iter().any(|event| {
            matches!(event, Event::Imported { .. } | Event::Progressed { .. } | Event::Erased { .. })
        });
        // A task's crashes are reset by progress elsewhere in its tree.
        let quiet = quiet || changes.iter().any(|change| change.task == id);
        if (quiet || task.changed().position == commit.position)
            && condition.holds_for(&task, &commit.events, snapshot)?
        {
            let shown = CommitView { commit: &commit, changes: &changes, snapshot, hosts: &hosts };
            return if reader.globals.json { out.json(&shown.json()?) } else { out.lines(shown.lines()?) };
        }
    }
    if reader.globals.json {
        out.json(&json!({ "position": null }))?;
    }
    let Condition { field, value } = condition;
    if had_it {
        return Err(Failure::problem(format!(
            "{id} had {field}={value} already, by a commit that was trimmed"
        ))
        .hint("Give an export made before the trim as `--ledger`."));
    }
    let from = older.map(|_| format!(" from #{start}")).unwrap_or_default();
    let never = format!("{id} never had {field}={value},{from} up to #{}", scan.snapshot().position());
    Err(Failure::problem(never).hint(format!("`batonlog replay --task {}` shows what it had.", quoted(&id))))
}

#[derive(Clone)]
struct Condition {
    field: &'static str,
    value: String,
}

impl Condition {
    fn holds_for(&self, task: &TaskRow, events: &[Event], snapshot: &Snapshot) -> batonlog::Result<bool> {
        let Self { field, value } = self;
        let child = || snapshot.row(value).map(|row| row.filter(|child| child.parent() == Some(task.id())));
        let names_an_entry = match *field {
            "awaiting" => child()?.is_some_and(|child| child.link() == Some(Link::Awaited) && child.status() != Status::Completed),
            "labels" => task.labels().iter().any(|(name, label)| format!("{name}={label}") == *value),
            "children" => child()?.is_some(),
            "inbox" => events.iter().any(|event| {
                matches!(event, Event::Delivered { task: to, delivery, .. } if to == task.id() && delivery.child == value.as_str())
            }),
            "questions" => events.iter().any(|event| {
                matches!(event, Event::Asked { task: of, question, .. } if of == task.id() && *question == value.as_str())
            }),
            "steps" => events.iter().any(|event| {
                matches!(event, Event::StepBegun { task: of, name, .. } | Event::StepDone { task: of, name, .. } if of == task.id() && *name == value.as_str())
            }),
            "steps_in_doubt" => task.steps_in_doubt().any(|name| *name == value.as_str()),
            _ => false,
        };
        let of_glance =
            OF_GLANCE.iter().find(|(name, _)| name == field).map(|(_, read)| read(&task.glance()));
        let of_task = OF_TASK.iter().find(|(name, _)| name == field);
        let of_task =
            of_task.map(|(_, read)| TaskWithTexts::of(snapshot, task).map(|task| read(&task))).transpose()?;
        Ok(names_an_entry
            || of_glance.or(of_task).is_some_and(|actual| match &actual {
                Value::Null => value == "none" || value == "null",
                Value::Number(number) => number.as_f64() == value.parse().ok(),
                _ => word(&actual) == *value,
            }))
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
