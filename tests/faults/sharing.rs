//! Several hosts on one folder: who keeps it, and who is alive.
//!
//! Of 16 processes that open a new folder together, one must have the journal open, and their commands must
//! take positions 1 to 16.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use batonlog::command::{Charge, Progress, Start};
use batonlog::{Cause, Error, EventFilter, History, Ledger, Status};
use rustix::process::{Pid, WaitOptions, waitpid};
use serde_json::json;

use crate::faults::form::size;
use crate::faults::image::Image;
use crate::support::process::HostProcess;

/// A host that keeps the folder, and owns a task.
pub fn keeper(folder: &Path) -> HostProcess {
    let mut keeper = HostProcess::start(folder, "keeper");
    keeper.ok(json!({"op": "start", "task": "kept"}));
    keeper
}

fn impatient(folder: &Path) -> batonlog::Result<Ledger> {
    Ledger::options().timeout(Duration::from_millis(300)).open(folder)
}

fn pause(host: &HostProcess) {
    host.pause(true);
    waitpid(Pid::from_raw(host.pid() as i32), WaitOptions::UNTRACED).unwrap();
}

/// A busy machine may miss a short timeout that the test does not mean it to.
fn in_the_end<T>(call: impl Fn() -> batonlog::Result<T>) -> T {
    let late = |result: &_| matches!(result, Err(Error::Timeout(_) | Error::OutcomeUnknown(_)));
    std::iter::repeat_with(call).take(200).find(|result| !late(result)).unwrap().unwrap()
}

#[test]
fn sixteen_processes_that_open_a_new_folder_make_one_ledger() {
    let rounds = size(3, 100);
    for _ in 0..rounds {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().canonicalize().unwrap().join("new/ledger");
        // The hosts wait for a first line, so that they all start together.
        let gated = |_| {
            let script = r#"read go; exec "$0" host --ledger "$1""#;
            HostProcess::spawn(
                Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_batonlog")]).arg(&folder),
            )
        };
        let mut hosts: Vec<_> = (0..16).map(gated).collect();
        assert!(hosts.iter_mut().all(|host| host.send("\n{\"op\": \"start\"}")));
        let replies: Vec<_> = hosts.iter_mut().map(|host| host.reply().unwrap()).collect();
        let positions: BTreeSet<_> = replies.iter().map(|reply| reply["position"].as_u64()).collect();
        assert_eq!(positions, (1..=16).map(Some).collect(), "{replies:?}");
        for host in &mut hosts {
            assert_eq!(
                host.ok(json!({"op": "tasks", "status": "active"}))["tasks"].as_array().unwrap().len(),
                16
            );
        }
        if cfg!(target_os = "linux") {
            let has_the_journal = |host: &&HostProcess| {
                let mut files = std::fs::read_dir(format!("/proc/{}/fd", host.pid())).unwrap().flatten();
                files.any(|file| file.path().read_link().is_ok_and(|path| path == folder.join("journal")))
            };
            assert_eq!(hosts.iter().filter(has_the_journal).count(), 1);
        }
        assert!(!folder.join("aside").exists(), "something was made twice");
        assert_eq!(History::open(&folder).unwrap().verify().unwrap().head.position, 16);
    }
    println!("openings: {rounds} rounds");
}

#[test]
fn a_ledger_under_a_long_path_is_shared() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("a".repeat(150)).join("b é".repeat(38));
    assert!(folder.as_os_str().len() > 300);
    let mut first = keeper(&folder);
    let (second, mut third) = (Ledger::open(&folder).unwrap(), HostProcess::start(&folder, "third"));
    assert_eq!(second.task("kept").unwrap().status, Status::Active);
    third.ok(json!({"op": "start", "task": "third's"}));
    first.kill();
    assert_eq!(second.tasks(Status::Active).unwrap(), ["third's"]);
    third.ok(json!({"op": "resume", "task": "kept"}));
}

const PARENT_OF: &str = "BATONLOG_TEST_PARENT_OF";

