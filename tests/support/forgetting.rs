//! What erasing and trimming promise, wherever the ledger is. `stored` gives every byte that it keeps.

use std::time::Duration;

use batonlog::command::{Annotate, Charge, Complete, Delegate, Erase, Resume, Start, Trim};
use batonlog::{Code, Error, History, Ledger, Status};
use serde_json::{Value, json};

use super::process::{HostProcess, batonlog};

pub const SECRET: &str = "sk-pasted-by-mistake";

pub fn has(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}

fn code(error: Error) -> Option<Code> {
    error.refusal().map(|refusal| refusal.code)
}

pub fn a_planted_text_of_each_kind_is_found_nowhere(place: &str, stored: &dyn Fn() -> Vec<u8>) {
    let mut host = HostProcess::start(place, "host");
    host.ok(json!({"op": "start", "task": "kept", "title": "A title that stays"}));
    for (root, text) in [("S", SECRET.to_owned()), ("L", format!("{SECRET} ").repeat(2_500))] {
        let [child, handoff, imported] = ["c", "h", "i"].map(|name| format!("{root}{name}"));
        for request in [
            json!({"op": "start", "task": root, "title": text, "data": [text]}),
            json!({"op": "delegate", "parent": root, "child": child, "title": text, "data": {&text: 1}}),
            json!({"op": "annotate", "task": child, "title": text, "data": text}),
            json!({"op": "progress", "task": child, "note": text}),
            json!({"op": "suspend", "task": child, "reason": text}),
            json!({"op": "send", "task": child, "text": text}),
            json!({"op": "resume", "task": child}),
            json!({"op": "complete", "task": child, "outcome": "failure", "result": text.repeat(16)}),
            json!({"op": "prepare", "parent": root, "child": handoff, "title": text, "data": text, "before": {}}),
            json!({"op": "commit_failed", "child": handoff, "error": text}),
            json!({"op": "import", "task": imported, "parent": root, "title": text, "completed": true, "result": text}),
        ] {
            host.ok(request);
        }
    }
    // Closing files all of it in a folder's second copy.
    host.close();
    assert!(has(&stored(), SECRET));
    let head = History::open(place).unwrap().head().unwrap();

    let mut host = HostProcess::start(place, "host");
    for root in ["S", "L"] {
        host.ok(json!({"op": "erase", "task": root, "all": true}));
    }
    assert!(!has(&stored(), SECRET) && has(&stored(), "A title that stays"));
    let again = json!({"op": "import", "task": "Si", "parent": "S", "title": SECRET, "newer": true});
    assert_eq!(host.ok(again)["change"], "left-alone");
    host.close();
    assert!(!has(&stored(), SECRET));

    let scratch = tempfile::tempdir().unwrap();
    let page = scratch.path().join("report.html").display().to_string();
    for line in [
        &["export"][..],
        &["log", "--json"],
        &["report", "-o", &page],
        &["verify", "--head", &head.hash.to_string()],
    ] {
        let output = batonlog().args(["--ledger", place]).args(line).output().unwrap();
        assert!(output.status.success() && !has(&output.stdout, SECRET), "{line:?}: {output:?}");
    }
    assert!(!has(&std::fs::read(page).unwrap(), SECRET));
}

pub fn those_that_a_trim_overtakes_are_told_or_go_on(open: &dyn Fn() -> Ledger) {
    let (ledger, idle) = (open(), open());
    idle.send(Start::new().task("mine").title("Still mine")).unwrap();
    let mut slow = idle.subscribe(idle.head().unwrap().position);
    let old = ledger.send(Start::new().task("old").title("Long ago")).unwrap().position;
    ledger.send(Complete::new("old").result("Done")).unwrap();
    let held = ledger.at(old + 1).unwrap();
    let [.., before] = [(); 3].map(|()| ledger.send(Start::new()).unwrap().position);
    let mut abreast = ledger.subscribe(before - 1);
    assert_eq!(ledger.send(Trim::new(before)).unwrap().tasks, 1);

    assert_eq!(slow.next_within(Duration::ZERO).map_err(code), Err(Some(Code::Trimmed)));
    assert_eq!(abreast.next().unwrap().unwrap().position, before);
    assert_eq!(held.task("old").unwrap().result.as_deref(), Some("Done"));
    assert_eq!(ledger.at(before - 1).err().and_then(code), Some(Code::Trimmed));
    assert_eq!(ledger.send(Trim::new(before)).unwrap().tasks, 0);

    // On a folder, this makes the idle host the keeper.
    ledger.close().unwrap();
    let mine = idle.task("mine").unwrap();
    assert_eq!((mine.status, mine.title.as_deref()), (Status::Active, Some("Still mine")));
    idle.send(Delegate::new("mine").child("old")).unwrap();
    idle.send(Erase::new("mine")).unwrap();
    assert_eq!(idle.task("mine").unwrap().title, None);
}

