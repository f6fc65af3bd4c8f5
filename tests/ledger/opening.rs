//! Places that cannot be opened get a clear error, and stay as they were.

use std::fs;
use std::path::Path;

use batonlog::command::Start;
use batonlog::{Cause, Error, FORMAT, History, Ledger};
use serde_json::json;

use crate::support::folders::contents;
use crate::support::process::HostProcess;

fn refused(place: &Path) -> Error {
    let before = contents(place);
    let error = Ledger::open(place).unwrap_err();
    assert_eq!(History::open(place).unwrap_err().code(), error.code());
    assert_eq!(contents(place), before);
    error
}

#[test]
fn a_folder_or_a_file_that_is_not_a_ledger() {
    for name in ["notes.txt", "journal"] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(name), "Dear diary, today I delegated.").unwrap();
        assert!(matches!(refused(folder.path()), Error::NotALedger(why) if why.contains("other files")));
        assert!(
            matches!(refused(&folder.path().join(name)), Error::NotALedger(why) if why.contains("not a folder"))
        );
    }
}

#[test]
fn a_newer_format() {
    let folder = tempfile::tempdir().unwrap();
    Ledger::open(folder.path()).unwrap().send(Start::new()).unwrap();
    let (path, header) = (folder.path().join("journal"), batonlog::testing::journal_header(FORMAT + 1));
    fs::write(&path, [&header, &fs::read(&path).unwrap()[header.len()..]].concat()).unwrap();
    assert!(
        matches!(refused(folder.path()), Error::Incompatible(why) if why.contains(&format!("format {}", FORMAT + 1)))
    );
}

#[cfg(unix)]
#[test]
fn a_folder_that_cannot_be_written() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    let scratch = tempfile::tempdir().unwrap();
    let (empty, used, program) =
        (scratch.path().join("empty"), scratch.path().join("used"), scratch.path().join("batonlog"));
    fs::create_dir(&empty).unwrap();
    Ledger::open(&used).unwrap().send(Start::new()).unwrap();
    // A copy, since the build folder may be closed to the user that root drops to. By another process, since
    // a file that this one has open for writing as it forks cannot be run.
    assert!(
        std::process::Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_batonlog"))
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    let set_modes = |mode| {
        for name in contents(scratch.path()).into_keys() {
            fs::set_permissions(scratch.path().join(name), fs::Permissions::from_mode(mode)).unwrap();
        }
    };
    set_modes(0o555);

    for folder in [&empty, &used] {
        let (before, mut command) = (contents(folder), std::process::Command::new(&program));
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        let output = command.args(["host", "--ledger"]).arg(folder).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            said.contains("cannot write to") && said.contains("Permission denied") && said.contains("Hint"),
            "{said}"
        );
        assert_eq!((output.status.code(), contents(folder)), (Some(1), before));
    }
    set_modes(0o755);
}

#[test]
fn nothing_is_made_for_a_reader_or_where_creation_is_off() {
    let scratch = tempfile::tempdir().unwrap();
    let place = scratch.path().join("absent");
    assert!(matches!(History::open(&place), Err(Error::NotFound(_))));
    assert!(matches!(Ledger::options().create(false).open(&place), Err(Error::NotFound(_))));
    assert!(matches!(Ledger::options().name("").open(&place), Err(Error::Refused(_))));
    assert!(
        matches!(Ledger::open("mysql://app:secret@db"), Err(Error::NotALedger(why)) if !why.contains("secret"))
    );
    assert!(!place.exists());
}

#[test]
fn a_reader_sees_a_death_that_only_the_next_host_records() {
    let folder = tempfile::tempdir().unwrap();
    let mut host = HostProcess::start(folder.path(), "doomed");
    host.ok(json!({"op": "start", "task": "P"}));
    let history = History::open(folder.path()).unwrap();
    assert_eq!(history.snapshot().unwrap().task("P").unwrap().cause, None);
    host.kill();
    assert_eq!(history.snapshot().unwrap().task("P").unwrap().cause, Some(Cause::HostDied));
    assert_eq!(history.read().count(), 1);

    let _ledger = Ledger::open(folder.path()).unwrap();
    assert_eq!(history.read().last().unwrap().unwrap().commit.events[0].kind(), "killed");
}

#[test]
fn a_closed_host_has_ended_for_all_its_clones() {
    let ledger = Ledger::in_memory();
    ledger.clone().close().unwrap();
    assert_eq!(ledger.send(Start::new()).unwrap_err().code(), "host-ended");
    assert_eq!(ledger.close(), Ok(()));
}
