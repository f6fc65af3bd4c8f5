//! What macOS does and Linux does not, injected.

use std::process::Command;

use batonlog::command::Start;
use batonlog::{Ledger, Status};
use serde_json::json;

use crate::platform::host;
use crate::support::process::{HostProcess, batonlog};

/// Fails one call as macOS does once the peer has closed, and leaves a file to show that it did.
const SETSOCKOPT: &str = r#"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int setsockopt(int socket, int level, int name, const void *value, unsigned length) {
    static int calls;
    if (++calls != atoi(getenv("FAILING_CALL"))) return syscall(SYS_setsockopt, socket, level, name, value, length);
    fclose(fopen(getenv("FAILED"), "w"));
    errno = EINVAL;
    return -1;
}
"#;

#[test]
fn a_setsockopt_that_fails_with_einval_means_that_the_keeper_has_gone() {
    let root = tempfile::tempdir().unwrap();
    let [folder, source, shim, failed] =
        ["ledger", "shim.c", "shim.so", "failed"].map(|name| root.path().join(name));
    std::fs::write(&source, SETSOCKOPT).unwrap();
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .args([&shim, &source])
            .status()
            .unwrap()
            .success()
    );
    let _keeper = host(&folder, "keeper");
    for call in ["1", "2"] {
        let mut command = batonlog();
        command.env("LD_PRELOAD", &shim).env("FAILING_CALL", call).env("FAILED", &failed);
        HostProcess::spawn(command.args(["host", "--ledger"]).arg(&folder)).ok(json!({"op": "start"}));
        std::fs::remove_file(&failed).expect("no call failed");
    }
}

#[test]
fn a_keeper_with_256_descriptors_serves_180_hosts() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"ulimit -n 256; exec "$0" host --ledger "$1""#;
    let mut keeper = HostProcess::spawn(
        Command::new("sh").args(["-c", script]).arg(batonlog().get_program()).arg(folder.path()),
    );
    keeper.ok(json!({"op": "hello"}));
    let join =
        |_| Ledger::open(folder.path()).inspect(|host| drop(host.send(Start::new()).unwrap())).unwrap();
    let hosts: Vec<_> = (0..180).map(join).collect();
    assert_eq!(hosts[0].tasks(Status::Active).unwrap().len(), 180);
    keeper.ok(json!({"op": "start"}));
}
