//! The `zoo` commands and `recover`, run as people run them, on stores and ledgers on disk.
#![cfg(unix)]

mod cures;
mod doctor;
#[path = "../../zoo/tests/store/fixture.rs"]
mod fixture;
mod import;
mod mending;
mod recover;
mod repair;
#[allow(dead_code, reason = "it is shared with the other commands' tests")]
#[path = "../cli/scene.rs"]
mod scene;
mod settings;
#[path = "../support/mod.rs"]
mod support;

use fixture::Fixture;
use scene::Scene;
use serde_json::Value;

impl Fixture {
    /// A scene in which `store` names this store.
    fn scene(&self) -> Scene {
        let scene = Scene::empty();
        std::os::unix::fs::symlink(self.root.path().join("store"), scene.path("store")).unwrap();
        scene
    }
}

impl Scene {
    /// The JSON of a command that must exit with 1.
    fn failing_json(&self, line: &str) -> Value {
        let output = self.run(&format!("--json {line}"));
        assert_eq!(output.status.code(), Some(1), "{line}: {output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

/// These fields of each element, joined by spaces.
fn column(list: &Value, fields: &[&str]) -> Vec<String> {
    let row = |element: &Value| {
        fields.iter().map(|field| element[field].as_str().unwrap_or("-")).collect::<Vec<_>>().join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}
