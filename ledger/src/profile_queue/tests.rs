//! The queue's orderings. The clock moves only when a test moves it, and nothing sleeps.

use std::sync::mpsc::{Receiver, Sender, channel};

use batonlog_core::command::{Delegate, Interrupt, Resume, Start, Switch};
use batonlog_core::{Intent, Mirror, Observed, TaskId};

use super::*;
use crate::{Delegation, HostStore, Ledger, TaskRecord};

const TIMEOUT: Duration = Duration::from_secs(30);

struct Rig {
    queue: ProfileQueue,
    clock: Arc<Mutex<Duration>>,
    ledger: Ledger,
    written: Arc<Mutex<Vec<String>>>,
}

/// Holds a write in the middle of running, until it is dropped.
struct Blocker(#[expect(dead_code, reason = "dropping it is the signal")] Sender<()>, Receiver<Admission>);

fn blocker() -> (Blocker, impl FnOnce(&Admission) + Send + 'static) {
    let ((open, opened), (admit, admitted)) = (channel(), channel());
    (Blocker(open, admitted), move |admission: &Admission| {
        admit.send(admission.clone()).unwrap();
        opened.recv().unwrap_err();
    })
}

impl Rig {
    fn new(waiting_max: usize) -> Self {
        let clock = Arc::new(Mutex::new(Duration::ZERO));
        let now = clock.clone();
        let queue = ProfileQueue(Scheduler::new(waiting_max, TIMEOUT, Box::new(move || *lock(&now))));
        Self { queue, clock, ledger: Ledger::in_memory(), written: Arc::default() }
    }

    fn advance(&self, by: Duration) {
        let _backlog = self.queue.0.lock();
        *lock(&self.clock) += by;
        self.queue.0.changed.notify_all();
    }

    fn write(&self, name: &'static str) -> Result<Queued<()>, QueueError> {
        let written = self.written.clone();
        self.queue.enqueue(move |_| lock(&written).push(name.into()))
    }

    /// Returns once the write is running.
    fn hold(&self) -> (Blocker, Admission, Queued<()>) {
        let ((blocker, pass), written) = (blocker(), self.written.clone());
        let write = move |admission: &Admission| {
            pass(admission);
            lock(&written).push("held".into());
        };
        let queued = self.queue.enqueue(write).unwrap();
        let admission = blocker.1.recv().unwrap();
        (blocker, admission, queued)
    }

    fn start(&self, task: &str, profile: &str) {
        self.ledger.send(Start::new().task(task).profile(Intent::set(profile))).unwrap();
    }

    fn mirror(&self, task: &str) -> Queued<MirrorOutcome<()>> {
        let written = self.written.clone();
        let write = move |mirroring: &Mirroring, _: &Admission| {
            lock(&written).push(format!("{:?}", mirroring.intent));
            Ok(())
        };
        self.queue.mirror(&self.ledger, task, write).unwrap()
    }

    fn written(&self) -> Vec<String> {
        lock(&self.written).clone()
    }

    fn current(&self) -> Option<String> {
        self.ledger.profiles().unwrap().current.map(|name| name.to_string())
    }
}

#[test]
fn writes_run_one_at_a_time_in_order() {
    let rig = Rig::new(8);
    let (blocker, _, held) = rig.hold();
    let (first, second) = (rig.write("first").unwrap(), rig.write("second").unwrap());
    assert!(rig.written().is_empty());
    drop(blocker);
    assert_eq!([second.wait(), first.wait(), held.wait()], [Ok(()), Ok(()), Ok(())]);
    assert_eq!(rig.written(), ["held", "first", "second"]);
}

#[test]
fn a_write_that_times_out_before_its_turn_never_runs_even_if_nobody_waits() {
    let rig = Rig::new(8);
    let (blocker, _, _) = rig.hold();
    let (awaited, _) = (rig.write("awaited").unwrap(), rig.write("forgotten"));
    rig.advance(TIMEOUT / 2);
    let later = rig.write("later").unwrap();
    rig.advance(TIMEOUT / 2);
    assert_eq!(awaited.wait(), Err(QueueError::Expired));
    drop(blocker);
    assert_eq!(later.wait(), Ok(()));
    assert_eq!(rig.written(), ["held", "later"]);
}

#[test]
fn a_write_that_times_out_while_it_runs_frees_its_caller_and_holds_the_queue() {
    let rig = Rig::new(8);
    let (blocker, admission, held) = rig.hold();
    let caller = std::thread::spawn(move || held.wait());
    rig.advance(TIMEOUT - Duration::from_nanos(1));
    assert!(admission.is_wanted());
    rig.advance(Duration::from_nanos(1));
    assert_eq!((caller.join().unwrap(), admission.is_wanted()), (Err(QueueError::TimedOut), false));
    let newer = rig.write("newer").unwrap();
    drop(blocker);
    assert_eq!(newer.wait(), Ok(()));
    assert_eq!(rig.written(), ["held", "newer"]);
}

#[test]
fn a_late_result_counts_for_nothing_even_if_it_is_asked_for_later() {
    let rig = Rig::new(8);
    let (blocker, _, held) = rig.hold();
    rig.advance(TIMEOUT);
    drop(blocker);
    rig.write("newer").unwrap().wait().unwrap();
    assert_eq!(held.wait(), Err(QueueError::TimedOut));
}

#[test]
fn a_full_queue_refuses_at_once_and_expired_backlog_take_no_room() {
    let rig = Rig::new(2);
    let (_gate, _, _) = rig.hold();
    assert!(rig.write("one").is_ok() && rig.write("two").is_ok());
    assert_eq!(rig.write("three").unwrap_err(), QueueError::Full);
    rig.advance(TIMEOUT);
    assert!(rig.write("four").is_ok());
}

#[test]
fn closing_drops_the_waiting_and_waits_five_seconds_for_the_running() {
    for ends_in_time in [true, false] {
        let rig = Rig::new(8);
        let (blocker, admission, held) = rig.hold();
        let (waiting, queue) = (rig.write("waiting").unwrap(), rig.queue.clone());
        let closing = std::thread::spawn(move || queue.close());
        assert_eq!(waiting.wait(), Err(QueueError::Closed));
        assert_eq!(rig.write("new").unwrap_err(), QueueError::Closed);
        assert!(!admission.is_wanted());
        rig.advance(Duration::from_millis(if ends_in_time { 4999 } else { 5000 }));
        let _still_running = (!ends_in_time).then_some(blocker);
        assert_eq!(closing.join().unwrap(), ends_in_time);
        assert_eq!(held.wait(), if ends_in_time { Ok(()) } else { Err(QueueError::Closed) });
        assert_eq!(rig.written(), Vec::from_iter(ends_in_time.then_some("held")));
    }
}

#[test]
fn a_panic_does_not_stop_the_queue() {
    let rig = Rig::new(8);
    let broken = rig.queue.enqueue(|_| std::panic::resume_unwind(Box::new("boom"))).unwrap();
    assert_eq!(rig.write("next").unwrap().wait(), Ok(()));
    assert_eq!(broken.wait(), Err::<(), _>(QueueError::Broken("a panic: boom".into())));
}

#[test]
fn a_handoff_does_not_wait_on_the_queue() {
    struct Store;
    impl HostStore for Store {
        type Error = String;
        fn read(&self, _: &TaskId) -> Observed<TaskRecord> {
            Observed::Record(TaskRecord::with_status("active"))
        }
        fn write_delegation(&self, _: &Delegation) -> Result<(), String> {
            Ok(())
        }
        fn discard_child(&self, _: &TaskId, _: &TaskId) -> Result<(), String> {
            Ok(())
        }
    }
    let (rig, (blocker, pass), (handed_off, child)) = (Rig::new(0), blocker(), channel());
    rig.start("P", "big");
    // A mirror is the queue's one tie to a ledger, and this is the parent's own.
    let write = |_: &Mirroring, admission: &Admission| {
        pass(admission);
        Ok::<_, ()>(())
    };
    let mirror = rig.queue.mirror(&rig.ledger, "P", write).unwrap();
    blocker.1.recv().unwrap();
    let ledger = rig.ledger.clone();
    std::thread::spawn(move || {
        handed_off.send(ledger.hand_off(&Store, Delegate::new("P").child("C")).unwrap().task)
    });
    assert_eq!(child.recv_timeout(TIMEOUT), Ok("C".into()));
    drop(blocker);
    assert_eq!(mirror.wait(), Ok(MirrorOutcome::Synchronized));
}

#[test]
fn a_failed_mirror_is_stale_and_may_be_tried_again() {
    let rig = Rig::new(8);
    rig.start("P", "big");
    assert_eq!(
        rig.queue.mirror(&rig.ledger, "P", |_, _| Err("EIO")).unwrap().wait(),
        Ok(MirrorOutcome::Stale("EIO"))
    );
    assert_eq!((rig.ledger.task("P").unwrap().mirror, rig.current()), (Some(Mirror::Stale), None));
    assert_eq!(rig.mirror("P").wait(), Ok(MirrorOutcome::Synchronized));
    assert_eq!(
        (rig.ledger.task("P").unwrap().mirror, rig.current()),
        (Some(Mirror::Synchronized), Some("big".into()))
    );
    assert_eq!(rig.mirror("P").wait(), Ok(MirrorOutcome::Skipped));
}

#[test]
fn a_mirror_that_was_invalidated_or_superseded_while_it_waited_is_not_written() {
    let rig = Rig::new(8);
    ["superseded", "newest", "interrupted", "switched"].iter().for_each(|task| rig.start(task, task));
    rig.ledger.send(Delegate::new("newest").child("preserving")).unwrap();
    let (blocker, _, _) = rig.hold();
    let queued =
        ["superseded", "newest", "interrupted", "switched", "preserving"].map(|task| rig.mirror(task));
    rig.ledger.send(Interrupt::new("interrupted")).unwrap();
    rig.ledger.send(Resume::new("interrupted")).unwrap();
    rig.ledger.send(Switch::new("switched").profile(Intent::Clear)).unwrap();
    drop(blocker);
    let written = queued.map(|queued| queued.wait().unwrap() != MirrorOutcome::Skipped);
    assert_eq!(written, [false, true, false, false, false]);
    assert_eq!(rig.written(), ["held", r#"Set("newest")"#]);
    assert_eq!(rig.current().as_deref(), Some("newest"));
}

#[test]
fn a_mirror_counts_only_if_it_ends_in_time_and_its_task_is_unchanged() {
    for late in [true, false] {
        let (rig, (blocker, pass)) = (Rig::new(8), blocker());
        rig.start("P", "big");
        let write = |_: &Mirroring, admission: &Admission| {
            pass(admission);
            Ok::<(), ()>(())
        };
        let queued = rig.queue.mirror(&rig.ledger, "P", write).unwrap();
        blocker.1.recv().unwrap();
        match late {
            true => rig.advance(TIMEOUT),
            false => drop(rig.ledger.send(Switch::new("P").profile(Intent::set("small"))).unwrap()),
        }
        drop(blocker);
        rig.write("next").unwrap().wait().unwrap();
        assert_eq!(queued.wait(), if late { Err(QueueError::TimedOut) } else { Ok(MirrorOutcome::Outdated) });
        assert_eq!(
            rig.ledger.task("P").unwrap().mirror,
            Some(if late { Mirror::Stale } else { Mirror::Pending })
        );
        assert_eq!(rig.current(), None);
    }
}
