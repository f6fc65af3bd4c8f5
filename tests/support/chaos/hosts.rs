//! Host processes that are killed and paused at random, and started again.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::Counts;
use crate::support::process::HostProcess;

pub struct Victims {
    place: String,
    /// The processes that have not been killed. One leaves this list before it is reaped, so no id here is another's.
    live: Mutex<Vec<u32>>,
}

impl Victims {
    pub fn new(place: &str) -> Self {
        Self { place: place.into(), live: Mutex::default() }
    }

    pub fn host(&self, name: &'static str) -> Mortal<'_> {
        Mortal { victims: self, name, process: self.start(name) }
    }

    /// Kills a host, or pauses it for a moment. On a folder, half of the faults are aimed at the keeper.
    pub fn strike(&self, rng: &mut Rng, counts: &Counts) {
        let mut live = self.live.lock().unwrap();
        let keeper = std::fs::read_to_string(Path::new(&self.place).join("keeper.pid")).unwrap_or_default();
        let keeper = live.iter().position(|pid| pid.to_string() == keeper).filter(|_| rng.bool());
        let victim = keeper.unwrap_or_else(|| rng.usize(..live.len()));
        let pid = Pid::from_raw(live[victim] as i32).unwrap();
        if rng.u8(..3) > 0 {
            live.swap_remove(victim);
            kill_process(pid, Signal::KILL).unwrap();
            counts.kills.fetch_add(1, SeqCst);
        } else {
            kill_process(pid, Signal::STOP).unwrap();
            std::thread::sleep(Duration::from_millis(rng.u64(..400)));
            kill_process(pid, Signal::CONT).unwrap();
            counts.pauses.fetch_add(1, SeqCst);
        }
    }

    fn start(&self, name: &str) -> HostProcess {
        let process = HostProcess::start(&self.place, name);
        self.live.lock().unwrap().push(process.pid());
        process
    }

    /// Takes a process off the list. Returns false if it has been killed.
    fn forget(&self, process: &HostProcess) -> bool {
        let mut live = self.live.lock().unwrap();
        live.iter().position(|pid| *pid == process.pid()).map(|index| live.swap_remove(index)).is_some()
    }
}

/// A host that is replaced whenever it is killed.
pub struct Mortal<'a> {
    victims: &'a Victims,
    name: &'static str,
    process: HostProcess,
}

impl Mortal<'_> {
    /// Sends the request to one host after another, until one lives to answer it.
    pub fn ask(&mut self, request: &Value) -> Value {
        loop {
            self.process.send(request.to_string());
            if let Some(reply) = self.process.reply() {
                return reply;
            }
            assert!(!self.victims.forget(&self.process), "the {} ended by itself", self.name);
            self.process = self.victims.start(self.name);
        }
    }

    /// Like `ask`, for an erasure or a trim, whose outcome a keeper's death may leave unknown.
    pub fn ask_until_known(&mut self, request: &Value) -> Value {
        let mut replies = std::iter::repeat_with(|| self.ask(request)).take(5);
        replies.find(|reply| reply["code"] != "outcome-unknown").expect("the outcome is known in the end")
    }
}

impl Drop for Mortal<'_> {
    fn drop(&mut self) {
        self.victims.forget(&self.process);
    }
}
