//! Opens a report in headless Chromium. `CHROMIUM` names the program, if it is not `chromium`.

use std::io::{ErrorKind, Write};
use std::process::Command;

use serde_json::Value;

use crate::scene::Scene;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --window-size=1300,900 --dump-dom";

const HELPERS: &str = r##"
    const all = (selector) => [...document.querySelectorAll(selector)];
    const count = (selector) => all(selector).length;
    const texts = (selector) => all(selector).map((found) => found.textContent);
    const rows = () => all("#rows .row").map((row) => [".id", ".status"].map((part) => row.querySelector(part).textContent));
    const chosen = () => texts("[aria-selected=true] .id")[0];
    const press = (key) => all("#tree")[0].dispatchEvent(new KeyboardEvent("keydown", { key }));
    const slide = (value) => Object.assign(all("#position")[0], { value }).dispatchEvent(new Event("input"));
"##;

/// Writes the scene's report, runs `script` in it as a function's body, and gives what that returns.
/// Gives nothing where there is no Chromium, which in CI is a failure.
pub fn drive(scene: &Scene, fragment: &str, script: &str) -> Option<Value> {
    scene.text("report -o page.html");
    let page = scene.path("page.html");
    let probe = format!(
        "<script>{HELPERS} let seen; try {{ seen = (() => {{ {script} }})(); }} catch (error) {{ seen = error.stack; }}
        document.body.textContent = '@@' + JSON.stringify(seen) + '@@';</script>"
    );
    std::fs::File::options().append(true).open(&page).unwrap().write_all(probe.as_bytes()).unwrap();

    let profile = tempfile::TempDir::new().unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(FLAGS.split_whitespace()).arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium's sandbox refuses to run as root.
    #[cfg(unix)]
    chromium.args(
        (std::os::unix::fs::MetadataExt::uid(&page.metadata().unwrap()) == 0).then_some("--no-sandbox"),
    );
    let output = match chromium.arg(format!("file://{}{fragment}", page.display())).output() {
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
