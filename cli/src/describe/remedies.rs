//! The commands that free a task, ready to paste.

use batonlog::{Problem, ProblemKind, Remedy, Snapshot, TaskId, Why};
use serde::Serialize;
use serde_json::json;

use crate::shell::quoted;
use crate::ui::{Line, style};

const SUGGESTIONS_MAX: usize = 6;

#[derive(Serialize)]
pub struct Suggestion {
    pub purpose: String,
    pub command: String,
}

/// The commands that would free `task`. `program` is `batonlog` with whatever flags name the ledger.
pub fn suggestions(program: &str, task: &TaskId, why: &Why) -> Vec<Suggestion> {
    let suggestion = |purpose: &str, command| Suggestion { purpose: purpose.into(), command };
    let on = |verb: &str, id: &TaskId| command_on(program, verb, id);
    let mut suggestions = Vec::new();
    for remedy in why.remedies.iter().take(SUGGESTIONS_MAX) {
        match remedy {
            // The command line runs no work, so whatever it resumed would be interrupted again at once.
            Remedy::Resume(id) => {
                suggestions.push(suggestion(
                    "To go on, a host sends",
                    format!(r#"{{"op":"resume","task":{}}}"#, json!(id)),
                ));
            }
            Remedy::Abandon(id) => suggestions.push(suggestion("To stop waiting", on("abandon", id))),
            Remedy::Send(id) => suggestions.push(suggestion("To answer it", on("send", id) + " TEXT")),
            Remedy::Limit(id) => {
                suggestions.push(suggestion("To raise its budget", on("limit --max-usd USD", id)))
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
    if why.remedies.len() > SUGGESTIONS_MAX {
        let purpose = format!("For the {} other children", why.remedies.len() - SUGGESTIONS_MAX);
        suggestions.push(suggestion(&purpose, on("why --json", task)));
    }
    if why.handoff.is_none() {
        suggestions.extend(why.running.first().map(|id| suggestion("To cancel it", on("cancel", id))));
    }
    suggestions
}

/// The commands that would solve one of `stuck`'s problems.
pub fn for_problem(
    program: &str,
    snapshot: &Snapshot,
    problem: &Problem,
) -> batonlog::Result<Vec<Suggestion>> {
    let task = &problem.task;
    let mut suggestions = suggestions(program, task, &snapshot.why(task)?);
    if problem.kind == ProblemKind::Silent {
        suggestions.push(Suggestion {
            purpose: "To have it started again".into(),
            command: command_on(program, "kill", task),
        });
    }
    let end = match problem.kind {
        ProblemKind::Silent => Some("If it hangs"),
        ProblemKind::Left => Some("To give it up"),
        _ => None,
    };
    suggestions.extend(
        end.map(|purpose| Suggestion {
            purpose: purpose.into(),
            command: command_on(program, "cancel", task),
        }),
    );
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
