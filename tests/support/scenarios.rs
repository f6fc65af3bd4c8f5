//! Plays the scenarios of `tests/conformance` against real host processes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};

use super::process::{HostProcess, batonlog, release};

pub struct Scenario {
    title: String,
    lines: Vec<String>,
}

pub fn read(file: &str) -> Vec<Scenario> {
    let text = std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/conformance").join(file),
    );
    let mut scenarios = Vec::<Scenario>::new();
    for line in text.unwrap().lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        match line.strip_prefix("==") {
            Some(title) => scenarios.push(Scenario { title: format!("{file}:{title}"), lines: Vec::new() }),
            None => scenarios.last_mut().unwrap().lines.push(line.into()),
        }
    }
    assert!(!scenarios.is_empty(), "{file} has no scenario");
    scenarios
}

impl Scenario {
    /// `settle` is how long the place may take to see that a host has ended.
    pub fn play(&self, place: &OsStr, settle: Duration) {
        let (mut hosts, mut bound) = (HashMap::<&str, HostProcess>::new(), HashMap::new());
        let mut clock = Clock::new();
        for line in &self.lines {
            let (action, expected) = line.split_once(" => ").unwrap_or((line, ""));
            let mut words = action.splitn(3, ' ');
            let [name, op, rest] = std::array::from_fn(|_| words.next().unwrap_or_default());
            match name {
                "kill" | "close" => {
                    let mut host = hosts.remove(op).unwrap();
                    if name == "kill" {
                        host.kill()
                    } else {
                        host.close()
                    }
                    std::thread::sleep(settle);
                }
                "sleep" => clock.pass(op.parse().unwrap()),
                "pause" | "continue" => {
                    #[cfg(unix)]
                    hosts[op].pause(name == "pause");
                }
                _ => {
                    let host = hosts.entry(name).or_insert_with(|| {
                        let mut command = batonlog();
                        command.args(["host", "--name", name, "--ledger"]).arg(place);
                        HostProcess::spawn(command.env("BATONLOG_TEST_CLOCK", clock.file.path()))
                    });
                    host.send(if op == "raw" { rest.into() } else { request(op, rest, &bound) });
                    let reply = host.reply().unwrap_or_default();
                    if let Some(path) = mismatch(&reply, expected, &mut bound) {
                        panic!("{}\n    {line}\n    `{path}` is wrong in {reply}", self.title);
                    }
                }
            }
        }
    }
}

/// The time as the hosts see it, which stands still until the scenario moves it.
struct Clock {
    file: tempfile::NamedTempFile,
    now: batonlog::Time,
}

impl Clock {
    fn new() -> Self {
        let mut clock = Self { file: tempfile::NamedTempFile::new().unwrap(), now: batonlog::now() };
        clock.pass(0);
        clock
    }

    fn pass(&mut self, ms: u64) {
        self.now = self.now.plus_ms(ms);
        // In place, so that no host finds the file empty.
        let mut file = self.file.reopen().unwrap();
        std::io::Write::write_all(&mut file, self.now.micros().to_string().as_bytes()).unwrap();
        // Only a build with debug assertions heeds the file.
        if !cfg!(debug_assertions) || release().is_some() {
            std::thread::sleep(Duration::from_millis(ms));
        }
    }
}

fn variable(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix('$')
}

fn request(op: &str, rest: &str, bound: &HashMap<String, Value>) -> String {
    let given = fields(rest)
        .into_iter()
        .map(|(name, value)| (name, variable(&value).map_or(&value, |name| &bound[name]).clone()));
    Value::from(given.chain([("op".into(), op.into())]).collect::<Map<_, _>>()).to_string()
}

/// The first path that is not as expected.
fn mismatch(reply: &Value, expected: &str, bound: &mut HashMap<String, Value>) -> Option<String> {
    let mut expected = fields(expected);
    expected.insert(0, ("ok".into(), expected.iter().all(|(path, _)| path != "code").into()));
    let wrong = expected.into_iter().find(|(path, want)| {
        let Some(got) = reach(reply, path) else { return true };
        if let Some(name) = want.as_str().and_then(|want| want.strip_prefix("!$")) {
            return bound[name] == got;
        }
        let want = variable(want).map_or(want, |name| bound.entry(name.into()).or_insert(got.clone()));
        match (want.as_str().and_then(|text| text.strip_prefix('~')), &got) {
            (Some(part), Value::String(text)) => !text.contains(part),
            (Some(part), other) => !other.to_string().contains(part),
            (None, other) => !same(other, want),
        }
    });
    wrong.map(|(path, _)| path)
}

fn reach(reply: &Value, path: &str) -> Option<Value> {
    path.split('.').try_fold(reply.clone(), |value, step| match (&value, step) {
        (Value::Array(items), "#") => Some(items.len().into()),
        (Value::Object(items), "#") => Some(items.len().into()),
        (Value::Array(items), _) => items.get(step.parse::<usize>().ok()?).cloned(),
        _ => value.get(step).cloned(),
    })
}

/// Reads `name=value` pairs, where a value is JSON or else a bare word.
fn fields(mut text: &str) -> Vec<(String, Value)> {
    let mut fields = Vec::new();
    while let Some((name, rest)) = text.split_once('=') {
        let (value, length) = if rest.starts_with(['{', '[', '"']) {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            (values.next().unwrap().unwrap(), values.byte_offset())
        } else {
            let word = rest.split(' ').next().unwrap();
            (serde_json::from_str(word).unwrap_or_else(|_| word.into()), word.len())
        };
        fields.push((name.trim().into(), value));
        text = &rest[length..];
    }
    fields
}

/// JSON has one kind of number, so 5 is 5.0.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
