//! Settles the handoffs in doubt, against a store or by giving up on them. A dry run only works out the verdicts.

use batonlog::command::Reconcile;
use batonlog::{
    Delegation, HandoffInfo, HandoffState, HostStore, Ledger, Observed, Recovery, Result, Snapshot, TaskId,
    TaskRecord,
};
use batonlog_zoo::Store;

use crate::failure::Failure;
use crate::ids::Ids;
use crate::ui::{self, progress};

/// The spinner's label. A read may wait half a minute for a dead writer's lock to expire.
const READING: &str = "Reading the store, once its locks are free";

pub fn settle(ledger: &Ledger, store: Option<&Store>, give_up: &[String]) -> Result<Recovery, Failure> {
    let given_up = in_doubt(give_up, || ledger.handoffs(None), |child| ledger.handoff(child))?;
    if let Some(store) = store {
        if ledger.handoffs(HandoffState::InDoubt)?.len() > given_up.len() {
            expect_own_store(store, &ledger.tasks(None)?)?;
        }
        return Ok(progress::during(READING, || ledger.recover(&StoreWithGivenUp { store, given_up }))?);
    }
    let mut handoffs = ledger.recovery()?.handoffs;
    given_up.iter().try_for_each(|handoff| ledger.send(as_unreadable(handoff)).map(drop))?;
    for handoff in &mut handoffs {
        *handoff = ledger.handoff(&handoff.child)?;
    }
    let mut recovery = ledger.recovery()?;
    recovery.handoffs = handoffs;
    Ok(recovery)
}

pub fn settle_dry_run(
    snapshot: &Snapshot,
    store: Option<&Store>,
    give_up: &[String],
) -> Result<Recovery, Failure> {
    let given_up = in_doubt(give_up, || snapshot.handoffs(None), |child| snapshot.handoff(child))?;
    Ok(match store {
        Some(store) => {
            if snapshot.handoffs(HandoffState::InDoubt)?.len() > given_up.len() {
                expect_own_store(store, &snapshot.tasks(None)?)?;
            }
            progress::during(READING, || snapshot.recover_dry_run(&StoreWithGivenUp { store, given_up }))?
        }
        None => snapshot.recovery_assuming(given_up.iter().map(as_unreadable).collect())?,
    })
}

/// Another ledger's store would show every parent as missing, and that verdict is final.
fn expect_own_store(store: &Store, tasks: &[TaskId]) -> Result<(), Failure> {
    if tasks.iter().any(|task| store.has_folder(task)) {
        return Ok(());
    }
    Err(Failure::problem(format!(
        "{} has none of this ledger's tasks, so no handoff was settled",
        store.path().display()
    ))
    .hint("Name the store that the ledger's hosts use. If that is gone for good, use `--give-up CHILD`."))
}

fn as_unreadable(handoff: &HandoffInfo) -> Reconcile {
    Reconcile::new(&handoff.child, Observed::Unreadable)
}

/// Looks up the handoffs that `--give-up` names, so that all are checked before any is settled.
fn in_doubt(
    typed: &[String],
    all: impl FnOnce() -> Result<Vec<TaskId>>,
    look_up: impl Fn(&TaskId) -> Result<HandoffInfo>,
) -> Result<Vec<HandoffInfo>, Failure> {
    let children = if typed.is_empty() { Vec::new() } else { all()? };
    let (ids, mut handoffs) = (children.iter().cloned().collect::<Ids>(), Vec::new());
    for typed in typed {
        if !children.iter().any(|child| child.starts_with(typed)) {
            return Err(Failure::problem(format!("no handoff's child has an id that starts with `{typed}`"))
                .hint("`batonlog handoffs --state in-doubt` lists them."));
        }
        let handoff = look_up(&ids.resolve(typed)?)?;
        let HandoffInfo { child, state, .. } = &handoff;
        match state {
            HandoffState::InDoubt => handoffs.push(handoff),
            HandoffState::Prepared => {
                return Err(Failure::problem(format!("the handoff to {child} is in a live host's hands"))
                    .hint("Leave it to that host. It falls in doubt if the host ends."));
            }
            _ => ui::note(format!("The handoff to {child} is already {state}.")),
        }
    }
    Ok(handoffs)
}

/// Wraps a store, and makes the records of the given-up handoffs count as unreadable.
struct StoreWithGivenUp<'a> {
    store: &'a Store,
    given_up: Vec<HandoffInfo>,
}

impl HostStore for StoreWithGivenUp<'_> {
    type Error = batonlog_zoo::Error;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        match self.given_up.iter().any(|handoff| [&handoff.parent, &handoff.child].contains(&task)) {
            true => Observed::Unreadable,
            false => HostStore::read(self.store, task),
        }
    }

    fn write_delegation(&self, delegation: &Delegation) -> Result<(), Self::Error> {
        self.store.write_delegation(delegation)
    }

    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> Result<(), Self::Error> {
        self.store.discard_child(parent, child)
    }
}
