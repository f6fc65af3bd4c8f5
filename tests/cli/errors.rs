//! Every failure names its cause and a way out, and has the right exit status.

use std::process::Stdio;

use insta::assert_snapshot;

use crate::cli::scene::Scene;

#[test]
fn bad_arguments() {
    assert_snapshot!(Scene::story().transcript(&[
        "show nobody",
        "show ''",
        "why m",
        "show repro",
        "handoffs plan",
        "log --task nobody",
        "why release --at 900",
        "why release --at -900",
        "why release --at soon",
        "diff 1 900",
        "tasks --status stuck",
        "log --kind kiled",
        "log --follow --at 3",
        "bisect release colour=red",
        "bisect release status=stuck",
        "cancel release --at 3",
        "verify --head 12ab",
        "report -o nowhere/page.html",
        "report -o ledger/journal",
        "export -o ledger/new.jsonl",
    ]));
}

#[test]
fn bad_places() {
    let scene = Scene::empty();
    std::fs::create_dir(scene.path("photos")).unwrap();
    std::fs::write(scene.path("photos/cat.txt"), "a cat\n").unwrap();
    assert_snapshot!(scene.transcript(&[
        "tree",
        "verify",
        "export -o out.jsonl",
        "cancel task",
        "copy ledger second",
        "tree --ledger photos",
        "tree --ledger photos/cat.txt",
        "tree --ledger mysql://app:secret@db/work",
    ]));
    let names: Vec<_> = scene.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names, ["photos"]);
}

#[test]
fn no_ledger_is_a_usage_error() {
    let output = Scene::empty().command(&["tree"]).env_remove("BATONLOG_LEDGER").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--ledger"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let scene = Scene::story();
    for args in
        [&["log"][..], &["log", "--follow"], &["tree", "--json"], &["export"], &["completions", "bash"]]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = scene.command(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{args:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_an_error() {
    let scene = Scene::story();
    for command in ["tree", "export"] {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        assert_eq!(
            scene.command(&[command]).stdout(full).output().unwrap().status.code(),
            Some(1),
            "{command}"
        );
    }
}

#[test]
fn the_licences_cover_rust_crates_and_bundled_c_code() {
    for spelling in ["licences", "licenses"] {
        let notices = Scene::empty().text(spelling);
        assert!(["\nsled\n", "BoringSSL", "SQLite"].iter().all(|name| notices.contains(name)), "{spelling}");
    }
}

#[test]
fn completions_know_the_commands_and_the_words() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Scene::empty().text(&format!("completions {shell}"));
        assert!(script.contains("bisect") && script.contains("rolled-back"), "{shell}");
    }
}
