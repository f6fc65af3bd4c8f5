//! Flips a byte, cuts a file or deletes one, anywhere in a folder.
//!
//! The folder is a closed ledger's or a killed keeper's. Half of the time the file keeps its modification
//! time, as when a disk decays. A real process must then give the same answers as before, with nothing on
//! standard error. Only if the keeper was killed and the journal harmed may it fail instead, with the
//! position.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;

use batonlog::testing::journal_frames;
use batonlog::{Entry, Error, History};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::faults::disk::FaultyDisk;
use crate::faults::form::{Case, seed, size};
use crate::faults::image::{Harm, Image};
use crate::faults::script::log;
use crate::support::checkpoints;
use crate::support::process::{HostProcess, batonlog};
use crate::support::workload::Workload;

/// A ledger before any harm, and what a host then answers.
struct Sound {
    image: Image,
    killed: bool,
    log: Vec<Entry>,
    questions: Vec<Value>,
    answers: Vec<Value>,
}

impl Sound {
    /// Three hosts in turn, so that sled has been closed. One erases a text, and the last one leaves or is killed.
    fn new(killed: bool) -> Self {
        let (folder, mut workload, mut questions) =
            (tempfile::tempdir().unwrap(), Workload::new(seed()), Vec::new());
        for turn in 0..3 {
            let (mut host, big) = (HostProcess::start(folder.path(), "host"), format!("big{turn}"));
            let start = json!({"op": "start", "task": big, "key": big});
            host.ok(start.clone());
            host.ok(json!({"op": "complete", "task": big, "result": "x".repeat(if turn == 1 { 140_000 } else { 10 })}));
            questions.extend([start, json!({"op": "events", "task": big})]);
            if turn == 0 {
                host.ok(json!({"op": "erase", "task": big}));
            }
            (0..60).for_each(|_| drop(host.ask(workload.request())));
            if killed && turn == 2 {
                host.kill()
            } else {
                host.close()
            }
            if turn == 1 {
                checkpoints::open(folder.path(), 4).close().unwrap();
            }
        }
        let (image, log) = (Image::of(folder.path()), log(folder.path()));
        let tasks = History::open(folder.path()).unwrap().snapshot().unwrap().tasks(None).unwrap();
        questions.extend(tasks.iter().map(|task| json!({"op": "task", "task": task})));
        questions.extend(["tasks", "handoffs", "profiles"].map(|op| json!({"op": op})));
        questions.push(json!({"op": "events", "at": log.len()}));
        let answers = ask(image.restore().path(), &questions).0.unwrap();
        assert!(answers.iter().all(|answer| answer["ok"] == true));
        Self { image, killed, log, questions, answers }
    }
}

/// The answers of a real process, so that an abort or a hang shows, and its complaints. None if it does not open.
fn ask(folder: &Path, questions: &[Value]) -> (Option<Vec<Value>>, String) {
    let (mut errors, mut complaints) = (tempfile::tempfile().unwrap(), String::new());
    let mut host = HostProcess::spawn(
        batonlog().args(["host", "--ledger"]).arg(folder).stderr(errors.try_clone().unwrap()),
    );
    host.send(questions.iter().map(|question| format!("{question}\n")).collect::<String>());
    let answer = |_| {
        let mut answer = host.reply()?;
        // The field `changed` may be the time at which this very host recorded a death.
        answer.as_object_mut()?.remove("changed");
        Some(answer)
    };
    let answers: Option<Vec<_>> = questions.iter().map(answer).collect();
    if answers.is_some() {
        host.close();
    }
    errors.rewind().and_then(|()| errors.read_to_string(&mut complaints)).unwrap();
    (answers, complaints)
}

#[test]
fn a_closed_ledger_keeps_its_whole_history() {
    harm_repeatedly(&Sound::new(false));
}

#[test]
fn a_killed_keepers_ledger_keeps_it_or_names_the_position() {
    harm_repeatedly(&Sound::new(true));
}

