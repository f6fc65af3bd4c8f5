//! Who can reach the keeper's socket, and what a bad peer costs.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use batonlog::command::{Complete, Start};
use batonlog::testing::peer_bytes;
use batonlog::{Cause, Command, Error, EventFilter, Ledger};

use crate::faults::form::seed;
use crate::faults::sharing::keeper;

const GREETING_BYTES: usize = 16;

fn peer(folder: &Path, bytes: &[u8]) -> UnixStream {
    let mut stream = UnixStream::connect(folder.join("socket")).unwrap();
    // Only so that a keeper that never hangs up fails the test.
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    // The keeper may hang up before all the bytes are written.
    let _ = stream.write_all(bytes);
    stream
}

fn greeting(version: u32) -> Vec<u8> {
    [&b"batonlog"[..], &version.to_le_bytes(), &version.to_le_bytes()].concat()
}

#[test]
fn only_the_folders_user_can_reach_the_socket() {
    let root = tempfile::tempdir().unwrap();
    let (folder, public) = (root.path().join("ledger"), root.path().join("public"));
    fs::create_dir(&folder).unwrap();
    let _public = UnixListener::bind(&public).unwrap();
    for path in [root.path(), &folder, &public] {
        fs::set_permissions(path, Permissions::from_mode(0o777)).unwrap();
    }
    let _keeper = keeper(&folder);
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&folder), mode(&folder.join("socket"))), (0o700, 0o600));

    // Root can try it as another user. On Linux each thread has its own.
    #[cfg(target_os = "linux")]
    if rustix::process::geteuid().is_root() {
        let stranger = std::thread::spawn(move || {
            rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(65534)).unwrap();
            UnixStream::connect(public).unwrap();
            UnixStream::connect(folder.join("socket")).unwrap_err().kind()
        });
        assert_eq!(stranger.join().unwrap(), ErrorKind::PermissionDenied);
    }
}

#[test]
fn an_oversized_or_malformed_peer_loses_only_its_connection() {
    let folder = tempfile::tempdir().unwrap();
    let _keeper = keeper(folder.path());
    let (other, hello, mut rng) =
        (Ledger::open(folder.path()).unwrap(), peer_bytes(&[]), fastrand::Rng::with_seed(seed()));
    let noise: Vec<u8> = (0..100).map(|_| rng.u8(0x80..)).collect();
    for bytes in [
        b"GET / HTTP/1.1\r\n\r\n".to_vec(),
        [&hello[..GREETING_BYTES], &u32::MAX.to_le_bytes()].concat(),
        [&hello[..], &((32_u32 << 20) + 6).to_le_bytes()].concat(),
        [&hello[..], &0_u32.to_le_bytes()].concat(),
        [&hello[..], &100_u32.to_le_bytes(), &noise].concat(),
        peer_bytes(&[vec![Command::from(Start::new()); 513]]),
    ] {
        let hung_up = peer(folder.path(), &bytes).read_to_end(&mut Vec::new());
        assert!(
            hung_up.map_or_else(|error| error.kind() == ErrorKind::ConnectionReset, |length| length < 64)
        );
        let before = other.head().unwrap().position;
        assert_eq!(other.send(Start::new()).unwrap().position, before + 1);
    }
    assert_eq!(other.head().unwrap().position, 7);
}

#[test]
fn a_stalled_peer_holds_nobody_up() {
    let folder = tempfile::tempdir().unwrap();
    let mut keeper = keeper(folder.path());
    let other = Ledger::open(folder.path()).unwrap();
    other.send(Start::new().task("large")).unwrap();
    other.send(Complete::new("large").result("x".repeat(1 << 20))).unwrap();

    // The peers stall, each at a different byte. The last asks for the large result, which overflows a socket's
    // buffer, and never reads it.
    let whole = peer_bytes(&[Vec::new()]);
    let _stalled: Vec<_> = (0..=whole.len()).map(|length| peer(folder.path(), &whole[..length])).collect();
    Ledger::open(folder.path()).unwrap().send(Start::new()).unwrap();
    keeper.close();
    assert_eq!(other.tasks(None).unwrap().len(), 3);
}

