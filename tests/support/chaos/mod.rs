//! Everything at once. Workers, an eraser, a trimmer and a follower are `batonlog host` processes, which are killed and
//! paused at random, while `verify`, a follower of traces and the read-only commands run without a break.
//!
//! Each era fills the log past a long checkpoint, and then erases and trims it in rounds. At the end, a replay of what
//! the follower heard, which shares no code with the ledger, must have each acknowledged command once, and equal the ledger.

mod hosts;
mod replay;

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use batonlog::{History, Ledger, Position, SecondCopy, TraceOptions};
use fastrand::Rng;
use serde_json::{Value, json};

use self::hosts::{Mortal, Victims};
use self::replay::Replay;
use super::forgetting::has;
use super::process::batonlog;

const WORKERS: usize = 3;
/// With 100 charges each, this many steps are more than a long checkpoint covers.
const STEPS_PER_ERA: usize = 660;
const FAULTS_PER_ROUND: usize = 4;

/// What a run came to.
#[derive(Debug, Default)]
pub struct Counts {
    pub jobs: AtomicUsize,
    pub kills: AtomicUsize,
    pub pauses: AtomicUsize,
    pub erasures: AtomicUsize,
    pub trims: AtomicUsize,
    pub verifications: AtomicUsize,
    pub reads: AtomicUsize,
}

struct Run<'a> {
    place: &'a str,
    stored: &'a (dyn Fn() -> Vec<u8> + Sync),
    victims: Victims,
    /// The position, the kind of event and the task of each acknowledged command.
    acknowledged: Mutex<Vec<(Position, &'static str, String)>>,
    /// The roots of the jobs that are done.
    finished: Mutex<Vec<String>>,
    erased: Mutex<HashSet<String>>,
    /// For each worker and follower, a position past which it may still need the log. No trim goes further.
    needs: [AtomicU64; WORKERS + 2],
    workers_stop: AtomicBool,
    all_stop: AtomicBool,
    counts: Counts,
}

/// Ends the run when it is dropped, so that a thread which fails leaves no other waiting.
struct StopsAll<'a>(&'a Run<'a>);

impl Drop for StopsAll<'_> {
    fn drop(&mut self) {
        self.0.workers_stop.store(true, SeqCst);
        self.0.all_stop.store(true, SeqCst);
    }
}

/// Runs on a new ledger. `stored` gives every byte that it keeps.
pub fn run(
    place: &str,
    stored: &(dyn Fn() -> Vec<u8> + Sync),
    seed: u64,
    eras: usize,
    rounds: usize,
) -> Counts {
    Ledger::open(place).unwrap().close().unwrap();
    let (acknowledged, finished, erased, needs, workers_stop, all_stop, counts) = Default::default();
    let victims = Victims::new(place);
    let run =
        Run { place, stored, victims, acknowledged, finished, erased, needs, workers_stop, all_stop, counts };
    // The first filler runs alone, and the replay is told of it and does not read it. That keeps the quick form short.
    let mut filled = run.fill(0);
    let last = std::mem::take(&mut *run.acknowledged.lock().unwrap()).pop().unwrap().0;
    let replay = Replay::after("filler0", 100 * STEPS_PER_ERA as u64, last);
    let (replay, spans) = std::thread::scope(|scope| {
        let (run, _stop) = (&run, StopsAll(&run));
        let follower = scope.spawn(|| run.follow_events(replay, last));
        let tracer = scope.spawn(|| run.follow_traces());
        scope.spawn(|| run.verify());
        scope.spawn(|| run.read());
        let workers = [0, 1, 2].map(|worker| scope.spawn(move || run.work(worker, seed)));
        let mut rng = Rng::with_seed(seed);
        for era in 0..eras {
            if era > 0 {
                run.beside_faults(&mut rng, [&mut || filled = run.fill(era)]);
            }
            run.era(filled, rounds, &mut rng);
        }
        run.workers_stop.store(true, SeqCst);
        workers.into_iter().for_each(|worker| worker.join().unwrap());
        run.await_followers();
        run.all_stop.store(true, SeqCst);
        (follower.join().unwrap(), tracer.join().unwrap())
    });
    run.check(&replay, &spans);
    run.counts
}

/// The text that every title and result of a job has, and no other job's.
fn secret(root: &str) -> String {
    format!("<the secret of {root}>")
}