fn harm_repeatedly(sound: &Sound) {
    let (rounds, outcomes) = (Mutex::new(0..size(15, 500)), Mutex::new(BTreeMap::<&str, usize>::new()));
    let next = || rounds.lock().unwrap().next();
    let work = || {
        for outcome in std::iter::from_fn(next).map(|round| harm(sound, round)) {
            *outcomes.lock().unwrap().entry(outcome).or_default() += 1;
        }
    };
    // Much of a round is waiting for a process or a sync.
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
    println!("damage, keeper killed {}: {:?}", sound.killed, outcomes.into_inner().unwrap());
}

fn harm(sound: &Sound, round: u64) -> &'static str {
    let (mut image, mut rng) =
        (sound.image.clone(), Rng::with_seed(seed() << 32 | round << 1 | u64::from(sound.killed)));
    let part = ["journal", "journal", "copy/db", "copy/texts", "copy", "checkpoints", ""][rng.usize(..7)];
    let name = rng.choice(image.names_under(part)).unwrap();
    let (harm, noticeable) = (image.harm(&name, &mut rng), rng.bool());
    if let Some((_, time)) = image.0.get_mut(&name).filter(|_| noticeable) {
        *time = SystemTime::now();
    }
    let _case = Case::new((round, &name, harm, noticeable));
    judge(sound, &image, (name == Path::new("journal")).then_some(harm))
}

fn judge(sound: &Sound, image: &Image, to_journal: Option<Harm>) -> &'static str {
    let folder = image.restore();
    // The one loss that cannot be seen: the last frame of an unsealed journal, when nothing else has it yet.
    let (last_bytes, last_positions) = journal_frames(&sound.image.0[Path::new("journal")].0).pop().unwrap();
    let like_a_tear =
        sound.killed && matches!(to_journal, Some(Harm::Flip { at, .. }) if last_bytes.contains(&at));
    let kept = if like_a_tear { &sound.log[..last_positions.start as usize - 1] } else { &sound.log };

    let mut read: Vec<_> = History::open(folder.path()).unwrap().read().collect();
    match read.pop_if(|last| last.is_err()) {
        Some(Err(Error::Damaged { position, .. })) if to_journal.is_some() => {
            assert_eq!(position as usize, read.len() + 1)
        }
        Some(other) => panic!("a reader got {other:?}"),
        None => assert_eq!(read.len(), kept.len(), "a reader got a shorter log"),
    }
    assert!(read.iter().flatten().eq(&sound.log[..read.len()]), "a reader got another log");
    assert!(Image::of(folder.path()) == *image, "a reader wrote");

    let (answers, complaints) = ask(folder.path(), &sound.questions);
    let Some(answers) = answers else {
        assert!(sound.killed && to_journal.is_some(), "the other copy has it all, and yet: {complaints}");
        let target = tempfile::tempdir().unwrap();
        let salvage = batonlog::salvage(folder.path(), target.path()).unwrap();
        let saved = salvage.head.position as usize;
        assert!(complaints.contains(&format!("damaged at position {}:", saved + 1)), "{complaints}");
        assert!(salvage.lost.is_some() || salvage.more_may_be_lost);
        assert!(
            saved >= read.len() && log(target.path()) == sound.log[..saved],
            "the salvage is not the prefix"
        );
        return "an error with the position";
    };
    assert_eq!(complaints, "");
    let whole = answers == sound.answers;
    if let Some(wrong) = (0..answers.len()).find(|at| answers[*at] != sound.answers[*at] && !like_a_tear) {
        panic!("{} got {:.500}", sound.questions[wrong], answers[wrong].to_string());
    }

    FaultyDisk::boot(folder.path()).open_ledger().unwrap().mend().unwrap();
    assert!(History::open(folder.path()).unwrap().verify().unwrap().is_ok());
    assert!(log(folder.path()).starts_with(kept), "the mended log is another");
    if whole { "the whole history" } else { "the last frame taken for a tear" }
}
