//! Erasing and trimming, in a database.

use batonlog::command::{Erase, Start, Trim};
use batonlog::{Error, Ledger};

use crate::faults::form::{Case, seed, size};
use crate::postgres::server::Database;
use crate::support::{chaos, forgetting, twins};

fn stored(database: &Database) -> Vec<u8> {
    let sql =
        "SELECT record || events FROM batonlog.commits UNION ALL SELECT bytes FROM batonlog.checkpoint_files";
    database.client().query(sql, &[]).unwrap().iter().flat_map(|row| row.get::<_, Vec<u8>>(0)).collect()
}

#[test]
fn what_is_left_answers_as_an_untouched_twin_does() {
    let database = database!();
    let place = database.place("a");
    let counts = twins::run(&place, &|| Ledger::open(&place).unwrap(), &|| stored(&database), 0);
    assert!(counts.0 > 0 && counts.1 > 0, "{counts:?}");
}

#[test]
fn a_planted_text_of_each_kind_is_found_nowhere() {
    let database = database!();
    forgetting::a_planted_text_of_each_kind_is_found_nowhere(&database.place("a"), &|| stored(&database));
}

#[test]
fn those_that_a_trim_overtakes_are_told_or_go_on() {
    let database = database!();
    forgetting::those_that_a_trim_overtakes_are_told_or_go_on(&|| Ledger::open(database.place("a")).unwrap());
    forgetting::a_trim_drops_no_tree_that_changes_meanwhile(&|| Ledger::open(database.place("b")).unwrap());
}

#[test]
fn a_trim_ends_while_old_tasks_are_charged() {
    let database = database!();
    forgetting::a_trim_ends_while_old_tasks_are_charged(&|| Ledger::open(database.place("a")).unwrap());
}

#[test]
fn in_chaos_nothing_is_lost_and_no_reader_fails() {
    let (database, _case) = (database!(), Case::new("a database"));
    let counts = chaos::run(&database.place("a"), &|| stored(&database), seed(), size(1, 3), size(4, 20));
    println!("chaos: {counts:?}");
}

#[test]
fn a_kill_loses_nothing_else() {
    let database = database!();
    forgetting::a_kill_loses_nothing_else(&database.place("a"), &|| stored(&database), 1, 8);
}

#[test]
fn a_plain_worker_is_told_which_rights_it_lacks() {
    let database = database!();
    Ledger::open(database.place("first")).unwrap();
    database.run(
        "CREATE ROLE forgetful LOGIN;
        GRANT USAGE ON SCHEMA batonlog TO forgetful;
        GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA batonlog TO forgetful;
        GRANT DELETE ON batonlog.checkpoint_files TO forgetful",
    );
    let host = Ledger::open(database.place("a").replace("postgres@", "forgetful@")).unwrap();
    host.send(Start::new().task("P").title("A title")).unwrap();
    let head = host.send(Start::new()).unwrap().position;
    let both = || host.send_all([Erase::new("P").into(), Trim::new(head).into()]);
    for refused in both() {
        assert!(
            matches!(&refused, Err(Error::Storage(why)) if why.contains("UPDATE and DELETE")),
            "{refused:?}"
        );
    }
    assert_eq!(host.head().unwrap().position, head);
    database.run("GRANT UPDATE, DELETE ON batonlog.commits TO forgetful");
    both().into_iter().for_each(|done| drop(done.unwrap()));
}