#[test]
fn a_host_whose_child_outlives_it_is_dead() {
    // This test runs itself again, as the host. The child echoes the input that the two share.
    if let Some(folder) = std::env::var_os(PARENT_OF) {
        let ledger = Ledger::open(Path::new(&folder)).unwrap();
        ledger.send(Start::new().task("P")).unwrap();
        Command::new("cat").status().unwrap();
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut host = Command::new(std::env::current_exe().unwrap());
    host.arg("a_host_whose_child_outlives_it_is_dead").env(PARENT_OF, folder.path());
    let mut host = host.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (host.stdin.take().unwrap(), BufReader::new(host.stdout.take().unwrap()).lines());
    let mut child_is_alive =
        || writeln!(input, "echo").is_ok() && output.any(|line| line.unwrap().ends_with("echo"));
    assert!(child_is_alive());
    let other = Ledger::open(folder.path()).unwrap();
    assert_eq!(other.task("P").unwrap().status, Status::Active);

    host.kill().and_then(|()| host.wait()).unwrap();
    let reader = History::open(folder.path()).unwrap().snapshot().unwrap();
    assert_eq!(reader.task("P").unwrap().cause, Some(Cause::HostDied));
    assert_eq!(other.task("P").unwrap().cause, Some(Cause::HostDied));
    assert!(child_is_alive());
}

#[test]
fn a_paused_keeper_gives_a_timeout_that_names_its_process() {
    let folder = tempfile::tempdir().unwrap();
    let keeper = keeper(folder.path());
    let other = in_the_end(|| impatient(folder.path()));
    pause(&keeper);

    let (charge, process) =
        (Charge::new("kept").tokens_in(1).key("once"), format!("process {},", keeper.pid()));
    let sent = other.send(charge.clone());
    assert!(matches!(&sent, Err(Error::OutcomeUnknown(why)) if why.contains(&process)), "{sent:?}");
    for error in [&other, &impatient(folder.path()).unwrap()].map(|host| host.send(Start::new()).err()) {
        assert!(matches!(&error, Some(Error::Timeout(why)) if why.contains(&process)), "{error:?}");
    }
    let reader = History::open(folder.path()).unwrap().snapshot().unwrap();
    assert_eq!((reader.position(), reader.task("kept").unwrap().status), (1, Status::Active));

    keeper.pause(false);
    in_the_end(|| other.send(charge.clone()));
    let task = in_the_end(|| other.task("kept"));
    assert_eq!((task.status, task.spent.tokens_in), (Status::Active, 1));
}

#[test]
fn beside_a_paused_keeper_queries_are_answered_from_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let mut keeper = keeper(folder.path());
    // A query that waited for this timeout would hang the test.
    let open = || Ledger::options().timeout(Duration::from_secs(3600)).open(folder.path()).unwrap();
    let other = open();
    let run = other.send(Start::new().task("mine")).unwrap().run;
    let last = keeper.ok(json!({"op": "complete", "task": "kept", "result": "Unseen"}))["position"].clone();
    pause(&keeper);

    let late = open();
    std::thread::scope(|scope| {
        let hosts = [&other, &late];
        let sent = hosts.map(|host| scope.spawn(|| host.send(Charge::new("mine").tokens_in(1))));
        for host in hosts {
            assert_eq!(host.task("kept").unwrap().result.as_deref(), Some("Unseen"));
            assert_eq!(host.head().unwrap().position, last);
            assert_eq!(host.events(EventFilter::new().kind("started")).unwrap().len(), 2);
            assert_eq!(host.subscribe(2).next().unwrap().unwrap().position, last);
            assert_eq!(host.wait("mine", run, Duration::from_millis(200)), Ok(None));
            assert!(matches!(host.task("nobody"), Err(Error::Refused(_))));
        }
        keeper.pause(false);
        sent.into_iter().for_each(|sent| drop(sent.join().unwrap().unwrap()));
    });
    assert_eq!(late.task("mine").unwrap().spent.tokens_in, 2);
}

#[test]
fn time_in_which_the_keeper_was_paused_is_not_idleness() {
    for is_killed in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let mut keeper = keeper(folder.path());
        let worker = Ledger::open(folder.path()).unwrap();
        let run = worker.send(Start::new().task("T").idle_ms(1500)).unwrap().run;
        worker.send(Start::new().task("late").timeout_ms(1500)).unwrap();
        pause(&keeper);
        std::thread::sleep(Duration::from_millis(1800));
        let reader = History::open(folder.path()).unwrap().snapshot().unwrap();
        assert_eq!(reader.task("T").unwrap().status, Status::Active);

        if is_killed {
            keeper.kill()
        } else {
            keeper.pause(false)
        }
        worker.send(Progress::new("T")).unwrap();
        assert_eq!(worker.task("late").unwrap().status, Status::Completed);
        worker.wait("T", run, Duration::from_secs(60)).unwrap();
        assert_eq!(worker.task("T").unwrap().cause, Some(Cause::Stalled));
    }
}

