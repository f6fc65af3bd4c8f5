//! A real `batonlog host` process.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde_json::Value;

/// Only so that a hang fails the test.
const REPLY_WAIT: Duration = Duration::from_secs(60);

/// A release to test in the place of this build, or a script that starts one in an emulator.
pub fn release() -> Option<OsString> {
    std::env::var_os("BATONLOG_TEST_RELEASE")
}

pub fn batonlog() -> Command {
    let mut command = Command::new(release().unwrap_or(env!("CARGO_BIN_EXE_batonlog").into()));
    command.env_remove("BATONLOG_LEDGER");
    command
}

/// A running host process, which is killed when this value is dropped.
pub struct HostProcess {
    child: Child,
    input: Option<ChildStdin>,
    replies: Receiver<Value>,
}

impl HostProcess {
    pub fn start(place: impl AsRef<OsStr>, name: &str) -> Self {
        Self::spawn(batonlog().args(["host", "--name", name, "--ledger"]).arg(place))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, (sender, replies)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            // A kill can cut the last line.
            let mut replies = output.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
            replies.try_for_each(|reply| sender.send(reply))
        });
        Self { input: child.stdin.take(), child, replies }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends a line without waiting. False if the process has ended.
    pub fn send(&mut self, line: impl AsRef<[u8]>) -> bool {
        self.input.as_mut().is_some_and(|input| input.write_all(&[line.as_ref(), b"\n"].concat()).is_ok())
    }

    /// The next reply, or none if the process has ended.
    pub fn reply(&mut self) -> Option<Value> {
        let reply = self.replies.recv_timeout(REPLY_WAIT);
        assert_ne!(reply, Err(RecvTimeoutError::Timeout), "process {} gave no reply", self.pid());
        reply.ok()
    }

    pub fn ask(&mut self, request: Value) -> Value {
        self.send(request.to_string());
        self.reply().unwrap_or_else(|| panic!("the host ended without answering {request}"))
    }

    /// Asks, and expects to be obeyed.
    pub fn ok(&mut self, request: Value) -> Value {
        let reply = self.ask(request.clone());
        assert_eq!(reply["ok"], true, "{request} got {reply}");
        reply
    }

    /// Ends the host's input, and expects it to exit cleanly.
    pub fn close(&mut self) {
        self.input = None;
        let status = self.child.wait().unwrap();
        assert!(status.success(), "the host left with {status}");
    }

    /// Ends the host's input, and waits for it to exit with any status.
    pub fn end(&mut self) {
        self.input = None;
        self.child.wait().unwrap();
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    #[cfg(unix)]
    pub fn pause(&self, paused: bool) {
        use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
        kill_process(Pid::from_child(&self.child), if paused { Signal::STOP } else { Signal::CONT }).unwrap();
        if paused {
            // The process's other threads run on until one of them has taken the signal.
            let until = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            waitid(WaitId::Pid(Pid::from_child(&self.child)), until).unwrap();
        }
    }
}

impl Drop for HostProcess {
    fn drop(&mut self) {
        self.kill();
    }
}
