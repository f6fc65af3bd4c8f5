//! A new host starts from a checkpoint, and gets the answers that the whole log gives.

use batonlog::command::{Charge, Complete, Resume, Start};
use batonlog::{Code, Command, Error, History, Ledger, SecondCopy, Status};

use crate::eventually;
use crate::server::Database;

/// Enough commits for a checkpoint.
fn fill(host: &Ledger, prefix: &str) {
    let life = |number| {
        let task = format!("{prefix}{number}");
        [Command::from(Start::new().task(&*task).key(&*task)), Complete::new(&*task).result("done").into()]
    };
    host.send_all((0..1100).flat_map(life)).into_iter().for_each(|sent| drop(sent.unwrap()));
}

/// Keeps the host busy, since it is after a commit that it looks at checkpoints.
fn await_checkpoint(database: &Database, host: &Ledger, past: i64) {
    eventually(|| {
        host.send(Start::new()).unwrap();
        database.number("SELECT coalesce(max(position), 0) FROM batonlog.checkpoints") > past
    });
}

fn second_copy(place: &str) -> SecondCopy {
    History::open(place).unwrap().verify().unwrap().second_copy
}

#[test]
fn hosts_on_different_checkpoints_agree_with_the_log() {
    let database = database!();
    let place = database.place("a");
    let writer = Ledger::open(&place).unwrap();
    fill(&writer, "a");
    await_checkpoint(&database, &writer, 2000);

    // It stands on the first checkpoint while a finished task changes and a second is written.
    let laggard = Ledger::open(&place).unwrap();
    writer.send(Charge::new("a7").tokens_in(5u64)).unwrap();
    writer.send(Resume::new("a8").reopen(true)).unwrap();
    fill(&writer, "b");
    await_checkpoint(&database, &writer, 4000);
    assert_eq!(second_copy(&place), SecondCopy::Sound);

    let replayed = History::open(&place).unwrap().snapshot().unwrap();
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
    let place = database.place("a");
    let host = Ledger::open(&place).unwrap();
    fill(&host, "a");
    await_checkpoint(&database, &host, 2000);
    host.close().unwrap();

    let standing = Ledger::open(&place).unwrap();
    for damage in ["UPDATE batonlog.checkpoints SET live = live || '!'", "DELETE FROM batonlog.finished"] {
        database.run(damage);
        assert!(matches!(second_copy(&place), SecondCopy::Damaged(_)));
        let mender = Ledger::open(&place).unwrap();
        if damage.starts_with("DELETE") {
            mender.mend().unwrap();
        }
        assert_eq!(mender.task("a3").unwrap().status, Status::Completed);
        mender.close().unwrap();
        assert_eq!(second_copy(&place), SecondCopy::Sound);
    }
    assert_eq!(standing.task("a4").unwrap().status, Status::Completed);
}
