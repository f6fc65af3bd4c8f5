//! A new host starts from a checkpoint, and gets the answers that the whole log gives.

use batonlog::command::{Charge, Complete, Resume, Start};
use batonlog::{Code, Command, Error, History, Ledger, SecondCopy, Status};

use crate::postgres::eventually;
use crate::postgres::server::Database;

/// The place of a ledger, for a role that has only the grants that the manual gives a host.
fn as_a_worker(database: &Database, role: &str) -> String {
    Ledger::open(database.place("first")).unwrap();
    let grants = include_str!("../../docs/postgres.md")
        .lines()
        .filter(|line| line.starts_with("GRANT") && !line.contains("eraser"));
    let grants: String = grants.map(|line| line.replace(", viewer", "").replace("worker", role)).collect();
    database.run(&format!("CREATE ROLE {role} LOGIN; {grants}"));
    database.place("a").replace("postgres@", &format!("{role}@"))
}

/// Enough commits for a checkpoint.
fn fill(host: &Ledger, prefix: &str) {
    let life = |number| {
        let task = format!("{prefix}{number}");
        [Command::from(Start::new().task(&*task).key(&*task)), Complete::new(&*task).result("done").into()]
    };
    host.send_all((0..2100).flat_map(life)).into_iter().for_each(|sent| drop(sent.unwrap()));
}

/// Keeps the host busy, since it is after a commit that it looks at checkpoints.
fn await_checkpoint(database: &Database, host: &Ledger, past: i64) {
    eventually(|| {
        host.send(Start::new()).unwrap();
        database.number("SELECT coalesce(max(right(name, 12)::bigint), 0) FROM batonlog.checkpoint_files")
            > past
    });
}

fn second_copy(place: &str) -> SecondCopy {
    History::open(place).unwrap().verify().unwrap().second_copy
}

#[test]
fn hosts_on_different_checkpoints_agree_with_the_log() {
    let database = database!();
    let place = as_a_worker(&database, "agreeing");
    let writer = Ledger::open(&place).unwrap();
    fill(&writer, "a");
    await_checkpoint(&database, &writer, 0);

    // The laggard keeps using the first checkpoint while a finished task changes and a second is written.
    let laggard = Ledger::open(&place).unwrap();
    writer.send(Charge::new("a7").tokens_in(5u64)).unwrap();
    let changed = writer.send(Resume::new("a8").reopen(true)).unwrap().position;
    fill(&writer, "b");
    await_checkpoint(&database, &writer, changed as i64);
    assert_eq!(second_copy(&place), SecondCopy::Sound);

    let mut replay = History::open(&place).unwrap().cursor(0).unwrap();
    while replay.step().unwrap().is_some() {}
    let replayed = replay.into_snapshot();
    // A host that read the log from its start would stop here.
    database.run("UPDATE batonlog.commits SET record = record || '!' WHERE position = 5");
    let damage = History::open(&place).unwrap().verify().unwrap().damage;
    assert!(matches!(damage, Some(Error::Damaged { position: 5, .. })), "{damage:?}");
    for host in [&laggard, &writer, &Ledger::open(&place).unwrap()] {
        assert_eq!(host.tasks(None).unwrap(), replayed.tasks(None).unwrap());
        assert_eq!(host.task("a7").unwrap().spent.tokens_in, 5);
        assert_eq!(host.task("a8").unwrap().status, Status::Active);
        assert!(host.send(Start::new().task("a9").key("a9")).unwrap().replayed);
        let again = host.send(Start::new().task("b9")).unwrap_err();
        assert_eq!(again.refusal().map(|refusal| refusal.code), Some(Code::TaskExists));
    }
}

#[test]
fn a_checkpoint_that_is_damaged_or_gone_is_rebuilt() {
    let database = database!();
    let place = as_a_worker(&database, "rebuilding");
    let host = Ledger::open(&place).unwrap();
    fill(&host, "a");
    await_checkpoint(&database, &host, 0);
    host.close().unwrap();

    let standing = Ledger::open(&place).unwrap();
    let files =
        || database.texts("SELECT name || md5(bytes) FROM batonlog.checkpoint_files ORDER BY name, part");
    let sound = files();
    for (harm, reported) in [
        ("UPDATE batonlog.checkpoint_files SET bytes = set_byte(bytes, 9, get_byte(bytes, 9) # 1)", true),
        ("UPDATE batonlog.checkpoint_files SET bytes = substring(bytes FOR length(bytes) / 2)", true),
        ("DELETE FROM batonlog.checkpoint_files", false),
    ] {
        database.run(harm);
        assert_eq!(matches!(second_copy(&place), SecondCopy::Damaged(_)), reported, "{harm}");
        assert_eq!(
            History::open(&place).unwrap().snapshot().unwrap().task("a3").unwrap().status,
            Status::Completed
        );
        // A host finds only the damage that it reads, and reads no checkpoint after a damaged one.
        for _ in &sound {
            let mender = Ledger::open(&place).unwrap();
            assert_eq!(mender.tasks(Status::Completed).unwrap().len(), 2100);
            mender.close().unwrap();
        }
        assert_eq!(files(), sound, "{harm}");
    }
    // The host `standing` loses the checkpoint that it is using.
    database.run("DELETE FROM batonlog.checkpoint_files");
    assert_eq!(standing.task("a4").unwrap().status, Status::Completed);
    standing.close().unwrap();
    assert_eq!((files(), second_copy(&place)), (sound, SecondCopy::Sound));
}
