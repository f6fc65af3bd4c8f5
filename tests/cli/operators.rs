//! `abandon` and `cancel`, beside live hosts.

use insta::assert_snapshot;
use serde_json::json;

use crate::cli::scene::Scene;

#[test]
fn abandon_and_cancel() {
    assert_snapshot!(Scene::story().transcript(&[
        "abandon examples",
        "abandon release",
        "abandon migrate",
        "abandon migrate",
        "cancel docs --run 7",
        "cancel exam --json",
        "cancel release --all",
        "cancel release",
        "tree",
    ]));
}

#[test]
fn a_cancel_names_the_background_work_that_goes_on() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "P"}));
    scene.send("a", json!({"op": "delegate", "parent": "P", "child": "C"}));
    for child in ["watch", "done"] {
        scene.send("a", json!({"op": "delegate", "parent": "C", "child": child, "join": "background"}));
    }
    scene.send("a", json!({"op": "complete", "task": "done"}));
    assert_eq!(
        scene.text("cancel P").trim_end(),
        "Cancelled P, C. Left to go on in the background: watch. `--all` cancels those too."
    );
    assert_eq!(scene.json("cancel P")["background"], json!(["watch"]));
    assert_eq!(scene.json("cancel P --all")["background"], json!([]));
}

#[test]
fn a_live_host_hears_of_a_cancel() {
    let mut scene = Scene::story();
    scene.text("cancel examples");
    let heard =
        scene.send("window-b", json!({"op": "events", "after": 30, "kind": "delivered", "wait_ms": 10_000}));
    assert_eq!(
        (&heard["events"][0]["child"], &heard["events"][0]["outcome"]),
        (&json!("examples"), &json!("cancelled"))
    );
    assert_eq!(scene.send("window-b", json!({"op": "task", "task": "docs"}))["status"], "active");
}

#[cfg(unix)]
#[test]
fn the_command_that_why_prints_frees_the_task_when_pasted() {
    let mut scene = Scene::empty();
    let child = r#"-x 'it's' "$(touch ran)"; `touch ran`"#;
    scene.send("a", json!({"op": "start", "task": "parent"}));
    scene.send("a", json!({"op": "delegate", "parent": "parent", "child": child}));
    scene.send("a", json!({"op": "kill", "task": child}));
    std::os::unix::fs::symlink("ledger", scene.path("my ledger")).unwrap();

    let why = scene.text("why parent --ledger 'my ledger'");
    let command = why.lines().find_map(|line| line.strip_prefix("To stop waiting:")).unwrap();
    let script = format!(r#"batonlog() {{ "$0" "$@"; }}; {command}"#);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_batonlog")]).current_dir(scene.path(""));
    assert!(shell.output().unwrap().status.success(), "{command}");
    assert_eq!(scene.json("show parent")["status"], "active");
    assert!(!scene.path("ran").exists());
}

#[test]
fn why_names_the_send_or_the_limit_that_frees_a_task() {
    let mut scene = Scene::empty();
    scene.send("a", json!({"op": "start", "task": "P", "labels": {"queue": "gpu"}}));
    scene.send("a", json!({"op": "delegate", "parent": "P", "child": "C"}));
    scene.send("a", json!({"op": "suspend", "task": "C", "reason": "May I?"}));
    assert!(scene.text("why P").contains(" send C TEXT"));
    assert_eq!(scene.text("send C yes").trim_end(), "Sent message 1 to C.");
    assert!(scene.text("show C").contains("1 from operator: \"yes\""));
    assert!(scene.text("limit P --max-usd 0").contains("Changed"));
    assert!(scene.text("why P").trim_end().ends_with(" limit --max-usd USD P"));
    assert_eq!(scene.json("bisect C labels=queue=gpu")["position"], 2);
    scene.text("limit C --timeout-ms 0");
    assert_eq!(scene.json("show C")["outcome"], "timed-out");
    assert!(scene.text("why C").contains(r#""reopen":true"#));
}
