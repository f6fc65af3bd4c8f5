//! Checkpoints change no answer, and their bytes change only with their version.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Bound::{Excluded, Unbounded};

use batonlog::{Command, EventFilter, History, Ledger, Snapshot, TaskId};
use batonlog_projections::CHECKPOINT_VERSION;

use crate::support::checkpoints::{self, Plain, answers};
use crate::support::folders::{fixture, scratch_copy};
use crate::support::workload::Workload;

fn next_command(workload: &mut Workload) -> Command {
    let mut request = workload.request();
    // Now and then it goes back to a task that has long been in a checkpoint.
    if request["op"] != "start" && request.get("task").is_some() && workload.rng.u8(..5) == 0 {
        request["task"] = format!("t{}", workload.rng.u8(1..12)).into();
    }
    let mut fields = request.as_object().unwrap().clone();
    Command::from_fields(fields.remove("op").unwrap().as_str().unwrap(), fields).unwrap()
}

/// What only a snapshot is asked: rows, and ids by their start.
fn lookups(snapshot: &Snapshot) -> Vec<String> {
    let mut found =
        Vec::from(["", "t", "t1", "t20", "u"].map(|start| format!("{:?}", snapshot.ids_starting(start))));
    for row in snapshot.rows(None).unwrap() {
        let children: Vec<_> =
            snapshot.children(&row).unwrap().iter().map(|child| child.id().clone()).collect();
        found.push(format!(
            "{:?}",
            (row.id(), row.spent_tree(), children, snapshot.title(&row), snapshot.result(&row))
        ));
    }
    found
}

fn expect_events_by_task(ledger: &Ledger, workload: &mut Workload) {
    let (all, last) = (ledger.events(EventFilter::new()).unwrap(), ledger.head().unwrap().position);
    for task in ledger.tasks(None).unwrap() {
        let (after, at) = (workload.rng.u64(..=last / 2), workload.rng.u64(last / 2..=last));
        for (after, at) in [(0, last), (after, at)] {
            let about = all
                .iter()
                .filter(|it| it.event.task() == Some(&task) && (after + 1..=at).contains(&it.position));
            let filter = EventFilter::new().task(&task).after(after).at(at);
            assert_eq!(ledger.events(filter), Ok(about.cloned().collect()), "{task} in {after}..={at}");
        }
    }
}

#[test]
fn every_answer_at_every_position_is_that_of_a_plain_replay() {
    let seeds = std::env::var("BATONLOG_SEEDS").map_or(2, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (folder, mut workload) = (tempfile::tempdir().unwrap(), Workload::new(seed));
        let (folder, spacing) = (folder.path(), 1 + seed % 3);
        let (mut live, mut written) = (BTreeMap::new(), BTreeSet::new());
        for _ in 0..3 {
            let ledger = checkpoints::open(folder, spacing);
            for _ in 0..20 {
                let batch: Vec<_> = (0..workload.rng.u8(1..4)).map(|_| next_command(&mut workload)).collect();
                let failure = ledger
                    .send_all(batch)
                    .into_iter()
                    .filter_map(Result::err)
                    .find(|it| it.refusal().is_none());
                assert_eq!(failure, None, "seed {seed}");
                live.insert(ledger.head().unwrap().position, answers!(ledger));
                written.extend(checkpoints::names(folder));
            }
            expect_events_by_task(&ledger, &mut workload);
            ledger.close().unwrap();
            written.extend(checkpoints::names(folder));
        }
        let kept = checkpoints::names(folder);
        assert!(
            kept.len() > 2 && written.len() > kept.len(),
            "seed {seed} had no long and short ones: {written:?}"
        );

        let (history, plain) = (History::open(folder).unwrap(), Plain::of(folder));
        let mut replay = plain.history().cursor(0).unwrap();
        while let Some(commit) = replay.step().unwrap() {
            let (snapshot, expected) = (history.at(commit.position).unwrap(), answers!(replay.snapshot()));
            let case = format!("seed {seed}, position {}", commit.position);
            assert_eq!(answers!(snapshot), expected, "{case}");
            assert_eq!(lookups(&snapshot), lookups(replay.snapshot()), "{case}");
            live.remove(&commit.position).inspect(|live| assert_eq!(*live, expected, "{case}, live"));
        }
        assert!(live.is_empty());
        assert!(history.cursor(u64::MAX).unwrap().position() > 0, "no checkpoint was used");
        let verification = history.verify().unwrap();
        assert!(verification.is_ok(), "seed {seed}: {verification:?}");
    }
}

