//! The commands that free a task, ready to paste.

use batonlog::{Problem, ProblemKind, Remedy, Snapshot, Status, TaskId, Why};
use serde::Serialize;
use serde_json::json;

use crate::shell::quoted;
use crate::ui::{Line, style};

/// The most commands that resume, abandon or send to the tasks of a chain. Other remedies are all given.
const SUGGESTIONS_MAX: usize = 6;

#[derive(Serialize)]
pub struct Suggestion {
    pub purpose: String,
    pub command: String,
}

/// The commands that would free `task`. `program` is `batonlog` with whatever flags name the ledger.
pub fn suggestions(
    program: &str,
    snapshot: &Snapshot,
    task: &TaskId,
    why: &Why,
) -> batonlog::Result<Vec<Suggestion>> {
    let suggestion = |purpose: &str, command| Suggestion { purpose: purpose.into(), command };
    let on = |verb: &str, id: &TaskId| command_on(program, verb, id);
    let (mut suggestions, mut of_chain) = (Vec::new(), 0);
    for remedy in &why.remedies {
        if matches!(remedy, Remedy::Resume(_) | Remedy::Abandon(_) | Remedy::Cancel(_) | Remedy::Send(_)) {
            of_chain += 1;
            if of_chain > SUGGESTIONS_MAX {
                continue;
            }
        }
        match remedy {
            Remedy::Answer { task, question } => {
                let dashes = if task.starts_with('-') || question.starts_with('-') { "-- " } else { "" };
                let command = format!("{program} answer {dashes}{} {} VALUE", quoted(task), quoted(question));
                suggestions.push(suggestion("To answer it, in JSON", command));
            }
            Remedy::Cancel(id) => suggestions.push(suggestion("To cancel it", on("cancel", id))),
            Remedy::Retry(id) => {
                let verb = format!("retry{}", flags_of_spent_budgets(snapshot, id)?);
                suggestions.push(suggestion("To queue it again", on(&verb, id)));
            }
            // The command line runs no work, so whatever it resumed would be interrupted again at once.
            Remedy::Resume(id) => {
                suggestions.push(suggestion(
                    "To go on, a host sends",
                    format!(r#"{{"op":"resume","task":{}}}"#, json!(id)),
                ));
            }
            Remedy::Abandon(id) => suggestions.push(suggestion("To stop waiting", on("abandon", id))),
            Remedy::Send(id) => {
                suggestions.push(suggestion("To send it a message", on("send", id) + " TEXT"))
            }
            Remedy::Limit(id) => {
                let verb = format!("limit{}", flags_of_spent_budgets(snapshot, id)?);
                suggestions.push(suggestion("To raise its budget", on(&verb, id)));
            }
            Remedy::Reconcile(id) => suggestions.extend([
                suggestion("To settle it against Zoo Code's store", format!("{program} recover --zoo STORE")),
                suggestion(
                    "If the store is gone for good",
                    format!("{program} recover --give-up={}", quoted(id)),
                ),
            ]),
            _ => {}
        }
    }
    if of_chain > SUGGESTIONS_MAX {
        let purpose = format!("For the {} other children", of_chain - SUGGESTIONS_MAX);
        suggestions.push(suggestion(&purpose, on("why --json", task)));
    }
    let unfinished = snapshot.row(task)?.filter(|row| row.status() != Status::Completed);
    if let Some(name) = unfinished.as_ref().and_then(|row| row.steps_in_doubt().next()) {
        let step = format!(r#""op":"step","task":{},"name":{}"#, json!(task), json!(name));
        suggestions.extend([
            suggestion("If the step happened, its owner sends", format!("{{{step}}}")),
            suggestion("If it did not, its owner sends", format!(r#"{{{step},"begun":true,"again":true}}"#)),
        ]);
    }
    if let Some(id) = why.running.first().filter(|_| why.handoff.is_none()) {
        add_if_new(&mut suggestions, "To cancel it", on("cancel", id));
    }
    Ok(suggestions)
}

/// The flags that raise whichever of a task's own budgets are spent, each after a space.
fn flags_of_spent_budgets(snapshot: &Snapshot, task: &TaskId) -> batonlog::Result<String> {
    let Some(row) = snapshot.row(task)? else { return Ok(String::new()) };
    let (limits, spent) = (row.glance(), row.spent_tree());
    let usd = limits.max_usd.filter(|max| spent.usd >= *max).map(|_| " --max-usd USD");
    let tokens = limits.max_tokens.filter(|max| spent.tokens() >= *max).map(|_| " --max-tokens TOKENS");
    Ok(usd.into_iter().chain(tokens).collect())
}

fn add_if_new(suggestions: &mut Vec<Suggestion>, purpose: &str, command: String) {
    if suggestions.iter().all(|given| given.command != command) {
        suggestions.push(Suggestion { purpose: purpose.into(), command });
    }
}

/// The commands that would solve one of `stuck`'s problems.
pub fn for_problem(
    program: &str,
    snapshot: &Snapshot,
    problem: &Problem,
) -> batonlog::Result<Vec<Suggestion>> {
    let task = &problem.task;
    if problem.kind == ProblemKind::Unpurged {
        let purpose = "To purge them, as one who may erase".into();
        return Ok(vec![Suggestion { purpose, command: format!("{program} recover") }]);
    }
    let mut suggestions = suggestions(program, snapshot, task, &snapshot.why(task)?)?;
    let others: &[_] = match problem.kind {
        ProblemKind::Silent | ProblemKind::Unread => {
            &[("To have it started again", "kill"), ("If it hangs", "cancel")]
        }
        ProblemKind::Left | ProblemKind::Asking | ProblemKind::OverBudget => &[("To give it up", "cancel")],
        ProblemKind::StepInDoubt => &[("To list its steps", "show --steps")],
        _ => &[],
    };
    for (purpose, verb) in others {
        add_if_new(&mut suggestions, purpose, command_on(program, verb, task));
    }
    Ok(suggestions)
}

/// Formats the suggestions, with the commands aligned in one column.
pub fn lines(suggestions: Vec<Suggestion>) -> impl Iterator<Item = Line> {
    let width = suggestions.iter().map(|suggestion| suggestion.purpose.len() + 2).max().unwrap_or(0);
    suggestions.into_iter().map(move |suggestion| {
        Line::from(suggestion.purpose + ":").padded(width).styled(style::NAME, suggestion.command)
    })
}

fn command_on(program: &str, verb: &str, id: &TaskId) -> String {
    format!("{program} {verb} {}{}", if id.starts_with('-') { "-- " } else { "" }, quoted(id))
}
