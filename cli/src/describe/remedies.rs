//! The commands that free a task, ready to paste.

use batonlog::{Problem, ProblemKind, Remedy, Snapshot, TaskId, Why};
use serde::Serialize;
use serde_json::json;

use crate::ui::{Line, quoted, style};

const STEPS_MAX: usize = 6;

#[derive(Serialize)]
pub struct Step {
    pub purpose: String,
    pub command: String,
}

/// `program` is `batonlog` with whatever flags name the ledger.
pub fn steps(program: &str, task: &TaskId, why: &Why) -> Vec<Step> {
    let step = |purpose: &str, command| Step { purpose: purpose.into(), command };
    let on = |verb: &str, id: &TaskId| command_on(program, verb, id);
    let mut steps = Vec::new();
    for remedy in why.remedies.iter().take(STEPS_MAX) {
        match remedy {
            // The command line runs no work, so whatever it resumed would be interrupted again at once.
            Remedy::Resume(id) => {
                steps.push(step(
                    "To go on, a host sends",
                    format!(r#"{{"op":"resume","task":{}}}"#, json!(id)),
                ));
            }
            Remedy::Abandon(id) => steps.push(step("To stop waiting", on("abandon", id))),
            Remedy::Send(id) => steps.push(step("To answer it", on("send", id) + " TEXT")),
            Remedy::Limit(id) => steps.push(step("To raise its budget", on("limit --max-usd USD", id))),
            Remedy::Reconcile(id) => steps.extend([
                step("To settle it against Zoo Code's store", format!("{program} recover --zoo STORE")),
                step("If the store is gone for good", format!("{program} recover --give-up={}", quoted(id))),
            ]),
            _ => {}
        }
    }
    if why.remedies.len() > STEPS_MAX {
        let purpose = format!("For the {} other children", why.remedies.len() - STEPS_MAX);
        steps.push(step(&purpose, on("why --json", task)));
    }
    if why.handoff.is_none() {
        steps.extend(why.running.first().map(|id| step("To cancel it", on("cancel", id))));
    }
    steps
}

/// The same for one of `stuck`'s problems.
pub fn for_problem(program: &str, snapshot: &Snapshot, problem: &Problem) -> batonlog::Result<Vec<Step>> {
    let task = &problem.task;
    let mut steps = steps(program, task, &snapshot.why(task)?);
    if problem.kind == ProblemKind::Silent {
        steps.push(Step {
            purpose: "To have it started again".into(),
            command: command_on(program, "kill", task),
        });
    }
    let end = match problem.kind {
        ProblemKind::Silent => Some("If it hangs"),
        ProblemKind::Left => Some("To give it up"),
        _ => None,
    };
    steps.extend(
        end.map(|purpose| Step { purpose: purpose.into(), command: command_on(program, "cancel", task) }),
    );
    Ok(steps)
}

/// With the commands in one column.
pub fn lines(steps: Vec<Step>) -> impl Iterator<Item = Line> {
    let width = steps.iter().map(|step| step.purpose.len() + 2).max().unwrap_or(0);
    steps
        .into_iter()
        .map(move |step| Line::from(step.purpose + ":").padded(width).styled(style::NAME, step.command))
}

fn command_on(program: &str, verb: &str, id: &TaskId) -> String {
    format!("{program} {verb} {}{}", if id.starts_with('-') { "-- " } else { "" }, quoted(id))
}
