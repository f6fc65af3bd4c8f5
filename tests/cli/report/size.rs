//! A ledger that is too large for the page.

use serde_json::json;

use crate::cli::browser::{drive, drive_written};
use crate::cli::scene::Scene;

#[test]
fn the_page_keeps_problems_and_the_latest_work_and_says_what_it_lacks() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "oldest"}));
    scene.send("a", json!({"op": "suspend", "task": "oldest"}));
    // An escaped `<` takes six bytes of the page.
    let long = "<".repeat(2_000);
    let job = |n| {
        let task = format!("job-{n:03}");
        [
            json!({"op": "start", "task": task, "title": long}),
            json!({"op": "complete", "task": task, "result": long}),
        ]
    };
    scene.send_all("a", (0..600).flat_map(job));

    let said = String::from_utf8(scene.run("report -o page.html").stderr).unwrap();
    assert!(scene.path("page.html").metadata().unwrap().len() < 10_000_000);
    let script = r##"
        const found = ["oldest", "job-599", "job-000"].map((id) => search(id) && ids().length);
        search("job");
        return [found, one("#left-out").hidden, one("#left-out").textContent, parseInt(one("#found").textContent)];
    "##;
    let Some(seen) = drive_written(&scene, 1300, "", script) else { return };
    assert_eq!((&seen[0], &seen[1]), (&json!([1, 1, 0]), &json!(false)));
    let lacks = format!("leaves out {} of its 601 tasks", 600 - seen[3].as_u64().unwrap());
    assert!(seen[2].as_str().unwrap().contains(&lacks) && said.contains(&lacks), "{seen} {said}");
}

#[test]
fn a_value_that_is_left_out_is_not_guessed() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "job"}));
    scene.send_all(
        "a",
        (2..=1_100).map(|n| json!({"op": "progress", "task": "job", "note": format!("at {n}")})),
    );
    let script = r##"
        return [[1, 2, 100, 101, 1100].map((at) => goTo(at) && texts("#about .note p").join()), texts("#events > p")];
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    let notes = ["", "(left out)", "(left out)", "at 101", "at 1100"];
    assert_eq!(seen, json!([notes, ["Earlier events left out: 100."]]));
}