#[test]
fn a_keeper_tells_a_host_of_another_version_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let (_keeper, mut answer) = (keeper(folder.path()), Vec::new());
    peer(folder.path(), &greeting(999)).read_to_end(&mut answer).unwrap();
    assert_eq!(answer, peer_bytes(&[])[..GREETING_BYTES]);
}

/// Runs `meanwhile` while a keeper that has only this to say holds the folder.
fn with_keeper_that_says<T>(greeting: Vec<u8>, folder: &Path, meanwhile: impl FnOnce() -> T) -> T {
    let lock = File::create(folder.join("keeper.lock")).unwrap();
    lock.lock().unwrap();
    let _ = fs::remove_file(folder.join("socket"));
    let listener = UnixListener::bind(folder.join("socket")).unwrap();
    let keeper = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        stream.write_all(&greeting).and_then(|()| stream.read_exact(&mut [0; GREETING_BYTES])).unwrap();
    });
    let done = meanwhile();
    keeper.join().unwrap();
    lock.unlock().unwrap();
    done
}

#[test]
fn a_host_refuses_a_keeper_of_another_version_by_name() {
    let first_release = greeting(1)[..12].to_vec();
    for greeting in [greeting(999), first_release] {
        let folder = tempfile::tempdir().unwrap();
        let opened = with_keeper_that_says(greeting, folder.path(), || Ledger::open(folder.path()));
        let Err(Error::Incompatible(why)) = opened else { panic!("{opened:?}") };
        assert!(why.contains("another version") && why.contains("close that process"), "{why}");
        assert!(!folder.path().join("journal").exists());
    }
}

#[test]
fn a_host_that_cannot_talk_to_the_next_keeper_ends_and_frees_its_tasks() {
    let folder = tempfile::tempdir().unwrap();
    let mut keeper = keeper(folder.path());
    let host = Ledger::open(folder.path()).unwrap();
    host.send(Start::new().task("P")).unwrap();
    keeper.kill();
    let asked = with_keeper_that_says(greeting(999), folder.path(), || host.task("P"));
    assert!(matches!(&asked, Err(Error::HostEnded(why)) if why.contains("another version")), "{asked:?}");
    assert_eq!(Ledger::open(folder.path()).unwrap().task("P").unwrap().cause, Some(Cause::HostDied));
    assert_eq!(host.send(Start::new()).err(), asked.err());
}

#[test]
fn a_batch_that_no_frame_holds_is_sent_in_parts() {
    let folder = tempfile::tempdir().unwrap();
    let keeper = Ledger::open(folder.path()).unwrap();
    let commands = [0, 33 << 20, 1].map(|bytes| Start::new().title("x".repeat(bytes)).into());
    let done = keeper.another_host("other").unwrap().send_all(commands);
    let done = done.into_iter().map(|done| done.map(|done| done.position).map_err(|error| error.code()));
    assert_eq!(Vec::from_iter(done), [Ok(1), Err("bad-request"), Ok(2)]);
}

#[test]
fn a_hosts_old_connection_ends_before_its_new_one_is_served() {
    let folder = tempfile::tempdir().unwrap();
    let (_keeper, observer) = (keeper(folder.path()), Ledger::open(folder.path()).unwrap());
    let life = File::create(folder.path().join(format!("hosts/{}.lock", "0".repeat(32)))).unwrap();
    life.lock().unwrap();
    let starting = |task: &str| peer_bytes(&[vec![Start::new().task(task).into()]]);
    let has = |task: &str| {
        observer.events(EventFilter::new().task(task).wait(Duration::from_secs(20))).unwrap().len() == 1
    };
    let mut old = peer(folder.path(), &starting("first"));
    assert!(has("first"));
    let _new = peer(folder.path(), &starting("new"));
    assert!(has("new"));

    assert!(old.write_all(&starting("late")[peer_bytes(&[]).len()..]).is_err());
    assert_eq!(observer.tasks(None).unwrap(), ["kept", "first", "new"]);
}
