//! The `zoo` commands and `recover`, run as people run them, on stores and ledgers on disk.

mod beside_ledger;
mod cases;
mod cures;
mod doctor;
mod import;
mod mending;
mod recover;
mod repair;
mod settings;

use serde_json::Value;

use crate::cli::scene::Scene;
use crate::zoo_fixture::Fixture;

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

/// A row for each element of `list`: its `fields`, joined by spaces.
fn column(list: &Value, fields: &[&str]) -> Vec<String> {
    let row = |element: &Value| {
        fields.iter().map(|field| element[field].as_str().unwrap_or("-")).collect::<Vec<_>>().join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}
