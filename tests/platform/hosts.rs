//! Several hosts on one folder.

use std::process::Stdio;
use std::time::Duration;

use batonlog::command::{Complete, Start};
use batonlog::{History, Ledger, Status};
use serde_json::json;

use crate::platform::{host, long_path};
use crate::support::kills;
use crate::support::process::{HostProcess, batonlog};

#[test]
fn one_order_explains_all_replies_under_kills() {
    let root = tempfile::tempdir().unwrap();
    let counts = kills::run(long_path(root.path()), 1, 20, true);
    println!("kills: {counts:?}");
    assert!(counts.keepers_killed > 0 && counts.accepted > 0 && counts.queries > 0, "{counts:?}");
}

#[test]
fn a_long_path_with_spaces_and_accents_is_shared_through_a_kill_and_a_close() {
    let root = tempfile::tempdir().unwrap();
    let folder = long_path(root.path());
    assert_eq!(folder.to_str().unwrap().chars().count(), 200);
    let [mut first, mut second, mut third] = ["first", "second", "third"].map(|name| host(&folder, name));
    first.kill();
    assert_eq!(second.ok(json!({"op": "task", "task": "first"}))["cause"], "host-died");
    assert_eq!(third.ok(json!({"op": "tasks", "status": "active"}))["tasks"], json!(["second", "third"]));
    second.close();
    assert_eq!(third.ok(json!({"op": "tasks", "status": "active"}))["tasks"], json!(["third"]));
    assert!(History::open(&folder).unwrap().verify().unwrap().is_ok());
}

#[test]
fn threads_share_a_connection_for_messages_larger_than_its_buffer_while_one_waits() {
    let folder = tempfile::tempdir().unwrap();
    let mut keeper = host(folder.path(), "keeper");
    let (ledger, result) = (Ledger::open(folder.path()).unwrap(), "é".repeat(200_000));
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| ledger.wait("keeper", 1, Duration::from_secs(60)).unwrap());
        let finish = |task: &str| {
            ledger.send(Start::new().task(task)).unwrap();
            ledger.send(Complete::new(task).result(result.as_str())).unwrap();
            assert_eq!(ledger.task(task).unwrap().result.as_deref(), Some(&*result));
        };
        std::thread::scope(|scope| ["a", "b", "c"].map(|task| drop(scope.spawn(move || finish(task)))));
        keeper.ok(json!({"op": "complete", "task": "keeper"}));
        waiter.join().unwrap();
    });
    assert_eq!(ledger.tasks(Status::Completed).unwrap().len(), 4);
}

#[test]
fn a_host_ends_with_the_process_that_it_watches() {
    let folder = tempfile::tempdir().unwrap();
    let mut program = host(folder.path(), "program");
    let mut command = batonlog();
    command.args(["host", "--watch-pid", &program.pid().to_string(), "--ledger"]).arg(folder.path());
    let mut watcher = HostProcess::spawn(&mut command);
    watcher.ok(json!({"op": "start", "task": "watcher"}));
    program.kill();
    assert_eq!(watcher.reply(), None);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = tempfile::tempdir().unwrap();
    host(folder.path(), "a").close();
    for command in ["log", "export"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = batonlog();
        run.args([command, "--ledger"]).arg(folder.path()).stdout(writer).stderr(Stdio::piped());
        let output = run.output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    }
}
