//! Who may open the folder and the pipe, and what an open file resists.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::time::Duration;

use batonlog::{Error, Ledger};
use windows_permissions::SecurityDescriptor;
use windows_permissions::constants::{SeObjectType, SecurityInformation};
use windows_permissions::utilities::current_process_sid;
use windows_permissions::wrappers::{GetNamedSecurityInfo, GetSecurityInfo};

use crate::platform::files::was_rebuilt;
use crate::platform::host;
use crate::support::process::batonlog;
use crate::zoo_fixture::Fixture;

const SYSTEM: &str = "S-1-5-18";

/// Who has any right, apart from the system.
fn admitted(security: &SecurityDescriptor) -> Vec<String> {
    let list = security.dacl().unwrap();
    let users = (0..list.len()).map(|at| list.get_ace(at).unwrap().sid().unwrap().to_string());
    let mut users: Vec<_> = users.filter(|user| user != SYSTEM).collect();
    users.dedup();
    users
}

#[test]
fn only_their_user_may_open_the_folder_and_the_pipe() {
    let (folder, user) = (tempfile::tempdir().unwrap(), current_process_sid().unwrap().to_string());
    let _keeper = host(folder.path(), "keeper");
    let security =
        GetNamedSecurityInfo(folder.path(), SeObjectType::SE_FILE_OBJECT, SecurityInformation::Dacl);
    assert_eq!(admitted(&security.unwrap()), [&*user]);

    let socket = folder.path().join("socket");
    let drawn = uuid::Uuid::from_slice(&fs::read(&socket).unwrap()).unwrap();
    let file = winapi_util::file::information(File::open(&socket).unwrap()).unwrap();
    let name =
        format!(r"\\.\pipe\batonlog-{drawn}-{:x}-{:x}", file.volume_serial_number(), file.file_index());
    let pipe = File::options().read(true).write(true).open(name).unwrap();
    let security = GetSecurityInfo(&pipe, SeObjectType::SE_KERNEL_OBJECT, SecurityInformation::Dacl);
    assert_eq!(admitted(&security.unwrap()), [user]);
}

#[test]
fn a_copy_of_a_live_folder_does_not_lead_to_its_keeper() {
    let [live, copy] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let _keeper = host(live.path(), "keeper");
    // As when the copy's own keeper has its lock, and no pipe yet.
    let lock = File::create(copy.path().join("keeper.lock")).unwrap();
    lock.lock().unwrap();
    fs::copy(live.path().join("socket"), copy.path().join("socket")).unwrap();
    let opened = Ledger::options().timeout(Duration::from_millis(300)).open(copy.path());
    assert!(matches!(opened, Err(Error::Timeout(_))), "{:?}", opened.err());
}

#[test]
fn a_keepers_lock_cannot_be_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let mut keeper = host(folder.path(), "keeper");
    assert!(fs::remove_file(folder.path().join("keeper.lock")).is_err());
    keeper.close();
    fs::remove_file(folder.path().join("keeper.lock")).unwrap();
}

#[test]
fn a_sled_that_is_touched_after_a_close_is_rebuilt() {
    let folder = tempfile::tempdir().unwrap();
    host(folder.path(), "first").close();
    assert!(was_rebuilt(folder.path()));
    let db = folder.path().join("copy/db");
    fs::write(&db, fs::read(&db).unwrap()).unwrap();
    host(folder.path(), "second").close();
    assert!(was_rebuilt(folder.path()));
}

#[test]
fn a_repair_that_cannot_replace_an_open_record_says_so_and_works_once_it_is_closed() {
    const FILE_SHARE_READ: u32 = 1;
    let store = Fixture::dead_chain();
    let (before, record) = (store.contents(), store.tasks().join("C/history_item.json"));
    let repair =
        || batonlog().args(["zoo", "repair", "--apply", "--yes"]).arg(store.tasks()).output().unwrap();
    let scanner = File::options().read(true).share_mode(FILE_SHARE_READ).open(record).unwrap();
    let refused = repair();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("cannot replace"), "{refused:?}");
    assert_eq!((refused.status.code(), store.changed_since(&before)), (Some(1), vec![]));
    drop(scanner);
    assert!(repair().status.success() && store.may_delegate("P"));
}
