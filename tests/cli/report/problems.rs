//! The top of the page, and a subtree's page.

use batonlog::command::Erase;
use serde_json::json;

use crate::cli::browser::{drive, drive_written, run_given};
use crate::cli::scene::Scene;
use crate::faults::disk::FaultyDisk;

#[test]
fn every_kind_is_counted_and_in_sight_however_many_there_are_of_another() {
    let mut scene = Scene::story();
    for n in 0..20 {
        let task = format!("doubt-{n}");
        scene.send("c", json!({"op": "start", "task": task}));
        scene.send("c", json!({"op": "prepare", "parent": task, "child": format!("of-{n}"), "before": {"status": "active"}}));
    }
    // The tasks in doubt are left too, but each is shown only under its worst kind.
    scene.send("c", json!({"op": "start", "task": "only-left"}));
    scene.kill("c");
    scene.send("d", json!({"op": "start", "task": "asks"}));
    scene.send("d", json!({"op": "suspend", "task": "asks", "reason": "Needs approval"}));
    let script = r##"return [texts("#counts button"), [...new Set(texts("#problems .label"))]];"##;
    let Some(seen) = drive(&scene, "", script) else { return };
    let kinds = ["in-doubt", "dead-chain", "suspended", "left"];
    assert_eq!(seen, json!([["21 in-doubt", "1 dead-chain", "1 suspended", "1 left"], kinds]));
}

#[test]
fn a_command_works_from_any_folder() {
    let scene = Scene::story();
    let Some(seen) = drive(&scene, "", r##"return texts("#problems .dead-chain code");"##) else { return };
    run_given(
        seen.as_array().unwrap().iter().find(|command| command.to_string().contains(" abandon ")).unwrap(),
    );
    assert_eq!(drive(&scene, "", r##"return count("#problems .dead-chain");"##).unwrap(), 0);
}

#[test]
fn a_page_for_one_subtree_has_its_handoff_and_tells_nothing_of_the_others() {
    let scene = Scene::story();
    scene.text("report migrate -o page.html");
    let page = std::fs::read_to_string(scene.path("page.html")).unwrap();
    assert!(!page.contains("Ship the") && !page.contains("Two links") && !page.contains("triage"));
    let script =
        r##"return [ids(), texts("#counts button"), texts("#handoffs h3"), texts("#events b").slice(-4)];"##;
    let Some(seen) = drive_written(&scene, 1300, "", script) else { return };
    let expected = json!([
        ["migrate", "backfill"],
        ["1 dead-chain"],
        ["committedrelease→migrate"],
        ["delegated", "reconciled", "commit-failed", "prepared"],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn an_empty_ledger_has_a_page() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "hello"}));
    let script =
        r##"press("ArrowDown"); slide(0.5); return [rows(), position(), ...texts("#problems, #summary")];"##;
    let Some(seen) = drive(&scene, "", script) else { return };
    assert_eq!(seen, json!([[], 0, "0 tasks in 0 trees · $0.00 · as of #0", "None found."]));
}

#[test]
fn a_row_shows_what_its_status_hides_and_the_panel_has_questions_and_steps() {
    let mut scene = Scene::empty();
    for request in [
        json!({"op": "start", "task": "job", "max_usd": 2}),
        json!({"op": "delegate", "parent": "job", "child": "part", "join": "parallel"}),
        json!({"op": "charge", "task": "part", "usd": 1}),
        json!({"op": "ask", "task": "job", "question": "approve", "text": "Refund $40?"}),
        json!({"op": "step", "task": "part", "name": "wire", "begun": true}),
        json!({"op": "charge", "task": "part", "tokens_in": 9}),
        json!({"op": "charge", "task": "part", "usd": 1.5}),
        json!({"op": "kill", "task": "part"}),
    ] {
        scene.send("a", request);
    }
    let script = r##"
        const look = (at) => goTo(at) && [texts("#rows .trouble"), texts("#about .questions p"), texts("#about dd").at(-1)];
        const seen = [3, 6, 7].map(look);
        goTo(8);
        rowOf("part").click();
        const cost = rowOf("part").querySelector(".cost");
        return [...seen, texts("#rows .trouble"), texts("#about dd").at(-1), cost.textContent, cost.scrollWidth <= cost.clientWidth];
    "##;
    let Some(seen) = drive(&scene, "#task=job", script) else { return };
    let question = [r#"approve: "Refund $40?""#];
    let expected = json!([
        [[], [], "$1.00"],
        [["asking"], question, "$1.00 + 1 unpriced"],
        [["over-budget, asking"], question, "$2.50 + 1 unpriced"],
        ["over-budget, asking, dead-chain", "step-in-doubt"],
        "1\nwire is in doubt",
        "$2.50\n+ 1 unpriced",
        true,
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn an_unpurged_text_is_listed_beside_a_worse_problem_and_for_a_handoff_and_on_every_page() {
    let mut scene = Scene::empty();
    for request in [
        json!({"op": "start", "task": "other"}),
        json!({"op": "start", "task": "job", "title": "Secret"}),
        json!({"op": "prepare", "parent": "job", "child": "never", "title": "Secret", "before": {"status": "active"}}),
    ] {
        scene.send("a", request);
    }
    scene.close("a");
    let disk = FaultyDisk::boot(&scene.path("ledger"));
    let ledger = disk.open_ledger().unwrap();
    let eraser = ledger.another_host("eraser").unwrap();
    disk.state().fails_erasing = true;
    for id in ["job", "never"] {
        eraser.send(Erase::new(id)).unwrap_err();
    }
    drop(eraser);
    let script =
        r##"return ["in-doubt", "unpurged"].map((kind) => texts(`#problems .${kind} h3 bdi.id`).sort());"##;
    let script = format!(r##"all("#problems .more").forEach((more) => more.click()); {script}"##);
    let Some(seen) = drive(&scene, "", &script) else { return };
    assert_eq!(seen, json!([["job"], ["job", "never"]]));
    scene.text("report other -o page.html");
    assert_eq!(drive_written(&scene, 1300, "", &script).unwrap(), json!([[], ["job", "never"]]));
}

#[test]
fn a_handoff_shows_only_the_evidence_that_was_read() {
    let mut scene = Scene::story();
    scene.send("c", json!({"op": "start", "task": "calm"}));
    scene.send(
        "c",
        json!({"op": "prepare", "parent": "calm", "child": "next", "before": {"status": "active"}}),
    );
    scene.send("c", json!({"op": "commit", "child": "next"}));
    let script = r##"
        const card = (card) => [card.querySelector(".label").textContent, card.querySelector("tr")?.textContent ?? ""];
        return all("#handoffs article").map(card);
    "##;
    let Some(seen) = drive(&scene, "", script) else { return };
    let both = "beforeobserved";
    assert_eq!(
        seen,
        json!([["in-doubt", "before"], ["committed", both], ["rolled-back", both], ["committed", ""]])
    );
}
