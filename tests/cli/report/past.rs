//! The slider, and the panel as it moves.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::cli::browser::drive;
use crate::cli::scene::Scene;

#[test]
fn the_slider_shows_what_the_projections_say_at_every_position() {
    let mut scene = Scene::story();
    scene.kill("window-b");
    let script = r#"
        const statuses = () => rows().map(([id, status]) => [id, status.split(" ")[0]]).filter((row) => row[1]);
        return Array.from({ length: 31 }, (_, index) => slide((index + 1) / 31) && Object.fromEntries(statuses()));
    "#;
    let Some(seen) = drive(&scene, "", script) else { return };
    // The last step is the death that the log does not have yet.
    let trees = (1..=30).map(|position| format!("tree --at {position}")).chain(["tree".into()]);
    let statuses = |tree: Value| {
        let rows = tree["tasks"].as_array().unwrap().iter();
        json!(rows.map(|row| (row["task"].as_str().unwrap(), &row["status"])).collect::<BTreeMap<_, _>>())
    };
    assert_eq!(seen, trees.map(|tree| statuses(scene.json(&tree))).collect::<Value>());
}

#[test]
fn a_commit_is_reached_by_number_and_by_steps() {
    let script = r##"
        const seen = [];
        const moves = [
            () => goTo(8), () => one("#forward").click(), () => press("ArrowRight", "#slider"),
            () => one("#back").click(), () => goTo(-4), () => one("#back").click(), () => one("#latest").click(),
        ];
        for (const move of moves) { move(); seen.push([position(), ...texts("#commit b")].join(" ")); }
        return seen;
    "##;
    let Some(seen) = drive(&Scene::story(), "", script) else { return };
    assert_eq!(
        seen,
        json!(["8 commit-failed", "9 reconciled", "10 prepared", "9 reconciled", "0", "0", "30 charged"])
    );
}

#[test]
fn the_panel_has_the_result_first_and_nothing_from_later() {
    let mut scene = Scene::empty();
    for request in [
        json!({"op": "start", "task": "job", "title": "First try", "labels": {"try": "1"}, "max_usd": 5}),
        json!({"op": "progress", "task": "job", "note": "Half way"}),
        json!({"op": "complete", "task": "job", "outcome": "failure", "result": "out of disk"}),
        json!({"op": "resume", "task": "job", "reopen": true}),
        json!({"op": "annotate", "task": "job", "title": "Second try", "labels": {"try": "2"}}),
        json!({"op": "suspend", "task": "job", "reason": "Needs approval"}),
        json!({"op": "send", "task": "job", "text": "Approved", "from": "ada"}),
        json!({"op": "resume", "task": "job"}),
        json!({"op": "ack", "task": "job", "messages": 1}),
        json!({"op": "complete", "task": "job", "result": "second try ok"}),
    ] {
        scene.send("a", request);
    }
    let script = r##"
        const look = (at) => goTo(at) && [...texts("#rows .title, #about .status, #about .text p, #about dd")].join(" | ");
        const seen = [1, 3, 4, 7, 10].map(look);
        all("#events button").at(-3).click();
        return [...seen, texts("#events b"), position(), texts("#events :not(.dim) > b"), texts("#events .details")[3]];
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    let expected = json!([
        "First try | active a | First try | try=1 | may spend $5.00",
        "First try | completed failure | out of disk | First try | Half way | try=1 | may spend $5.00",
        "First try | active a | First try | Half way | try=1 | may spend $5.00",
        "Second try | suspended  | Needs approval | Second try | Half way | try=2 | 1 message | may spend $5.00",
        "Second try | completed success | second try ok | Second try | Half way | try=2 | may spend $5.00",
        [
            "completed",
            "acknowledged",
            "resumed",
            "sent",
            "suspended",
            "annotated",
            "resumed",
            "completed",
            "progressed",
            "started"
        ],
        3,
        ["completed", "progressed", "started"],
        "1 from ada: \"Approved\"",
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn a_death_that_nobody_has_recorded_has_no_time() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "job"}));
    scene.kill("a");
    let recorded = format!("{:.19}Z", scene.json_lines("log")[0]["time"].as_str().unwrap());
    // So that the time of writing differs from it.
    std::thread::sleep(std::time::Duration::from_millis(1_100));
    let script = r##"
        const times = new Set(document.body.innerText.match(/\d{4}-\d\d-\d\dT[\d:]+Z/g));
        return [[...times], ...texts("#summary, #problems .age, #problems pre, #commit h3"), texts("#events .when")[0]];
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    let expected = json!([
        [recorded],
        format!("1 task in 1 tree · $0.00 · as of #1, {recorded}, and what nobody has recorded since"),
        "start not recorded",
        "job is interrupted and not running: its host, a, died at a time that nobody has recorded",
        "After #1, at a time that nobody has recorded",
        "unrecorded",
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn against_time_a_hang_is_as_long_as_it_took() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "hang"}));
    std::thread::sleep(std::time::Duration::from_millis(300));
    scene.send("a", json!({"op": "complete", "task": "hang"}));
    scene.send("a", json!({"op": "start", "task": "busy"}));
    scene.send_all("a", (0..6).map(|_| json!({"op": "progress", "task": "busy"})));
    scene.send("a", json!({"op": "complete", "task": "busy"}));
    let script = r##"
        const width = () => parseFloat(rowOf("hang").querySelector(".span.active").style.width);
        const inCommits = width();
        one("#by-time").click();
        slide(width() / 200);
        return [inCommits, width(), position()];
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    let time = |line: &Value| {
        serde_json::from_value::<batonlog::Time>(line["time"].clone()).unwrap().micros() / 1000
    };
    let log = scene.json_lines("log");
    let [began, hung, ended] =
        [1, 2, 10].map(|at| time(log.iter().find(|line| line["position"] == at).unwrap()));
    let share = 100.0 * (hung - began) as f64 / (ended - began) as f64;
    assert_eq!((&seen[0], &seen[2]), (&json!(10), &json!(1)));
    assert!((seen[1].as_f64().unwrap() - share).abs() < 0.01, "{seen} is not {share}");
}