#[test]
fn a_deleted_lock_file_makes_no_second_keeper() {
    let folder = tempfile::tempdir().unwrap();
    let mut keeper = keeper(folder.path());
    std::fs::remove_file(folder.path().join("keeper.lock")).unwrap();
    let other = Ledger::open(folder.path()).unwrap();
    assert_eq!(other.send(Start::new()).unwrap().position, 2);
    assert_eq!(keeper.ok(json!({"op": "start"}))["position"], 3);
    keeper.kill();
    assert_eq!(other.tasks(None).unwrap().len(), 3);
}

#[test]
fn a_keeper_that_could_not_listen_at_first_is_reached_later() {
    let folder = tempfile::tempdir().unwrap();
    Ledger::open(folder.path()).unwrap();
    std::fs::create_dir(folder.path().join("socket")).unwrap();
    let _keeper = keeper(folder.path());
    assert!(matches!(impatient(folder.path()), Err(Error::Timeout(_))));
    std::fs::remove_dir(folder.path().join("socket")).unwrap();
    assert_eq!(Ledger::open(folder.path()).unwrap().tasks(None).unwrap(), ["kept"]);
}

#[test]
fn a_host_ends_if_the_next_keeper_has_another_history() {
    for (commits_since, verdict) in [(0, "`missing`"), (9, "`drifted`")] {
        let folder = tempfile::tempdir().unwrap();
        Ledger::open(folder.path()).unwrap();
        let backup = Image::of(folder.path()).restore();
        let elsewhere = Ledger::open(backup.path()).unwrap();
        (0..commits_since).for_each(|_| drop(elsewhere.send(Start::new()).unwrap()));
        elsewhere.close().unwrap();

        let mut keeper = keeper(folder.path());
        let host = Ledger::open(folder.path()).unwrap();
        host.send(Start::new()).unwrap();
        keeper.kill();
        for name in ["journal", "stamp-2"] {
            std::fs::copy(backup.path().join(name), folder.path().join(name)).unwrap();
        }
        std::fs::remove_dir_all(folder.path().join("copy")).unwrap();
        let sent = host.send(Start::new());
        assert!(matches!(&sent, Err(Error::HostEnded(why)) if why.contains(verdict)), "{sent:?}");
    }
}

#[test]
fn a_killed_hosts_lock_file_goes_whether_or_not_it_had_joined() {
    let folder = tempfile::tempdir().unwrap();
    let _keeper = keeper(folder.path());
    let files = || std::fs::read_dir(folder.path().join("hosts")).unwrap().count();
    for op in ["hello", "start"] {
        let mut host = HostProcess::start(folder.path(), "doomed");
        host.ok(json!({"op": op}));
        assert_eq!(files(), 2);
        host.kill();
        let gone = |_| {
            std::thread::sleep(Duration::from_millis(10));
            files() == 1
        };
        assert!((0..6000).any(gone), "it stayed after `{op}`");
    }
}

#[test]
fn a_keeper_whose_folder_was_replaced_leaves_the_new_ones_socket_alone() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("ledger");
    let old = Ledger::open(&folder).unwrap();
    std::fs::rename(&folder, root.path().join("moved")).unwrap();
    let _new = keeper(&folder);
    drop(old);
    assert_eq!(Ledger::open(&folder).unwrap().tasks(None).unwrap(), ["kept"]);
}

/// Among this many hosts, a keeper on Linux stops testing each lock before each request.
#[test]
fn a_death_in_a_crowd_is_known_to_the_very_next_request() {
    let folder = tempfile::tempdir().unwrap();
    let keeper = Ledger::open(folder.path()).unwrap();
    let start = |task: usize| {
        let mut host = HostProcess::start(folder.path(), "worker");
        host.ok(json!({"op": "start", "task": task.to_string()}));
        host
    };
    for (task, mut host) in Vec::from_iter((0..24).map(start)).into_iter().enumerate() {
        assert_eq!(keeper.task(task.to_string()).unwrap().status, batonlog::Status::Active);
        host.kill();
        assert_eq!(keeper.task(task.to_string()).unwrap().cause, Some(batonlog::Cause::HostDied));
    }
}