impl Run<'_> {
    /// `filled` is the position at which the era's filler began.
    fn era(&self, filled: Position, rounds: usize, rng: &mut Rng) {
        let [mut eraser, mut trimmer] = ["eraser", "trimmer"].map(|name| self.victims.host(name));
        self.await_followers();
        self.await_that("every worker", || self.needs.iter().all(|needs| needs.load(SeqCst) > filled));
        for round in 0..rounds {
            // The first trim keeps the filler, and so must write a long checkpoint itself.
            let (mut own, at_most) = (rng.fork(), if round == 0 { filled + 2 } else { Position::MAX });
            self.beside_faults(
                rng,
                [&mut || self.erase(&mut eraser, &mut own), &mut || self.trim(&mut trimmer, at_most)],
            );
            println!("round {round} after #{filled}: {:?}", self.counts);
        }
    }

    /// The faults are few, so that even a slow machine gets through the work between them.
    fn beside_faults<const N: usize>(&self, rng: &mut Rng, work: [&mut (dyn FnMut() + Send); N]) {
        std::thread::scope(|scope| {
            for work in work {
                scope.spawn(work);
            }
            for _ in 0..FAULTS_PER_ROUND {
                std::thread::sleep(Duration::from_millis(rng.u64(..250)));
                self.victims.strike(rng, &self.counts);
            }
        });
        assert!(!self.all_stop.load(SeqCst), "another thread has failed");
    }

    fn await_that(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let began = Instant::now();
        while !holds() {
            assert!(!self.all_stop.load(SeqCst), "another thread has failed");
            assert!(began.elapsed().as_secs() < 120, "waited in vain for {what}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn await_followers(&self) {
        let last =
            self.acknowledged.lock().unwrap().iter().map(|(position, ..)| *position).max().unwrap_or(0);
        self.await_that("the followers", || self.needs[WORKERS..].iter().all(|it| it.load(SeqCst) >= last));
    }

    /// Sends a command that is safe to repeat until it is acknowledged, and takes its task back after a kill.
    fn command(&self, host: &mut Mortal, mut request: Value, kind: &'static str, task: &str) -> Position {
        request["key"] = format!("{kind} {task}").into();
        loop {
            let reply = host.ask(&request);
            if reply["ok"] == true {
                let position = reply["position"].as_u64().unwrap();
                // A step that is sent again is answered as of now, and not with its own position.
                if reply["applied"] != false {
                    self.acknowledged.lock().unwrap().push((position, kind, task.into()));
                }
                return position;
            }
            assert_eq!(reply["code"], "not-owner", "{request} got {reply}");
            let resumed = host.ask(&json!({"op": "resume", "task": reply["task"], "take": true}));
            assert_eq!(resumed["ok"], true, "{request} got {reply}, and then {resumed}");
        }
    }

    /// Runs one task of many charges, and returns its first position.
    fn fill(&self, era: usize) -> Position {
        let (host, task) = (&mut self.victims.host("filler"), &format!("filler{era}"));
        let first = self.command(host, json!({"op": "start", "task": task}), "started", task);
        let charges = vec![json!({"tokens_in": 1}); 100];
        for step in 0..STEPS_PER_ERA {
            let request = json!({"op": "step", "task": task, "name": step.to_string(), "charges": charges});
            self.command(host, request, "step-done", task);
        }
        self.command(host, json!({"op": "complete", "task": task}), "completed", task);
        // A cursor starts at a checkpoint, and a long one leaves none inside what it covers.
        let history = History::open(self.place).unwrap();
        let start = |position| history.cursor(position).unwrap().position();
        let middle = first + STEPS_PER_ERA as u64 / 2;
        self.await_that("a long checkpoint", || {
            era > 0 || start(middle) == 0 && start(Position::MAX) > middle
        });
        first
    }

    fn work(&self, worker: usize, seed: u64) {
        let (mut host, mut rng) = (self.victims.host("worker"), Rng::with_seed(seed + 1 + worker as u64));
        let stop = StopsAll(self);
        for job in (0..).take_while(|_| !self.workers_stop.load(SeqCst)) {
            let (root, child) = (format!("w{worker}-{job}."), format!("w{worker}-{job}.child"));
            let text = secret(&root).repeat(1 << rng.u8(..9));
            let mut send = |request, kind, task: &str| self.command(&mut host, request, kind, task);
            send(json!({"op": "start", "task": root, "title": text}), "started", &root);
            send(
                json!({"op": "delegate", "parent": root, "child": child, "title": text}),
                "delegated",
                &child,
            );
            send(json!({"op": "charge", "task": child, "tokens_in": rng.u64(1..1000)}), "charged", &child);
            let mut last =
                send(json!({"op": "complete", "task": child, "result": text}), "completed", &child);
            // Some trees never end, and so outlive every trim.
            if rng.u8(..8) > 0 {
                last =
                    send(json!({"op": "complete", "task": root, "leave_unread": true}), "completed", &root);
            }
            let old = {
                let mut finished = self.finished.lock().unwrap();
                finished.push(root);
                finished[rng.usize(..finished.len())].clone()
            };
            // A late charge to an old tree, which a trim may be dropping.
            let reply = host
                .ask(&json!({"op": "charge", "task": old, "tokens_in": 1, "key": format!("late {child}")}));
            match reply["position"].as_u64().filter(|_| reply["ok"] == true) {
                Some(position) => self.acknowledged.lock().unwrap().push((position, "charged", old)),
                None => assert_eq!(reply["code"], "unknown-task", "{reply}"),
            }
            self.needs[worker].store(last, SeqCst);
            self.counts.jobs.fetch_add(1, SeqCst);
            std::thread::sleep(Duration::from_millis(rng.u64(..60)));
        }
        // A worker that was told to stop has not failed.
        std::mem::forget(stop);
    }

    fn erase(&self, host: &mut Mortal, rng: &mut Rng) {
        self.await_that("a job", || !self.finished.lock().unwrap().is_empty());
        for _ in 0..2 {
            let root = rng.choice(self.finished.lock().unwrap().iter().rev().take(12)).unwrap().clone();
            let reply = host.ask_until_known(&json!({"op": "erase", "task": root, "all": true}));
            assert!(reply["ok"] == true || reply["code"] == "unknown-task", "erasing {root} got {reply}");
            assert!(!has(&(self.stored)(), &secret(&root)), "the texts of {root} are left after {reply}");
            self.counts.erasures.fetch_add(usize::from(reply["ok"] == true), SeqCst);
            self.erased.lock().unwrap().insert(root);
        }
    }

    fn trim(&self, host: &mut Mortal, at_most: Position) {
        let before = self.needs.iter().map(|needs| needs.load(SeqCst)).fold(at_most, Position::min);
        let reply = host.ask_until_known(&json!({"op": "trim", "before": before}));
        assert_eq!(reply["ok"], true, "trimming before {before} got {reply}");
        self.counts.trims.fetch_add(1, SeqCst);
    }

    fn until_stopped(&self, mut pass: impl FnMut()) {
        let _stop = StopsAll(self);
        while !self.all_stop.load(SeqCst) {
            pass();
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn follow_events(&self, mut replay: Replay, mut after: Position) -> Replay {
        let mut host = self.victims.host("follower");
        let mut pass = || {
            let page = host.ask(&json!({"op": "events", "after": after, "limit": 5000, "wait_ms": 100}));
            let events = page["events"].as_array().unwrap_or_else(|| panic!("after {after}: {page}"));
            events.iter().for_each(|event| replay.follow(event));
            after = page["next"].as_u64().unwrap();
            self.needs[WORKERS].store(after, SeqCst);
            !events.is_empty()
        };
        self.until_stopped(|| _ = pass());
        while pass() {}
        replay
    }

    /// Returns the spans, end to end.
    fn follow_traces(&self) -> String {
        let (history, mut spans) = (History::open(self.place).unwrap(), String::new());
        let mut traces = history.traces(TraceOptions::new().follow(true)).unwrap();
        self.until_stopped(|| {
            let last = self.acknowledged.lock().unwrap().iter().map(|(position, ..)| *position).max();
            spans.extend(traces.by_ref().map(|line| line.expect("the follower of traces goes on")));
            self.needs[WORKERS + 1].store(last.unwrap_or(0), SeqCst);
        });
        spans
    }

    fn verify(&self) {
        self.until_stopped(|| {
            let found = History::open(self.place).unwrap().verify().expect("`verify` gives an answer");
            assert!(
                found.damage.is_none() && !matches!(found.second_copy, SecondCopy::Damaged(_)),
                "{found:?}"
            );
            self.counts.verifications.fetch_add(1, SeqCst);
        });
    }

    fn read(&self) {
        let lines = ["tasks --json", "tree", "spend --by model", "log -n 20", "hosts", "handoffs", "export"];
        self.until_stopped(|| {
            // An export of the first filler would last as long as the whole quick form, so it waits until that is trimmed.
            let choices = lines.len() - usize::from(self.counts.trims.load(SeqCst) < 2);
            let line = lines[self.counts.reads.fetch_add(1, SeqCst) % choices];
            let erased = self.erased.lock().unwrap().clone();
            let output = batonlog().args(["--ledger", self.place]).args(line.split(' ')).output().unwrap();
            assert!(output.status.success(), "`{line}`: {}", String::from_utf8_lossy(&output.stderr));
            assert_eq!(erased.iter().find(|root| has(&output.stdout, &secret(root))), None, "`{line}`");
        });
    }

    fn check(&self, replay: &Replay, spans: &str) {
        let in_spans: HashSet<_> = spans.split('"').collect();
        for (position, kind, task) in self.acknowledged.lock().unwrap().iter() {
            assert!(replay.has(*position, kind, task), "#{position}, `{kind}` of {task}, is lost");
            assert!(*kind != "completed" || in_spans.contains(&**task), "{task} has no span");
        }
        let ledger = Ledger::open(self.place).unwrap();
        replay.expect_equal(ledger.tasks(None).unwrap().iter().map(|id| json!(ledger.task(id).unwrap())));
        ledger.close().unwrap();

        // An export has no checkpoints, so this is a replay of the log alone.
        let scratch = tempfile::tempdir().unwrap();
        let export = scratch.path().join("export.jsonl");
        batonlog::copy(self.place, &export).unwrap();
        for history in [History::open(self.place), History::open(&export)].map(Result::unwrap) {
            let (verification, snapshot) = (history.verify().unwrap(), history.snapshot().unwrap());
            assert!(verification.is_ok(), "{verification:?}");
            replay.expect_equal(
                snapshot.tasks(None).unwrap().iter().map(|id| json!(snapshot.task(id).unwrap())),
            );
        }
        let stored = String::from_utf8_lossy(&(self.stored)()).into_owned();
        assert!(stored.contains("<the secret of "), "these are not the ledger's bytes");
        assert_eq!(self.erased.lock().unwrap().iter().find(|root| stored.contains(&secret(root))), None);
    }
}
