//! Other processes that answer line by line, such as `batonlog host`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::measure::Sample;
use crate::workload;

/// A child process that answers each line with a line, and is killed when dropped.
pub struct Worker {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Worker {
    pub fn start(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| format!("cannot start {command:?}"))?;
        let replies = BufReader::with_capacity(64 << 10, child.stdout.take().context("it has no output")?);
        Ok(Self { child, replies })
    }

    /// Starts `batonlog host`, and waits until it answers.
    pub fn host(bench: &Bench, folder: &Path) -> Result<Self> {
        let mut host = Self::start(bench.cli().arg("host").arg("--ledger").arg(folder))?;
        host.accepts("{\"op\": \"hello\"}\n")?;
        Ok(host)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Writes all the input without waiting, and reads this many lines.
    pub fn exchange(&mut self, input: &str, lines: usize) -> Result<String> {
        let mut requests = self.child.stdin.as_ref().context("its input is closed")?;
        thread::scope(|scope| {
            // An error is ignored here, because it shows below as missing replies.
            scope.spawn(move || requests.write_all(input.as_bytes()));
            let mut replies = String::new();
            for _ in 0..lines {
                ensure!(self.replies.read_line(&mut replies)? > 0, "a process ended before it had answered");
            }
            Ok(replies)
        })
    }

    /// Writes one short line, and adds its reply to the others.
    pub fn ask(&mut self, request: &str, replies: &mut String) -> Result<()> {
        self.child.stdin.as_ref().context("its input is closed")?.write_all(request.as_bytes())?;
        ensure!(self.replies.read_line(replies)? > 0, "a process ended before it had answered");
        Ok(())
    }

    /// Fails unless a host accepts this request.
    pub fn accepts(&mut self, request: &str) -> Result<()> {
        accepted(self.exchange(request, 1)?.trim_end()).map(drop)
    }

    /// Has a host make new round trips.
    pub fn make_trips(&mut self, trips: usize) -> Result<()> {
        self.send_all(&workload::commands(trips))
    }

    /// Sends new round trips to a host one command at a time, and times each command.
    pub fn time_trips(&mut self, trips: usize) -> Result<Sample> {
        let (stream, mut replies) = (Stream::new(trips), String::new());
        let requests = stream.requests.split_inclusive('\n').collect();
        let sample = Sample::each(requests, |request| self.ask(request, &mut replies))?;
        stream.check(&replies).map(|()| sample)
    }

    pub fn send_all(&mut self, commands: &[batonlog::Command]) -> Result<()> {
        let stream = Stream::of(commands);
        stream.check(&self.exchange(&stream.requests, stream.commands)?)
    }

    /// Closes the process's input, and waits for the process to exit.
    pub fn close(mut self) -> Result<()> {
        let status = self.child.wait()?;
        ensure!(status.success(), "a process ended with {status}");
        Ok(())
    }

    /// Sends SIGKILL, and waits for the process to end.
    pub fn kill(mut self) -> Result<()> {
        Ok(self.child.kill().and_then(|()| self.child.wait()).map(drop)?)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Commands, as requests to a host.
pub struct Stream {
    pub requests: String,
    pub commands: usize,
}

impl Stream {
    /// The requests for this many new round trips.
    pub fn new(trips: usize) -> Self {
        Self::of(&workload::commands(trips))
    }

    pub fn of(commands: &[batonlog::Command]) -> Self {
        let line = |(id, command): (usize, &batonlog::Command)| {
            let mut request = json!({"id": id, "op": command.op()});
            // A command's own JSON is its fields, under its name.
            let named = json!(command);
            let fields = named.as_object().into_iter().flatten().filter_map(|(_, fields)| fields.as_object());
            for (name, value) in fields.flatten().filter(|(_, value)| !value.is_null()) {
                request[name] = value.clone();
            }
            format!("{request}\n")
        };
        Self { requests: commands.iter().enumerate().map(line).collect(), commands: commands.len() }
    }

    /// Fails unless every command was accepted, and the replies are in order.
    pub fn check(&self, replies: &str) -> Result<()> {
        let ids = replies.lines().map(|line| Ok(accepted(line)?["id"].take())).collect::<Result<Vec<_>>>()?;
        ensure!(ids.into_iter().eq(0..self.commands), "the host's replies are out of order");
        Ok(())
    }
}

fn accepted(line: &str) -> Result<Value> {
    let reply: Value = serde_json::from_str(line)?;
    ensure!(reply["ok"] == true, "the host answered {reply}");
    Ok(reply)
}