/// Another host keeps bringing old trees back to life, and none that it has reopened may go.
pub fn a_trim_drops_no_tree_that_changes_meanwhile(open: &dyn Fn() -> Ledger) {
    let (ledger, other) = (open(), open());
    let tasks = Vec::from_iter((0..60).map(|number| format!("t{number}")));
    let life = |task: &String| [Start::new().task(task).into(), Complete::new(task).into()];
    ledger.send_all(tasks.iter().flat_map(life));
    let before = ledger.send(Start::new()).unwrap().position;
    std::thread::scope(|scope| {
        let reopening = scope.spawn(|| {
            let reopen = |task: &&String| {
                other
                    .send(Resume::new(*task).reopen(true))
                    .map_err(code)
                    .inspect_err(|code| assert_eq!(*code, Some(Code::UnknownTask)))
                    .is_ok()
            };
            Vec::from_iter(tasks[..30].iter().filter(reopen))
        });
        let dropped = ledger.send(Trim::new(before)).unwrap().tasks;
        let reopened = reopening.join().unwrap();
        assert_eq!(dropped as usize + reopened.len(), tasks.len());
        for task in reopened {
            other.send(Annotate::new(task).title("Back")).unwrap();
        }
    });
}

/// Another host charges one old task after another. A trim that each charge spoilt would end only with nothing to drop.
pub fn a_trim_ends_while_old_tasks_are_charged(open: &dyn Fn() -> Ledger) {
    let (ledger, other) = (open(), open());
    let tasks = Vec::from_iter((0..2000).map(|number| format!("t{number}")));
    let life = |task: &String| [Start::new().task(task).into(), Complete::new(task).into()];
    ledger.send_all(tasks.iter().flat_map(life));
    let before = ledger.send(Start::new()).unwrap().position;
    let charge = |task: &&String| {
        let charged = other.send(Charge::new(*task).tokens_in(1)).map_err(code);
        charged.inspect_err(|code| assert_eq!(*code, Some(Code::UnknownTask))).is_ok()
    };
    std::thread::scope(|scope| {
        let charging = scope.spawn(|| tasks.iter().take_while(charge).count());
        let dropped = ledger.send(Trim::new(before)).unwrap().tasks as usize;
        let charged = charging.join().unwrap();
        assert!(dropped > 0 && dropped + charged == tasks.len(), "{dropped} dropped, {charged} charged");
        assert!(tasks[..charged].iter().all(|task| ledger.task(task).unwrap().spent.tokens_in == 1));
    });
}

/// Kills the host that erases or trims, or the one that writes beside it, at random moments.
pub fn a_kill_loses_nothing_else(place: &str, stored: &dyn Fn() -> Vec<u8>, seed: u64, rounds: usize) {
    let (mut rng, mut kept) = (fastrand::Rng::with_seed(seed), Vec::new());
    for round in 0..rounds {
        let mut hosts = [0, 1].map(|_| {
            let mut host = HostProcess::start(place, "host");
            host.ok(json!({"op": "hello"}));
            host
        });
        rng.shuffle(&mut hosts);
        let ([eraser, writer], doomed) = (&mut hosts, format!("doomed{round}"));
        eraser.ok(json!({"op": "start", "task": doomed, "title": SECRET}));
        let before = eraser.ok(json!({"op": "complete", "task": doomed}))["position"].as_u64().unwrap() + 1;
        eraser.ok(json!({"op": "start"}));
        let request = if rng.bool() {
            json!({"op": "erase", "task": doomed})
        } else {
            json!({"op": "trim", "before": before})
        };
        eraser.send(request.to_string());
        let mut write = |writer: &mut HostProcess| {
            kept.push(format!("kept{}", kept.len()));
            writer.ok(json!({"op": "start", "task": kept.last(), "title": kept.last()}));
        };
        (0..1 << rng.u8(..6)).for_each(|_| write(writer));
        let is_gone = |reply: Value| {
            reply["code"] == "unknown-task" || reply["erased"] == true && reply["title"].is_null()
        };
        if rng.bool() {
            eraser.kill();
            write(writer);
            writer.close();
        } else {
            writer.kill();
            let reply = eraser.reply().unwrap();
            assert!(reply["ok"] == true || reply["code"] == "outcome-unknown", "{request} got {reply}");
            assert!(reply["ok"] == false || !has(&stored(), SECRET), "{request} left the text");
            eraser.close();
        }

        let mut next = HostProcess::start(place, "next");
        // A database may take a moment to see the death, and until then the work is still the eraser's.
        while next.ok(json!({"op": "hosts"}))["hosts"] != json!([]) {}
        let gone = is_gone(next.ask(json!({"op": "task", "task": doomed})));
        next.close();
        assert_eq!(has(&stored(), SECRET), !gone, "round {round}: {request}");
        let ledger = Ledger::open(place).unwrap();
        let task = |task: &String| ledger.task(task).unwrap().title.unwrap().to_string();
        assert_eq!(Vec::from_iter(kept.iter().map(task)), kept);
        if !gone {
            ledger.send(Erase::new(&doomed)).unwrap();
        }
        ledger.close().unwrap();
        let verification = History::open(place).unwrap().verify().unwrap();
        assert!(verification.is_ok(), "round {round}: {verification:?}");
    }
}
