//! Opens a report in headless Chromium. `CHROMIUM` names the program, if it is not `chromium`.

use std::io::{ErrorKind, Write};
use std::process::Command;

use serde_json::Value;

use crate::cli::scene::Scene;
use crate::support::process::batonlog;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --allow-file-access-from-files --window-size=1400,1000 \
    --virtual-time-budget=10000 --dump-dom";

const HELPERS: &str = r##"
    const all = (selector) => [...document.querySelectorAll(selector)];
    const one = (selector) => all(selector)[0];
    const count = (selector) => all(selector).length;
    const texts = (selector) => all(selector).map((found) => found.textContent);
    const rows = () => all("#rows .row").map((row) => [".id", ".status"].map((part) => row.querySelector(part).textContent));
    const ids = () => texts("#rows .row:not(.dim) .id");
    const rowOf = (id) => all("#rows .row").find((row) => row.querySelector(".id").textContent === id);
    const chosen = () => texts("[aria-selected=true] .id")[0];
    const press = (key, on = "#tree") => one(on).dispatchEvent(new KeyboardEvent("keydown", { key }));
    const enter = (selector, value, event) => Object.assign(one(selector), { value }).dispatchEvent(new Event(event));
    const slide = (fraction) => enter("#slider", fraction, "input");
    const goTo = (position) => enter("#position", position, "change");
    const position = () => one("#position").valueAsNumber;
    const search = (words) => enter("#search", words, "input");
    const filter = (word) => all(".chip").find((chip) => chip.querySelector(".word").textContent === word).click();
    const settled = () => new Promise((done) => setTimeout(done, 500));
"##;

/// Writes the scene's report, runs `script` in it as an async function's body, and gives what that returns.
/// Gives nothing where there is no Chromium, which in CI is a failure.
pub fn drive(scene: &Scene, fragment: &str, script: &str) -> Option<Value> {
    scene.text("report -o page.html");
    drive_written(scene, 1300, fragment, script)
}

/// Runs a command that the page gives, from another folder, and returns its output.
pub fn run_given(command: &Value) -> String {
    let words = shlex::split(command.as_str().unwrap_or_else(|| panic!("{command} is no command"))).unwrap();
    let elsewhere = tempfile::TempDir::new().unwrap();
    let output =
        batonlog().args(&words[1..]).current_dir(&elsewhere).env_remove("BATONLOG_LEDGER").output().unwrap();
    assert!(output.status.success(), "{words:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Like [`drive`], but uses the `page.html` that the scene already has, on a screen `width` pixels wide.
pub fn drive_written(scene: &Scene, width: u32, fragment: &str, script: &str) -> Option<Value> {
    let probe = format!(
        "<script>{HELPERS} (async () => {{ {script} }})().catch((error) => error.stack)
        .then((seen) => parent.document.body.append('@@' + JSON.stringify(seen) + '@@'));</script>"
    );
    let probed = std::fs::read_to_string(scene.path("page.html")).unwrap() + &probe;
    std::fs::write(scene.path("probed.html"), probed).unwrap();
    // A window cannot be as narrow as a phone, but a frame can.
    let page = scene.path("screen.html");
    let frame =
        format!(r#"<body><iframe src="probed.html{fragment}" width="{width}" height="844"></iframe>"#);
    std::fs::write(&page, frame).unwrap();

    let profile = tempfile::TempDir::new().unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(FLAGS.split_whitespace()).arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium's sandbox refuses to run as root.
    #[cfg(unix)]
    chromium.args(
        (std::os::unix::fs::MetadataExt::uid(&page.metadata().unwrap()) == 0).then_some("--no-sandbox"),
    );
    let output = match chromium.arg(format!("file://{}", page.display())).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "CI must install Chromium");
            // Not `eprintln!`, which the harness would hide.
            let _ = writeln!(
                std::io::stderr(),
                "skipped: the report's page was not tested, as Chromium is absent"
            );
            return None;
        }
        output => output.unwrap(),
    };
    let dom = String::from_utf8(output.stdout).unwrap();
    let seen =
        dom.split("@@").nth(1).unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    Some(serde_json::from_str(&seen.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).unwrap())
}
