//! The HTML report, as a browser shows it.

use serde_json::{Value, json};

use crate::browser::drive;
use crate::scene::Scene;
use crate::text::awkward_scene;

#[test]
fn problems_come_first_and_every_section_is_drawn() {
    let script = r##"
        const background = () => getComputedStyle(document.body).backgroundColor;
        const light = background();
        all("#theme")[0].click();
        return {
            sections: texts("h2"), problems: texts("#problems h3"), commands: texts("#problems code"),
            handoffs: texts("#handoffs .label"), differs: texts(".differs td"), costs: texts("#costs .cost"),
            lane: all("#row-0 .lane i").map((part) => part.className),
            themes: light !== background(), fetched: performance.getEntriesByType("resource").length,
        };
    "##;
    let Some(seen) = drive(&Scene::story(), "", script) else { return };
    let expected = json!({
        "sections": ["Problems", "Tasks over time", "Handoffs", "Cost by subtree"],
        "problems": ["Handoff in doubttriageTriage the bug reports", "Dead chainreleaseShip the 2.4 release"],
        "commands": [
            "batonlog recover --zoo STORE", "batonlog recover --give-up=repro",
            r#"{"op":"resume","task":"backfill"}"#, "batonlog abandon migrate",
        ],
        "handoffs": ["in-doubt", "rolled-back", "committed"],
        "differs": ["active", "delegated", "none", "migrate", "[plan]", "[plan, migrate]"],
        "costs": ["$5.87", "$4.05", "$1.82", "$1.41"],
        "lane": [
            "span active", "span delegated", "span active", "span delegated",
            "mark failure", "mark verdict", "mark failure", "mark verdict", "mark death",
        ],
        "themes": true,
        "fetched": 0,
    });
    assert_eq!(seen, expected);
}

#[test]
fn the_slider_shows_what_the_projections_say_at_every_position() {
    let mut scene = Scene::story();
    scene.kill("window-b");
    let script = r#"
        const statuses = () => rows().map(([id, status]) => [id, status.split(" ")[0]]).filter((row) => row[1]);
        return Array.from({ length: 31 }, (_, index) => slide(index + 1) && statuses());
    "#;
    let Some(seen) = drive(&scene, "", script) else { return };
    // The last step is the death that the log does not have yet.
    let trees = (1..=30).map(|position| format!("tree --at {position}")).chain(["tree".into()]);
    let statuses = |tree: Value| -> Value {
        tree["tasks"].as_array().unwrap().iter().map(|row| json!([row["task"], row["status"]])).collect()
    };
    assert_eq!(seen, trees.map(|tree| statuses(scene.json(&tree))).collect::<Value>());
}

#[test]
fn it_works_by_keyboard() {
    let script = r##"
        const seen = [texts("#position-text")[0]];
        for (const key of ["ArrowDown", "ArrowDown", "]", "]", "[", "ArrowLeft", "ArrowDown", "Home", "End"]) {
            press(key);
            seen.push(`${key} ${chosen()} ${all("#position")[0].value} ${rows().length}`);
        }
        all("#problems button")[1].click();
        return [...seen, `${document.activeElement.id} ${chosen()}`];
    "##;
    let Some(seen) = drive(&Scene::story(), "#5", script) else { return };
    let expected = json!([
        "#5 of 30",
        "ArrowDown plan 5 8",
        "ArrowDown migrate 5 8",
        "] migrate 12 8",
        "] migrate 13 8",
        "[ migrate 12 8",
        "ArrowLeft migrate 12 7",
        "ArrowDown docs 12 7",
        "Home release 12 7",
        "End triage 12 7",
        "tree release",
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn text_stays_text() {
    let script = r##"
        press("ArrowDown");
        return [document.title, count("img, b"), count("script"), rows()[0][0], ...texts("#chosen pre")];
    "##;
    let Some(seen) = drive(&awkward_scene(), "", script) else { return };
    let shown = concat!(
        r#"</script><img src=x onerror="document.title='ran'"><!-- ' \ /*data*/ "#,
        r"\u{1b}[2J\u{1b}]0;t\u{7}\u{9b}31m\u{7f}\r\u{202e}",
        "\nend",
    );
    assert_eq!(
        seen,
        json!(["batonlog report", 0, 3, r#"</script><b>"'\u{202e}"#, shown, format!("Result: {shown}")])
    );
}

#[test]
fn an_empty_ledger_has_a_page() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "hello"}));
    let script = r##"press("ArrowDown"); return [rows(), ...texts("#problems, #position-text")];"##;
    let Some(seen) = drive(&scene, "", script) else { return };
    assert_eq!(seen, json!([[], "None. Nothing is stuck or in doubt.", "#0 of 0"]));
}

#[test]
fn a_page_for_one_subtree_tells_nothing_of_the_others() {
    let scene = Scene::story();
    scene.text("report migrate -o page.html");
    let page = std::fs::read_to_string(scene.path("page.html")).unwrap();
    assert!(page.contains("Backfill the new column") && page.contains("Dead chain"));
    assert!(!page.contains("Ship the") && !page.contains("Two links") && !page.contains("triage"));
}
