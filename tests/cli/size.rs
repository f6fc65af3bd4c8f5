//! Wide and deep trees stay readable.

use insta::assert_snapshot;
use serde_json::json;

use crate::cli::browser;
use crate::cli::scene::Scene;

#[test]
fn seven_thousand_children() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "root"}));
    let host = scene.host("a");
    for n in 1..=7_000 {
        let (task, completed) = (format!("child-{n}"), n != 1_234);
        let import =
            json!({"op": "import", "task": task, "parent": "root", "completed": completed, "usd": 0.01});
        host.send(import.to_string());
    }
    assert!((1..=7_000).all(|_| host.reply().unwrap()["ok"] == true));
    assert_snapshot!(scene.transcript(&["tree", "show root"]));
    assert_eq!(scene.text("tree --all").lines().count(), 7_002);

    let script = r#"
        const folded = rows().length;
        press("ArrowRight"); press("End");
        return [folded, rows().length < 100, chosen(), count(".share") < 20];
    "#;
    let Some(seen) = browser::drive(&scene, "", script) else { return };
    assert_eq!(seen, json!([1, true, "child-7000", true]));
}

#[test]
fn a_depth_of_forty() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "configure", "max_depth": 40}));
    scene.send("a", json!({"op": "start", "task": "level-0"}));
    for n in 1..=40 {
        scene.send(
            "a",
            json!({"op": "delegate", "parent": format!("level-{}", n - 1), "child": format!("level-{n}")}),
        );
    }
    scene.send("a", json!({"op": "charge", "task": "level-40", "usd": 2.5}));
    scene.close("a");
    assert!(scene.text("tree").lines().all(|line| line.chars().count() <= 80));
    assert_snapshot!(scene.transcript(&["tree", "why level-0"]));
}
