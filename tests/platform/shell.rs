//! `zoo doctor`, `repair` and `undo`, each pasted into the system's shell as the one before printed it.

use std::path::Path;
use std::process::Command;

use crate::platform::long_path;
use crate::support::folders::copy;
use crate::support::process::batonlog;
use crate::zoo_fixture::{Fixture, contents};

/// Runs a line that starts with `batonlog`, and gives all that it printed.
fn paste(line: &str, status: i32) -> String {
    #[cfg(unix)]
    let mut shell = Command::new("sh");
    #[cfg(unix)]
    shell.args(["-c", line]);
    #[cfg(windows)]
    let mut shell = Command::new("cmd");
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(shell.arg("/c"), line);

    let ours = Path::new(batonlog().get_program()).parent().unwrap().canonicalize().unwrap();
    let ours = ours.to_str().unwrap().trim_start_matches(r"\\?\").into();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&path))).unwrap();
    let output = shell.env("PATH", path).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// The command in `text` that starts with these words.
fn command<'a>(text: &'a str, start: &str) -> &'a str {
    let at = text.find(start).unwrap_or_else(|| panic!("no `{start}` in {text}"));
    text[at..].split(['`', '\n']).next().unwrap()
}

#[test]
fn a_dead_chain_is_found_freed_and_put_back() {
    let (chain, root) = (Fixture::dead_chain(), tempfile::tempdir().unwrap());
    let home = long_path(root.path());
    let config = home.join(if cfg!(target_os = "macos") { "Library/Application Support" } else { "config" });
    let tasks = config.join("Code/User/globalStorage/zoocodeorganization.zoo-code/tasks");
    copy(&chain.tasks(), &tasks);
    let before = contents(&tasks);

    let mut doctor = batonlog();
    doctor.args(["zoo", "doctor"]).env_remove("XDG_DATA_HOME");
    doctor.envs([
        ("HOME", &home),
        ("USERPROFILE", &home),
        ("XDG_CONFIG_HOME", &config),
        ("APPDATA", &config),
    ]);
    let found = String::from_utf8(doctor.output().unwrap().stdout).unwrap();
    assert!(found.contains("dead-chain"), "{found}");

    let plan = paste(command(&found, "batonlog zoo repair"), 0);
    assert_eq!(contents(&tasks), before);
    let made = paste(&format!("{} --yes", command(&plan, "batonlog zoo repair")), 0);
    assert!(doctor.output().unwrap().status.success(), "{made}");
    paste(command(&made, "batonlog zoo undo"), 0);
    assert_eq!(contents(&tasks), before);
}
