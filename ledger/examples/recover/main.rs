//! Kills seven hosts in the middle of their work, and recovers as an eighth.
//!
//! This is also the tutorial on embedding: `store.rs` is the host's own store, `killed_host::run` starts and hands
//! off, and `recover` below is a host's start-up.

mod approval;
mod killed_host;
mod refund;
mod store;

use std::fs;
use std::path::Path;

use batonlog::command::{Ack, Complete, Delegate, Resume};
use batonlog::{DeadChain, Evidence, Ledger, Observed, Recovery, TaskRecord};

use self::killed_host::{
    AFTER_ITS_WRITE, BEFORE_ITS_WRITE, WHILE_IT_PAYS, WHILE_IT_WAITS, WHILE_IT_WORKS, start_and_kill,
};
use self::store::JsonStore;

type ExampleResult = Result<(), Box<dyn std::error::Error>>;

/// The example's folder, which is emptied on each run.
const FOLDER: &str = "target/recover-example";

fn main() -> ExampleResult {
    if let [_, flag, folder, name, moment, tasks @ ..] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == "--host"
    {
        return killed_host::run(folder.as_ref(), name, moment, tasks);
    }
    let folder = Path::new(FOLDER);
    let _ = fs::remove_dir_all(folder);
    let store = JsonStore(folder.join("store"));
    fs::create_dir_all(&store.0)?;

    start_and_kill(folder, "window-1", AFTER_ITS_WRITE, &["api", "api-tests"])?;
    start_and_kill(folder, "window-2", BEFORE_ITS_WRITE, &["docs", "docs-index"])?;
    start_and_kill(folder, "window-3", AFTER_ITS_WRITE, &["login", "login-form"])?;
    store.save("login", &TaskRecord::with_status("completed"))?;
    start_and_kill(folder, "window-4", AFTER_ITS_WRITE, &["search", "search-ranking"])?;
    fs::remove_file(store.path("search"))?;
    start_and_kill(folder, "window-5", WHILE_IT_WORKS, &["release", "build", "compile"])?;

    start_and_kill(folder, "window-6", WHILE_IT_WAITS, &["cleanup"])?;
    start_and_kill(folder, "window-7", WHILE_IT_PAYS, &["refund"])?;

    let ledger = Ledger::options().name("window-8").open(folder.join("ledger"))?;
    let report = ledger.recover(&store)?;
    recover(&ledger, &store, &report)?;
    refund::finish(&ledger, folder, &report)?;
    approval::finish(&ledger, "cleanup")?;

    println!("\nExplore the ledger:");
    for command in [
        "tree",
        "handoffs",
        "why api",
        "log --task refund",
        "replay --task release",
        "report -o target/report.html",
    ] {
        println!("  cargo run --release -p batonlog-cli -- --ledger {FOLDER}/ledger {command}");
    }
    Ok(())
}

fn recover(ledger: &Ledger, store: &JsonStore, report: &Recovery) -> ExampleResult {
    let mut dead: Vec<_> = report.dead_hosts.iter().map(|host| host.name.as_str()).collect();
    dead.sort();
    println!("Hosts found dead: {}", dead.join(", "));

    println!("\nHandoffs that were in doubt:");
    for handoff in &report.handoffs {
        let now = match &handoff.observed {
            Some(Observed::Record(record)) => describe(record),
            Some(Observed::Missing) => "gone".into(),
            _ => "unreadable".into(),
        };
        let verdict = handoff.verdict.map_or("", |verdict| verdict.as_str());
        let (parent, was) = (&handoff.parent, describe(&handoff.before));
        println!(
            "  {verdict:<9}  {parent}'s record was {was} and is {now}, so {} is {}",
            handoff.child, handoff.state
        );
    }

    // Recovery starts no work. This host chooses to go on with the longest dead chain.
    let Some(DeadChain { task, .. }) = report.dead_chains.iter().max_by_key(|dead| dead.chain.len()) else {
        return Ok(());
    };
    println!("\nA dead chain:");
    ledger.why(task)?.text.lines().for_each(|line| println!("  {line}"));

    ledger.send(Resume::new(task))?;
    let child = ledger.hand_off(store, Delegate::new(task).child("build-again").mode("code"))?;
    ledger.send(Complete::new(&child.task).result("Built in 41 s"))?;

    let freed = ledger.task(task)?;
    println!("\n{task} was resumed and delegated again. It is {}, and has heard:", freed.status);
    for delivery in &freed.inbox {
        let result = delivery.result.as_ref().map(|result| format!(" ({result})")).unwrap_or_default();
        println!("  {}: {}{result}", delivery.child, delivery.outcome);
        ledger.send(Ack::new(task, delivery.n))?;
    }
    Ok(())
}

fn describe(record: &Evidence) -> String {
    let status = record.status.as_deref().unwrap_or("without a status");
    record.awaiting.as_ref().map_or(status.into(), |child| format!("{status} to {child}"))
}
