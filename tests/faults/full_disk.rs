//! A full disk gives a clear error, queries go on, and writing resumes once there is room.
//!
//! The disk fills under three hosts, and the keeper is killed while it is full. By default a limit on file
//! size stands in for the disk. The ignored test needs a filesystem that it may fill:
//!
//! ```sh
//! mkdir /tmp/small && sudo mount -t tmpfs -o size=8m tmpfs /tmp/small
//! BATONLOG_SMALL_DISK=/tmp/small cargo test --workspace --test integration full_disk -- --ignored
//! ```

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use batonlog::History;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};

use crate::support::process::HostProcess;

/// A host that gets an error, and not a signal, for a write past its limit.
fn host(folder: &Path) -> HostProcess {
    let script = r#"trap '' XFSZ; exec "$0" host --ledger "$1""#;
    let mut host = HostProcess::spawn(
        Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_batonlog")]).arg(folder),
    );
    host.ok(json!({"op": "hello"}));
    host
}

/// `set_full` is told of the hosts. `symptom` is the system's word for it.
fn fill_and_free(folder: &Path, symptom: &str, set_full: impl Fn(bool, &[HostProcess])) {
    let mut hosts: Vec<_> = (0..3).map(|_| host(folder)).collect();
    hosts[0].ok(json!({"op": "start", "task": "keeper's"}));
    hosts[1].ok(json!({"op": "start", "task": "P"}));
    let charge = |n: usize| json!({"op": "charge", "task": "P", "tokens_in": 1, "key": n.to_string()});
    let expect_answers = |hosts: &mut [HostProcess], charged: usize, cause: Value| {
        for host in hosts {
            assert_eq!(host.ok(json!({"op": "task", "task": "P"}))["spent"]["tokens_in"], charged);
            assert_eq!(
                host.ok(json!({"op": "events", "kind": "charged"}))["events"].as_array().unwrap().len(),
                charged
            );
            assert_eq!(host.ok(json!({"op": "task", "task": "keeper's"}))["cause"], cause);
        }
    };

    let mut charged = 0;
    for keeper_dies in [false, true] {
        set_full(true, &hosts);
        // The journal may have room left of its own.
        let failure = loop {
            match hosts[1].ask(charge(charged)) {
                reply if reply["ok"] == true => charged += 1,
                reply => break reply,
            }
        };
        assert_eq!(failure["code"], "storage", "{failure}");
        assert!(failure["message"].as_str().unwrap().contains(symptom), "{failure}");
        expect_answers(&mut hosts, charged, Value::Null);
        if keeper_dies {
            // The next one opens a full disk, and cannot record the death.
            hosts.remove(0);
            expect_answers(&mut hosts, charged, "host-died".into());
        }
        set_full(false, &hosts);
        assert_eq!(hosts[1].ok(charge(charged))["replayed"], false);
        charged += 1;
    }
    hosts.iter_mut().for_each(HostProcess::close);
    expect_answers(&mut [host(folder)], charged, "host-died".into());
    let verification = History::open(folder).unwrap().verify().unwrap();
    assert!(verification.is_ok(), "{verification:?}");
}

/// The nearest thing that needs no mount. It stops sled's writes as well as the journal's.
#[test]
fn files_that_cannot_grow() {
    let folder = tempfile::tempdir().unwrap();
    fill_and_free(folder.path(), "File too large", |full, hosts| {
        let journal_bytes = fs::metadata(folder.path().join("journal")).unwrap().len();
        for host in hosts {
            let limit = Rlimit { current: full.then_some(journal_bytes), maximum: None };
            prlimit(Pid::from_raw(host.pid() as i32), Resource::Fsize, limit).unwrap();
        }
    });
}

#[test]
#[ignore = "needs BATONLOG_SMALL_DISK, a filesystem of a few megabytes that it may fill"]
fn a_disk_that_is_really_full() {
    let root = tempfile::tempdir_in(std::env::var_os("BATONLOG_SMALL_DISK").unwrap()).unwrap();
    let filler = root.path().join("filler");
    fill_and_free(&root.path().join("ledger"), "No space left", |full, _| {
        let mut file = File::create(&filler).unwrap();
        assert!(
            !full || (0..1 << 16).any(|_| file.write_all(&[1; 1024]).is_err()),
            "the disk is over 64 MiB"
        );
    });
}
