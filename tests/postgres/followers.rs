//! Readers and followers, beside a trim and across a restart of the server.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use batonlog::command::{Complete, Start};
use batonlog::{Error, Event, Ledger};

use crate::postgres::server::Server;
use crate::support::process::batonlog;
use crate::support::readers;

#[test]
fn readers_carry_on_across_a_trim() {
    readers::readers_carry_on_across_a_trim(&database!().place("a"));
}

#[test]
fn exports_that_begin_beside_trims_end_whole() {
    readers::exports_that_begin_beside_trims_end_whole(&database!().place("a"));
}

struct Follower(Child);

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Reads up to the first line that has the text, and returns the lines before it.
fn read_until(from: &mut impl BufRead, text: &str) -> Vec<String> {
    let next = |_| from.lines().next().unwrap_or_else(|| panic!("it ended before `{text}`")).unwrap();
    (0..).map(next).take_while(|line| !line.contains(text)).collect()
}

#[test]
fn followers_outlive_a_restart_of_the_server() {
    let Some(mut server) = Server::new() else { return };
    let place = server.database().place("a");
    let run = |task: &str| {
        let ledger = Ledger::open(&place).unwrap();
        ledger.send_all([Start::new().task(task).into(), Complete::new(task).into()]);
    };
    run("earlier");
    let host = Ledger::open(&place).unwrap();
    let mut commits = host.subscribe(host.head().unwrap().position);
    let mut followers = [["log", "--kind=completed"], ["export", "--otlp"]].map(|command| {
        let mut follower = batonlog();
        follower.args(command).args(["--follow", "--ledger", &place]);
        let mut follower = Follower(follower.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let mut output = BufReader::new(follower.0.stdout.take().unwrap());
        read_until(&mut output, "earlier");
        (output, BufReader::new(follower.0.stderr.take().unwrap()), follower)
    });

    server.kill();
    followers.iter_mut().for_each(|(_, notes, _)| drop(read_until(notes, "Waiting for the ledger")));
    assert_eq!(commits.next_within(Duration::from_millis(300)), Ok(None));
    server.start();
    run("later");
    for (output, ..) in &mut followers {
        assert_eq!(read_until(output, "later"), [""; 0]);
    }
    let is_later = |event: &Event| event.task().is_some_and(|task| task.as_str() == "later");
    assert!(commits.any(|commit| commit.unwrap().events.iter().any(is_later)));
    assert!(matches!(host.task("later"), Err(Error::HostEnded(_))));
    host.close().unwrap();
    assert!(commits.any(|commit| matches!(commit, Err(Error::HostEnded(_)))));
}
