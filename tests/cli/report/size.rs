//! A ledger that is too large for the page.

use serde_json::json;

use crate::cli::browser::{drive, drive_written, run_given};
use crate::cli::scene::Scene;

#[test]
fn every_task_is_kept_before_any_result() {
    let mut scene = Scene::empty();
    let result = "x".repeat(1_600) + "END";
    let job = |n| {
        let task = format!("job-{n:04}");
        [
            json!({"op": "start", "task": task, "title": format!("Invoice {n}")}),
            json!({"op": "charge", "task": task, "usd": 1}),
            json!({"op": "complete", "task": task, "result": result}),
        ]
    };
    (0..101).for_each(|batch| scene.send_all("a", (50 * batch..50 * batch + 50).flat_map(job)));
    let script = r##"
        search("job-0200");
        return [texts("#found, #rows .title, #rows .status, #rows .cost"), texts("#about .omission > :first-child"), texts("#about code")[0]];
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    assert!(scene.path("page.html").metadata().unwrap().len() < 10_000_000);
    assert_eq!(seen[0], json!(["1 of 5,050", "Invoice 200", "completed success", "$1.00"]));
    assert_eq!(seen[1], json!(["Cut for want of room. For all of it:"]));
    assert!(run_given(&seen[2]).contains(&result));
}

#[test]
fn a_small_page_cuts_nothing() {
    let mut scene = Scene::empty();
    let long = |word: &str| format!("{} {word}", "long ".repeat(600));
    scene.send("a", json!({"op": "start", "task": "job", "title": long("title")}));
    scene.send_all(
        "a",
        (0..60).map(
            |n| json!({"op": "delegate", "parent": "job", "child": format!("c{n}"), "join": "parallel"}),
        ),
    );
    scene.send_all(
        "a",
        (0..1_100).map(|n| json!({"op": "progress", "task": "job", "note": format!("at {n}")})),
    );
    scene.send("a", json!({"op": "send", "task": "job", "text": long("message")}));
    scene.send("a", json!({"op": "complete", "task": "c0", "result": long("result")}));
    let script = r##"
        while (one("#events .more")) one("#events .more").click();
        const kinds = (kind) => texts("#events b").filter((other) => other === kind).length;
        const seen = [count(".omission"), kinds("delegated"), kinds("progressed"), texts("#about .title p")[0]];
        seen.push(texts("#events .details").find((details) => details.includes("message")));
        search("c0");
        return [...seen, texts("#about .result p")[0]];
    "##;
    let Some(seen) = drive(&scene, "#task=job", script) else { return };
    assert_eq!(
        seen,
        json!([0, 60, 1_100, long("title"), format!("1: \"{}\"", long("message")), long("result")])
    );
}

#[test]
fn a_page_that_lacks_tasks_counts_them_and_gives_the_command_that_finds_them() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "oldest"}));
    scene.send("a", json!({"op": "suspend", "task": "oldest", "reason": "Needs approval"}));
    // An escaped `<` takes six bytes of the page.
    let title = "<".repeat(200);
    let job = |n| {
        let task = format!("job-{n:04}");
        [json!({"op": "start", "task": task, "title": title}), json!({"op": "complete", "task": task})]
    };
    (0..90).for_each(|batch| scene.send_all("a", (100 * batch..100 * batch + 100).flat_map(job)));

    let said = String::from_utf8(scene.run("report -o page.html").stderr).unwrap();
    assert!(scene.path("page.html").metadata().unwrap().len() < 10_000_000);
    let script = r##"
        const found = ["job-8999", "oldest"].map((id) => search(id) && rows()[0][1]).concat(texts("#about .reason p"));
        search("job");
        const kept = parseInt(one("#found").textContent.replace(",", ""));
        search("job-0000");
        return [found, kept, ...["#left-out", "#summary", "#nothing", "#nothing code"].map((part) => one(part).innerText)];
    "##;
    let Some(seen) = drive_written(&scene, 1300, "", script) else { return };
    assert_eq!(seen[0], json!(["completed success", "suspended ", "Needs approval"]));
    let lacks = format!("leaves out {} of its 9001 tasks", 9_000 - seen[1].as_u64().unwrap());
    assert!(seen[2].as_str().unwrap().contains(&lacks) && said.contains(&lacks), "{seen} {said}");
    assert!(seen[3].as_str().unwrap().starts_with("9001 tasks in 9001 trees"), "{seen}");
    assert!(seen[4].as_str().unwrap().starts_with("No task on this page matches, but"), "{seen}");
    assert!(run_given(&seen[5]).contains("job-0000"));
}

#[test]
fn a_value_that_is_left_out_is_not_guessed() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "job"}));
    let note = |n| json!({"op": "progress", "task": "job", "note": format!("at {n} {}", "<".repeat(1_900))});
    scene.send_all("a", (2..=1_100).map(note));
    let script = r##"
        const notes = [1, 2, 1050, 1051, 1100].map((at) => goTo(at) && texts("#about .note p").join().replace(/ <+/, ""));
        goTo(2);
        return [notes, texts("#events > p > :first-child"), texts("#about code")[0], texts("#events code")[0]];
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    assert_eq!(seen[0], json!(["", "(left out)", "(left out)", "at 1051", "at 1100"]));
    assert_eq!(seen[1], json!(["Earlier events left out: 1,050. For all of them:"]));
    assert!(run_given(&seen[2]).contains("at 2 <") && run_given(&seen[3]).contains("at 2 <"));
}
