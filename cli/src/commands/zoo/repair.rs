use std::path::PathBuf;

use batonlog_zoo::{Diagnosis, Kind, Repair, Store};
use serde_json::json;

use super::edits::describe;
use super::formatting::{Names, paragraph};
use super::store::{self, ExtensionArg};
use crate::failure::Failure;
use crate::globals::Globals;
use crate::shell::quoted;
use crate::ui::progress::Progress;
use crate::ui::{self, Line, Output, counted, style};

const ON_A_LEDGER: &str = "This store runs on a ledger, so a dead chain blocks nothing, and no status or link is \
                           edited. If you have gone back to a build with no ledger, close every window, move the \
                           `batonlog` folder out of the store, and repair again.";

/// Free stuck tasks and restore lost records. Without --apply, only print the edits
///
/// Close every window that uses the store first. Each file is backed up, and `batonlog zoo undo` puts it back.
#[derive(clap::Args)]
pub struct Args {
    /// The `tasks` folder, or the folder above it [default: the store in the usual places that needs a repair]
    store: Option<PathBuf>,
    #[command(flatten)]
    extension_arg: ExtensionArg,
    /// Also bring back a task of which only a backup is left. May be repeated
    #[arg(long, value_name = "TASK")]
    restore: Vec<String>,
    /// Make the edits, once you confirm that their tasks are not running
    #[arg(long)]
    apply: bool,
    /// Confirm without being asked
    #[arg(long, short, requires = "apply")]
    yes: bool,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("zoo repair")?;
    let mut store = match &args.store {
        Some(path) => args.extension_arg.apply(Store::open(path)?),
        None => find_store(&args)?,
    };
    let path = args.store.clone().unwrap_or_else(|| store.path().to_owned());
    let arguments = args.extension_arg.arguments(&path);
    let mut again = format!("batonlog zoo repair {arguments}");
    if !args.restore.is_empty() {
        let diagnosis = store::read(&store)?.diagnose();
        for typed in &args.restore {
            store = store.restoring(with_lone_backup(typed, &diagnosis, &arguments)?);
            again += &format!(" --restore={}", quoted(typed));
        }
    }
    let history = store::read(&store)?;
    let (repair, names) = (history.plan_repair(), Names::of(&history));
    if !globals.json {
        // With `--yes`, go on despite a closed pipe. Stopping would exit with 0, and a script would think the repair
        // was made.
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
            let argument = store::argument(&path);
            out.line(format!("Made {}. To go back: batonlog zoo undo {argument}", counted(applied, "edit")))
        }),
    };
    let printed = printed.and_then(|()| out.flush());
    outcome.map_err(|error| Failure::from(error).hint("Repairing again plans whatever is left."))?;

    if applied < total {
        ui::hint(format!("Nothing has changed. Close every window, then: {again} --apply"));
    } else if skipped.is_empty() && store::read(&store)?.diagnose().has_errors() {
        ui::hint(format!("Some errors need another cure. `batonlog zoo doctor {arguments}` names it."));
    }
    if ok { printed } else { Err(Failure::already_shown()) }
}

/// The one store in the usual places that needs a repair, or the first if none does.
fn find_store(args: &Args) -> Result<Store, Failure> {
    let mut stores: Vec<_> =
        store::usual("repair")?.into_iter().map(|store| args.extension_arg.apply(store)).collect();
    if stores.len() == 1 {
        return Ok(stores.remove(0));
    }
    let mut in_need = Vec::new();
    for (at, store) in stores.iter().enumerate() {
        let history = store::read(store)?;
        let needs_repair = match args.restore.first() {
            Some(typed) => with_lone_backup(typed, &history.diagnose(), "").is_ok(),
            None => {
                let repair = history.plan_repair();
                !repair.edits().is_empty() || !repair.skipped().is_empty()
            }
        };
        in_need.extend(needs_repair.then_some(at));
    }
    if in_need.len() > 1 {
        let command = |&at: &usize| {
            format!("`batonlog zoo repair {}`", args.extension_arg.arguments(stores[at].path()))
        };
        let commands: Vec<_> = in_need.iter().map(command).collect();
        return Err(Failure::problem(format!("{} stores need a repair", in_need.len()))
            .hint(format!("Repair one at a time: {}.", commands.join(", "))));
    }
    ui::note(format!("Of the {} stores in the usual places, no other needs a repair.", stores.len()));
    Ok(stores.swap_remove(in_need.pop().unwrap_or_default()))
}

fn print(repair: &Repair, store: &Store, names: &Names, out: &mut Output) -> Result<(), Failure> {
    out.line(Line::new().styled(style::STRONG, store.path().display()).plain(match repair.edits().len() {
        0 if repair.skipped().is_empty() => ": no task to free, and no record to restore".into(),
        edits => format!(": {}", counted(edits, "edit")),
    }))?;
    if store.ledger().is_some() {
        out.lines(paragraph(0, ON_A_LEDGER))?;
    }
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

/// The id of the task that `--restore` names, which may be shortened as `doctor` prints it.
fn with_lone_backup(typed: &str, diagnosis: &Diagnosis, arguments: &str) -> Result<String, Failure> {
    let lone = diagnosis.findings.iter().filter(|finding| finding.kind == Kind::LoneBackup);
    let tasks = lone.filter_map(|finding| finding.task.as_deref());
    let fitting: Vec<&str> = tasks.filter(|task| !typed.is_empty() && task.starts_with(typed)).collect();
    let problem = match fitting[..] {
        _ if fitting.contains(&typed) => return Ok(typed.to_owned()),
        [task] => return Ok(task.to_owned()),
        [] => format!("{typed} names no task of which only a backup is left"),
        _ => format!("{typed} is the start of {}", counted(fitting.len(), "task")),
    };
    Err(Failure::problem(problem)
        .hint(format!("`batonlog zoo doctor {arguments} --all` lists them as `lone-backup`.")))
}

/// Asks the user to confirm that the tasks are not running, which the store cannot tell.
fn confirm(repair: &Repair, names: &Names) -> Result<(), Failure> {
    ui::note("");
    ui::note("A status never proves that a task is dead. None of these may be running, in any window:");
    repair.concerned().iter().for_each(|task| ui::note(names.heading(Line::new().padded(2), task)));
    ui::ask::confirm("Make the edits?", "Once you know that they are not running, add `--yes`.")
}