/// An id is shortened by its neighbours, which are looked up only in a ledger with many.
#[test]
fn each_id_has_its_true_neighbours() {
    use batonlog::command::{Complete, Start};

    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let mut ids: Vec<TaskId> = (0..700).map(|number| format!("{number:x}").into()).collect();
    rng.shuffle(&mut ids);
    let ledger = checkpoints::open(folder.path(), 50);
    let (finished, unfinished) = ids.split_at(680);
    let lives = finished.iter().flat_map(|id| [Start::new().task(id).into(), Complete::new(id).into()]);
    let starts = unfinished.iter().map(|id| Start::new().task(id).into());
    assert!(ledger.send_all(starts.chain(lives)).iter().all(Result::is_ok));
    ledger.close().unwrap();

    let (snapshot, all) =
        (History::open(folder.path()).unwrap().snapshot().unwrap(), BTreeSet::from_iter(ids));
    let neighbours = |ids: &BTreeSet<TaskId>, id: &TaskId| {
        (
            ids.range::<TaskId, _>(..id).next_back().cloned(),
            ids.range::<TaskId, _>((Excluded(id), Unbounded)).next().cloned(),
        )
    };
    for id in &all {
        let around = snapshot.ids_around(std::slice::from_ref(id)).unwrap();
        assert!(around.len() < all.len() / 2, "they were all listed");
        assert_eq!(neighbours(&around, id), neighbours(&all, id), "beside {id}");
    }
    // So many ids are found by one pass over all.
    let many = Vec::from_iter(all.iter().step_by(10).cloned());
    let around = snapshot.ids_around(&many).unwrap();
    assert!(around.len() < all.len() / 2, "they were all kept");
    for id in &many {
        assert_eq!(neighbours(&around, id), neighbours(&all, id), "beside {id}");
    }
}

#[test]
fn the_bytes_are_those_of_their_version() {
    let folder = scratch_copy(&fixture("format-1"));
    checkpoints::open(folder.path(), 2).close().unwrap();
    let mut dump = String::new();
    for name in checkpoints::names(folder.path()) {
        dump += &format!("{name}\n");
        for line in fs::read(folder.path().join("checkpoints").join(name)).unwrap().chunks(48) {
            dump.extend(line.iter().map(|byte| format!("{byte:02x}")).chain(["\n".into()]));
        }
    }
    if std::env::var_os("BATONLOG_RENEW").is_some() {
        fs::write(fixture("checkpoints.txt"), &dump).unwrap();
    }
    assert!(
        dump.starts_with(&format!("v{CHECKPOINT_VERSION}-"))
            && fs::read_to_string(fixture("checkpoints.txt")).unwrap() == dump,
        "A checkpoint's bytes have changed. If version {CHECKPOINT_VERSION} has been released, raise CHECKPOINT_VERSION. Then run:\n\
         BATONLOG_RENEW=1 cargo test --workspace --test integration the_bytes_are_those_of_their_version"
    );
}

#[cfg(unix)]
#[test]
fn a_ledger_with_more_checkpoints_than_descriptors_opens() {
    use batonlog::command::{Complete, Start};

    let folder = tempfile::tempdir().unwrap();
    let ledger = checkpoints::open(folder.path(), 1);
    let life = |task: String| [Start::new().task(&task).into(), Complete::new(&task).into()];
    ledger.send_all((0..1500).flat_map(|number| life(format!("t{number}"))));
    ledger.close().unwrap();
    let names = checkpoints::names(folder.path());
    assert!(names.len() > 64, "{}", names.len());

    let script = r#"ulimit -n 64 && "$0" show t0 --ledger "$1" && echo "$2" | "$0" host --ledger "$1""#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_batonlog")]).arg(folder.path());
    let output = shell.arg(r#"{"op": "task", "task": "t1"}"#).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(r#""ok":true"#), "{output:?}");
    assert!(names.iter().all(|name| folder.path().join("checkpoints").join(name).exists()));
}

#[test]
fn a_cursor_that_sheds_gives_the_same_answers() {
    let (folder, mut workload) = (tempfile::tempdir().unwrap(), Workload::new(5));
    let ledger = Ledger::open(folder.path()).unwrap();
    // A cursor sheds only after some 16,000 commits.
    ledger.send_all((0..200).map(|_| next_command(&mut workload)));
    ledger.send(batonlog::command::Start::new().task("busy")).unwrap();
    ledger.send_all((0..20_000).map(|_| batonlog::command::Charge::new("busy").usd(0.01).into()));
    ledger.send_all((0..200).map(|_| next_command(&mut workload)));
    ledger.close().unwrap();
    let history = History::open(folder.path()).unwrap();
    let mut cursor = history.cursor(0).unwrap();
    while cursor.step().unwrap().is_some() {
        cursor.shed().unwrap();
    }
    assert!(cursor.snapshot().state().evicted_through() > 0);
    assert_eq!(lookups(cursor.snapshot()), lookups(&history.snapshot().unwrap()));
}
