use std::io::{IsTerminal, stdin};
use std::path::PathBuf;

use batonlog_zoo::{Edit, Repair, Store};
use serde_json::json;

use super::prose::{Names, paragraph};
use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::progress::Progress;
use crate::ui::{self, Line, Output, counted, style};

/// Free dead chains and restore lost records. Without --apply, only print the edits
///
/// Close every window that uses the store first. Each file is backed up, and `batonlog zoo undo` puts it back.
#[derive(clap::Args)]
pub struct Args {
    /// The `tasks` folder, or the folder above it
    store: PathBuf,
    /// Make the edits, once you confirm that their tasks are not running
    #[arg(long)]
    apply: bool,
    /// Confirm without being asked
    #[arg(long, short, requires = "apply")]
    yes: bool,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("zoo repair")?;
    let (store, argument) = (Store::open(&args.store)?, super::argument(&args.store));
    let history = super::read(&store)?;
    let (repair, names) = (history.plan_repair(), Names::of(&history));
    if !globals.json {
        // Were a closed pipe to end it here, a script would take the repair for made.
        let shown = print(&repair, &store, &names, out).and_then(|()| out.flush());
        shown.or_else(|failure| if args.yes { Ok(()) } else { Err(failure) })?;
    }

    let (total, mut applied, mut outcome) = (repair.edits().len(), 0, Ok(()));
    if args.apply && total > 0 {
        if !args.yes {
            confirm(&repair, &names)?;
        }
        let progress = Progress::new("Repairing");
        outcome = repair.apply(|_| {
            applied += 1;
            progress.set(applied as u64, total as u64);
        });
    }

    let (edits, skipped, concerned) = (repair.edits(), repair.skipped(), repair.concerned());
    let ok = outcome.is_ok() && skipped.is_empty();
    let printed = match applied {
        _ if globals.json => out.json(
            &json!({ "ok": ok, "edits": edits, "applied": applied, "skipped": skipped, "concerned": concerned }),
        ),
        0 => Ok(()),
        _ => out.line("").and_then(|()| {
            out.line(format!("Made {}. To go back: batonlog zoo undo {argument}", counted(applied, "edit")))
        }),
    };
    let printed = printed.and_then(|()| out.flush());
    outcome.map_err(|error| Failure::from(error).hint("Repairing again plans whatever is left."))?;

    if applied < total {
        ui::hint(format!(
            "Nothing has changed. Close every window, then: batonlog zoo repair {argument} --apply"
        ));
    } else if skipped.is_empty() && super::read(&store)?.diagnose().has_errors() {
        ui::hint(format!("Some errors need another cure. `batonlog zoo doctor {argument}` names it."));
    }
    if ok { printed } else { Err(Failure::already_shown()) }
}

fn print(repair: &Repair, store: &Store, names: &Names, out: &mut Output) -> Result<(), Failure> {
    out.line(Line::new().styled(style::STRONG, store.path().display()).plain(match repair.edits().len() {
        0 if repair.skipped().is_empty() => ": no dead chain to free, and no record to restore".into(),
        edits => format!(": {}", counted(edits, "edit")),
    }))?;
    for edit in repair.edits() {
        out.line("")?;
        out.lines(describe(edit, names))?;
    }
    for skipped in repair.skipped() {
        out.line("")?;
        out.line(names.heading(Line::new().styled(style::BAD, "skip  "), &skipped.task))?;
        out.lines(paragraph(2, skipped.reason))?;
    }
    Ok(())
}

fn describe(edit: &Edit, names: &Names) -> Vec<Line> {
    let heading = |verb, task| names.heading(Line::new().styled(style::WARNING, verb).plain("  "), task);
    let member = |colour, sign, key, value: &str| {
        Line::new().styled(colour, format!("  {sign} \"{key}\": {}", json!(value)))
    };
    match edit {
        Edit::Restore { task, from, damaged, .. } => {
            let verb = if *damaged { "Replace the damaged" } else { "Write" };
            vec![heading("restore", task), format!("  {verb} {task}/history_item.json from {from}.").into()]
        }
        Edit::Interrupt { task, awaiting, delegated_to, in_file, in_index, .. } => {
            let file = in_file.then(|| format!("{task}/history_item.json"));
            let files: Vec<_> =
                file.into_iter().chain(in_index.then(|| "its entry in _index.json".into())).collect();
            let mut lines = vec![
                heading("interrupt", task),
                format!("  In {}:", files.join(" and ")).into(),
                member(style::BAD, '-', "status", "delegated"),
                member(style::GOOD, '+', "status", "interrupted"),
                member(style::BAD, '-', "awaitingChildId", awaiting),
            ];
            lines.extend(delegated_to.iter().map(|child| member(style::BAD, '-', "delegatedToId", child)));
            lines
        }
        other => vec![json!(other).to_string().into()],
    }
}

/// The store cannot say whether a task is running, so a person must.
fn confirm(repair: &Repair, names: &Names) -> Result<(), Failure> {
    ui::note("");
    ui::note("A status never proves that a task is dead. None of these may be running, in any window:");
    repair.concerned().iter().for_each(|task| ui::note(names.heading(Line::new().padded(2), task)));
    if !stdin().is_terminal() {
        return Err(Failure::usage("there is no terminal to confirm that on, so nothing has changed")
            .hint("Once you know that they are not running, add `--yes`."));
    }
    ui::note("Make the edits? [y/N]");
    let mut answer = String::new();
    match stdin().read_line(&mut answer).map(|_| answer.trim().to_lowercase()).as_deref() {
        Ok("y" | "yes") => Ok(()),
        _ => Err(Failure::problem("that was not confirmed, so nothing has changed")),
    }
}