#[test]
fn erased_texts_and_trimmed_commits_are_not_on_the_page() {
    let mut scene = Scene::empty();
    for request in [
        json!({"op": "start", "task": "old", "title": "Still here"}),
        json!({"op": "progress", "task": "old", "note": "Half way"}),
        json!({"op": "start", "task": "private", "title": "Secret title"}),
        json!({"op": "complete", "task": "private", "result": "Secret result"}),
        json!({"op": "erase", "task": "private"}),
        json!({"op": "trim", "before": 3}),
    ] {
        scene.send("a", request);
    }
    let script = r##"
        const titles = texts("#rows .title").sort();
        goTo(1);
        return [titles, position(), ...texts("#about .status, #about .text p")];
    "##;
    let Some(seen) = drive(&scene, "#task=old", script) else { return };
    assert_eq!(seen, json!([["(erased)", "Still here"], 2, "active a", "Still here", "Half way"]));
    assert!(!std::fs::read_to_string(scene.path("page.html")).unwrap().contains("Secret"));
}

#[test]
fn a_number_names_only_the_recorded_state() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "job"}));
    scene.kill("a");
    let script = r##"
        const look = () => [one("#position").value, one("#last").textContent, rows()[0][1].split(" ")[0]];
        const seen = [look(), goTo(1) && look(), goTo(2) && look()];
        one("#latest").click();
        await settled();
        return [...seen, location.hash];
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    let recorded = ["1", "of 1", "active"];
    assert_eq!(
        seen,
        json!([["", "unrecorded, after 1", "interrupted"], recorded, recorded, "#at=unrecorded&task=job"])
    );
}

#[test]
fn a_trim_is_told_of_and_a_link_to_an_absent_position_shows_no_other() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "job"}));
    scene.send_all("a", (0..3).map(|_| json!({"op": "progress", "task": "job"})));
    scene.send("a", json!({"op": "trim", "before": 4}));
    let script = r##"
        const look = () => [one("#absent p")?.textContent, one("#tree").checkVisibility()];
        const seen = [one("#trimmed").innerText.split(".")[0], one("#trimmed").hidden, look()];
        location.hash = "at=6";
        await settled();
        seen.push(look());
        one("#absent button").click();
        return [...seen, look(), ids()];
    "##;
    let Some(seen) = drive(&scene, "#at=1", script) else { return };
    let expected = json!([
        "The history before #4 has been trimmed",
        false,
        ["#1 has been trimmed, with all the history before #4.", false],
        ["#6 is past the end of this page, whose last commit is #5.", false],
        [null, true],
        ["job"],
    ]);
    assert_eq!(seen, expected);
}
