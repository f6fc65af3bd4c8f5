//! What each platform must show, with real processes. `scripts/check-platforms` runs it under Wine.
//!
//! What only macOS does is injected on Linux.

mod conformance;
mod files;
mod hosts;
#[cfg(target_os = "linux")]
mod macos;
mod shell;
#[cfg(windows)]
mod windows;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::process::HostProcess;

/// A path of 200 characters below `root`, with spaces and accents.
fn long_path(root: &Path) -> PathBuf {
    let folder = root.join("Zoë d'Été & fils").join("Code - Insiders");
    let length = folder.to_str().unwrap().chars().count();
    folder.join("données à ".chars().cycle().take(200 - length - 2).chain(['é']).collect::<String>())
}

/// A host that owns a task of its own name.
fn host(folder: &Path, name: &str) -> HostProcess {
    let mut host = HostProcess::start(folder, name);
    host.ok(json!({"op": "start", "task": name}));
    host
}
