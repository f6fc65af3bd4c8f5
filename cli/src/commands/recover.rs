mod mending;
mod settling;
mod summary;

use std::path::PathBuf;

use batonlog::{HandoffState, History, Ledger, Position, ProblemKind, Recovery, Stuck};
use batonlog_zoo::Store;
use serde::Serialize;

use self::mending::DamagedCopy;
use crate::failure::Failure;
use crate::globals::Globals;
use crate::ui::{Output, counted, progress};

/// Mend the ledger, record dead hosts, finish erasures, settle handoffs in doubt, and list what is left to do
///
/// Recovery starts no work and deletes no task, and can be stopped and run again at any point.
#[derive(clap::Args)]
pub struct Args {
    /// Say what would happen, and write nothing
    ///
    /// With a damaged journal, a dry run reports only the damage.
    #[arg(long)]
    dry_run: bool,
    /// Settle handoffs in doubt against this Zoo Code store
    #[arg(long, value_name = "STORE")]
    zoo: Option<PathBuf>,
    /// Settle this handoff as unreadable, because its store is gone for good
    ///
    /// The flag may be repeated, and overrides `--zoo`. A handoff that a live host has prepared is refused.
    #[arg(long, value_name = "CHILD")]
    give_up: Vec<String>,
    /// Where both copies have lost a commit: make a new ledger from all that comes before it
    #[arg(long, value_name = "NEW_PLACE", conflicts_with_all = ["dry_run", "zoo", "give_up"])]
    salvage: Option<PathBuf>,
}

#[derive(Serialize)]
struct RecoverReport {
    ok: bool,
    dry_run: bool,
    position: Position,
    /// What was mended, or in a dry run would be.
    mended: Option<DamagedCopy>,
    /// Absent in a dry run that could not read to the end because of damage.
    #[serde(flatten)]
    recovery: Option<Recovery>,
}

pub fn run(args: Args, globals: &Globals, out: &mut Output) -> Result<(), Failure> {
    globals.refuse_at("recover")?;
    if let Some(to) = &args.salvage {
        return mending::salvage(to, globals, out);
    }
    let place = globals.place()?;
    let store = args.zoo.as_ref().map(Store::open).transpose()?;
    // Examine the ledger before opening it, because opening mends some damage without reporting it.
    let history = History::open(place)?;
    let (sound, flaw) = mending::examine(&history)?;

    let mut unpurged = 0;
    let (position, recovery) = match &flaw {
        Some(flaw) if args.dry_run && flaw.is_journal() => (sound, None),
        _ if args.dry_run => {
            let snapshot = progress::during("Replaying", || history.snapshot())?;
            unpurged =
                snapshot.stuck(Stuck::new())?.iter().filter(|it| it.kind == ProblemKind::Unpurged).count();
            (snapshot.position(), Some(settling::settle_dry_run(&snapshot, store.as_ref(), &args.give_up)?))
        }
        _ => {
            let open = || Ledger::options().name("recover").create(false).open(place);
            let ledger =
                progress::during("Opening", open).map_err(|error| mending::failed(error, globals))?;
            if flaw.is_some() {
                mending::mend(&ledger, &history, globals)?;
            }
            let recovery = settling::settle(&ledger, store.as_ref(), &args.give_up)?;
            progress::during("Purging", || ledger.purge())?;
            let position = ledger.head()?.position;
            ledger.close()?;
            (position, Some(recovery))
        }
    };

    let mut report = RecoverReport { ok: true, dry_run: args.dry_run, position, mended: flaw, recovery };
    let problem = problem(&report, store.is_some(), &globals.program()).or((unpurged > 0).then(|| {
        Failure::problem(format!("the erased texts of {} must still be purged", counted(unpurged, "task")))
            .hint("Run it again without `--dry-run`.")
    }));
    report.ok = problem.is_none();
    let printed = if globals.json { out.json(&report) } else { summary::print(&report, globals, out) };
    problem.map_or(printed.and_then(|()| out.flush()), Err)
}

/// The failure for whatever still needs the user. A dead chain is no failure: it can be resumed, and blocks nothing.
fn problem(report: &RecoverReport, has_store: bool, program: &str) -> Option<Failure> {
    if report.dry_run && report.mended.is_some() {
        return Some(Failure::problem("the ledger needs mending").hint("Run it again without `--dry-run`."));
    }
    let Recovery { handoffs, steps, .. } = report.recovery.as_ref()?;
    let in_doubt = handoffs.iter().filter(|handoff| handoff.state == HandoffState::InDoubt).count();
    let undiscarded = handoffs.iter().find(|handoff| handoff.needs_discarding);
    if in_doubt > 0 {
        let failure = Failure::problem(format!("{} still in doubt", counted(in_doubt, "handoff")))
            .hint(format!("Its host settles it at start-up. For Zoo Code: `{program} recover --zoo STORE`."))
            .hint(format!("If its store is gone for good: `{program} recover --give-up CHILD`."));
        return Some(failure);
    }
    if let Some(handoff) = undiscarded.filter(|_| has_store && !report.dry_run) {
        let failure =
            Failure::problem(format!("the record of {} could not be removed from the store", handoff.child));
        return Some(
            failure.hint(
                "`batonlog zoo doctor STORE` says whether it is damaged. Recovering again tries again.",
            ),
        );
    }
    (!steps.is_empty()).then(|| {
        Failure::problem(format!("{} still in doubt", counted(steps.len(), "step")))
            .hint(format!("Only a task's next owner can settle its step. `{program} why TASK` says how."))
    })
}
