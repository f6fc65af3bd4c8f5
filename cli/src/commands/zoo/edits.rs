//! Describes a repair's edits as text, with a small diff for each.

use anstyle::Style;
use batonlog_zoo::Edit;
use serde_json::json;

use super::formatting::{Names, paragraph};
use crate::ui::{Line, style};

pub fn describe(edit: &Edit, names: &Names) -> Vec<Line> {
    let heading = |verb, task| names.heading(Line::new().styled(style::WARNING, verb).plain("  "), task);
    match edit {
        Edit::Restore { task, from, damaged, .. } => {
            let verb = if *damaged { "Replace the damaged" } else { "Write" };
            vec![heading("restore", task), format!("  {verb} {task}/history_item.json from {from}.").into()]
        }
        Edit::Refill { task, prompt_from, usage_from, in_file, in_index, .. } => {
            let mut lines = vec![heading("refill", task), files(task, *in_file, *in_index)];
            lines.extend(prompt_from.map(|from| member(ADDED, "task", format!("the prompt, from {from}"))));
            let usage = |from| member(ADDED, "totalCost", format!("the cost, with the tokens, from {from}"));
            lines.extend(usage_from.map(usage));
            lines
        }
        Edit::Interrupt { task, status, awaiting, delegated_to, drops_action, in_file, in_index, .. } => {
            let mut lines = vec![heading("interrupt", task), files(task, *in_file, *in_index)];
            lines.extend(stops_waiting([status, "interrupted"], Some(awaiting), delegated_to.as_ref()));
            lines.extend(drops_action.then(action));
            lines
        }
        Edit::Release { task, awaiting, delegated_to, completed, in_file, in_index, .. } => {
            let mut lines = vec![heading("release", task), files(task, *in_file, *in_index)];
            lines.extend(stops_waiting(["delegated", "active"], awaiting.as_ref(), delegated_to.as_ref()));
            if *completed {
                lines.push(member(ADDED, "completedByChildId", json!(awaiting)));
                lines.push(member(
                    ADDED,
                    "completionResultSummary",
                    "that child's result, if it has kept one",
                ));
            }
            lines
        }
        Edit::DropAction { task, in_file, in_index, .. } => {
            vec![heading("drop action", task), files(task, *in_file, *in_index), action()]
        }
        Edit::MendIndex { task, .. } => {
            let text =
                format!("Copy its status, links and result from {task}/history_item.json to _index.json.");
            [heading("mend index", task)].into_iter().chain(paragraph(2, &text)).collect()
        }
        other => vec![json!(other).to_string().into()],
    }
}

const ADDED: (Style, char) = (style::GOOD, '+');
const REMOVED: (Style, char) = (style::BAD, '-');

fn member((colour, sign): (Style, char), key: &str, value: impl std::fmt::Display) -> Line {
    Line::new().styled(colour, format!("  {sign} \"{key}\": {value}"))
}

fn files(task: &str, in_file: bool, in_index: bool) -> Line {
    let file = in_file.then(|| format!("{task}/history_item.json"));
    let files: Vec<_> = file.into_iter().chain(in_index.then(|| "its entry in _index.json".into())).collect();
    format!("  In {}:", files.join(" and ")).into()
}

fn stops_waiting(
    [from, to]: [&str; 2],
    awaiting: Option<&String>,
    delegated_to: Option<&String>,
) -> Vec<Line> {
    let mut lines = vec![member(REMOVED, "status", json!(from)), member(ADDED, "status", json!(to))];
    lines.extend(awaiting.map(|child| member(REMOVED, "awaitingChildId", json!(child))));
    lines.extend(delegated_to.map(|child| member(REMOVED, "delegatedToId", json!(child))));
    lines
}

fn action() -> Line {
    member(REMOVED, "pendingAction", "a delegation that an interrupted task cannot carry out")
}
