use batonlog::{Problem, ProblemKind, Stuck};
use serde_json::json;

use crate::describe::remedies;
use crate::failure::Failure;
use crate::filters::LabelFilter;
use crate::ids::Ids;
use crate::point::parse_age;
use crate::reading::Reader;
use crate::ui::text::{age, quote};
use crate::ui::{self, Line, Output, counted, style};
use crate::view::{LedgerView, recorded_since, worst_of_each_task};

/// How many problems of each kind are shown, so that a flood of one kind hides no other.
const SHOWN_MAX: usize = 10;

/// List all that is stuck, worst first, with the command that frees each; exit with 1 if there is any
///
/// A task is shown once, under its worst kind of problem. `--json` has every problem of each task.
#[derive(clap::Args)]
pub struct Args {
    /// How long an active task may show no life before it is silent [default: 10m]
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    idle: Option<u64>,
    /// Leave out problems that began less than this long ago, such as a question that was just asked
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    older_than: Option<u64>,
    #[command(flatten)]
    labelled: LabelFilter,
    /// Show every problem, not only the ten oldest of each kind
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args, reader: &Reader, out: &mut Output) -> Result<(), Failure> {
    let view = reader.view()?;
    let stuck =
        args.labelled.narrow(args.idle.into_iter().fold(Stuck::new(), Stuck::idle_ms), Stuck::label)?;
    let problems = view.snapshot.stuck(args.older_than.into_iter().fold(stuck, Stuck::older_than_ms))?;
    let printed = match reader.globals.json {
        true => out.json(&view.answer(json!({ "problems": problems }))),
        false if problems.is_empty() => {
            ui::note(if args.older_than.is_some() {
                "No problem is that old."
            } else {
                "No problem was found."
            });
            Ok(())
        }
        false => print(&worst_of_each_task(&problems), args.all, reader, &view, out),
    };
    if problems.is_empty() {
        return printed;
    }
    // Exit with 1 even if the pipe was closed, or a script would think that nothing is stuck.
    printed.and(out.flush()).map_err(ui::report).ok();
    Err(Failure::already_shown())
}

fn print(
    problems: &[Problem],
    all: bool,
    reader: &Reader,
    view: &LedgerView,
    out: &mut Output,
) -> Result<(), Failure> {
    let mut counts = Vec::new();
    for kind in problems.chunk_by(|a, b| a.kind == b.kind) {
        let (shown, hidden) = kind.split_at(if all { kind.len() } else { kind.len().min(SHOWN_MAX) });
        for problem in shown {
            out.lines(describe(problem, reader, view)?)?;
        }
        if let Some(next) = hidden.first() {
            out.lines([
                format!("… and {} more {}, which `--all` shows", hidden.len(), next.kind).into(),
                Line::new(),
            ])?;
        }
        counts.push(format!("{} {}", kind.len(), kind[0].kind));
    }
    out.line(format!("{}: {}.", counted(problems.len(), "problem"), counts.join(", ")))
}

fn describe(problem: &Problem, reader: &Reader, view: &LedgerView) -> Result<Vec<Line>, Failure> {
    let (Problem { kind, task, text, .. }, snapshot) = (problem, &view.snapshot);
    let ids = Ids::in_text(snapshot, text)?;
    let title = snapshot.row(task)?.map(|row| snapshot.title(&row)).transpose()?.flatten();
    let colour = if *kind <= ProblemKind::DeadChain { style::BAD } else { style::WARNING };
    let heading = Line::new().styled(colour, kind).plain("  ").styled(style::NAME, ids.short(task));
    let lasted = recorded_since(snapshot, problem).map(|since| format!("  for {}", age(since, view.now)));
    let mut lines = vec![
        heading.plain(format!("{}  {}", lasted.unwrap_or_default(), quote(title.as_ref()))),
        format!("  {}", ids.shorten(text)).into(),
    ];
    if let Some(program) = reader.program() {
        let suggestions = remedies::for_problem(&program, snapshot, problem)?;
        lines.extend(remedies::lines(suggestions).map(|suggestion| Line::from("  ").then(&suggestion)));
    }
    lines.push(Line::new());
    Ok(lines)
}
