//! A temporary folder with a ledger in it, the hosts that write it, and commands to run there.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Output};

use regex_lite::Regex;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::process::{HostProcess, batonlog};

pub struct Scene {
    /// First, so that they are killed before their folder goes.
    hosts: BTreeMap<String, HostProcess>,
    folder: TempDir,
}

impl Scene {
    pub fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), hosts: BTreeMap::new() }
    }

    /// `story.txt`, whose host `window-b` is still alive.
    pub fn story() -> Self {
        let mut scene = Self::empty();
        for line in
            include_str!("story.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            match line.split_once(' ').unwrap() {
                ("kill", host) => scene.kill(host),
                (host, request) => drop(scene.host(host).ask(serde_json::from_str(request).unwrap())),
            }
        }
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A host, which is started when it is first named.
    pub fn host(&mut self, name: &str) -> &mut HostProcess {
        let ledger = self.path("ledger");
        self.hosts.entry(name.into()).or_insert_with(|| HostProcess::start(ledger, name))
    }

    /// The reply to a request that must be accepted.
    pub fn send(&mut self, host: &str, request: Value) -> Value {
        self.host(host).ok(request)
    }

    /// Many requests that must be accepted, sent without waiting for each reply.
    pub fn send_all(&mut self, host: &str, requests: impl IntoIterator<Item = Value>) {
        let host = self.host(host);
        let sent = requests.into_iter().filter(|request| host.send(request.to_string())).count();
        (0..sent).for_each(|_| assert_eq!(host.reply().unwrap()["ok"], true));
    }

    pub fn kill(&mut self, host: &str) {
        self.host(host).kill();
    }

    pub fn close(&mut self, host: &str) {
        self.host(host).close();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = batonlog();
        command.args(args).current_dir(self.folder.path()).env("BATONLOG_LEDGER", "ledger");
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    /// `line` is split as a shell would.
    pub fn run(&self, line: &str) -> Output {
        let words = shlex::split(line).unwrap();
        self.command(&words.iter().map(String::as_str).collect::<Vec<_>>()).output().unwrap()
    }

    /// The output of a command that must succeed.
    pub fn text(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("--json {line}"))).unwrap()
    }

    pub fn json_lines(&self, line: &str) -> Vec<Value> {
        self.text(&format!("--json {line}")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Runs the commands, and lists each with its output, its errors and any failing status. Text that varies
    /// between runs is masked.
    pub fn transcript(&self, lines: &[&str]) -> String {
        let mut transcript = String::new();
        for line in lines {
            let Output { status, stdout, stderr } = self.run(line);
            transcript += &format!("$ batonlog {line}\n{}", String::from_utf8(stdout).unwrap());
            transcript.extend(String::from_utf8(stderr).unwrap().lines().map(|line| format!("! {line}\n")));
            transcript +=
                &if status.success() { "\n".into() } else { format!("[{}]\n\n", status.code().unwrap()) };
        }
        let folder = self.folder.path().canonicalize().unwrap();
        let masks = [
            (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "YYYY-MM-DDThh:mm:ssZ"),
            (r"(?m) [ \d]\d[sm](  |$)", "  Ns$1"),
            (r#"(process |"pid":)\d+"#, "${1}PID"),
            (r#""machine":"[^"]*""#, r#""machine":"MACHINE""#),
            (r"(?m)  for \d+[sm](  |$)", "  for Ns$1"),
            (r"life (\d+m )?\d+s ago", "life Ns ago"),
            (r"\b[0-9a-f]{64}\b", "HASH"),
            (r"\b[0-9a-f]{32}\b", "HOST"),
            (&regex_lite::escape(folder.to_str().unwrap()), "."),
        ];
        masks.iter().fold(transcript, |text, (varies, mask)| {
            Regex::new(varies).unwrap().replace_all(&text, *mask).into()
        })
    }

    /// Flips a bit of the journal, in the first commit that holds this text.
    pub fn damage(&self, text: &str) {
        let journal = self.path("ledger/journal");
        let mut bytes = std::fs::read(&journal).unwrap();
        let at = bytes.windows(text.len()).position(|window| window == text.as_bytes()).unwrap();
        bytes[at] ^= 1;
        std::fs::write(journal, bytes).unwrap();
    }
}
