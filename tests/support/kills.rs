//! Real hosts send keyed commands while they are killed and paused. The log must then explain all that they heard.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ffi::OsStr;
use std::path::Path;
use std::time::{Duration, Instant};

use batonlog::{Command, Commit, Event, History, Host, HostId, Position, Verdict};
use batonlog_core::Moment;
use batonlog_projections::State;
use serde_json::{Value, json};

use super::process::HostProcess;
use super::workload::Workload;

const HOSTS: usize = 8;

/// What a run came to.
#[derive(Debug, Default)]
pub struct Counts {
    pub kills: usize,
    pub keepers_killed: usize,
    pub pauses: usize,
    pub commits: usize,
    pub accepted: usize,
    pub refused: usize,
    pub queries: usize,
    /// Commands whose host was killed after the commit and before the reply, and that were sent again.
    pub replayed: usize,
    /// Commands whose keeper died under them, by what the classifier found.
    pub exact: usize,
    pub unchanged: usize,
}

/// Kills this many hosts of a new ledger. With `pauses`, others get SIGSTOP meanwhile.
pub fn run(place: impl AsRef<OsStr>, seed: u64, kills: usize, pauses: bool) -> Counts {
    let (place, counts) = (place.as_ref(), Counts::default());
    let mut run =
        Run { place, workload: Workload::new(seed), live: vec![], ended: vec![], floor: 0, sent: 0, counts };
    run.live = (0..HOSTS).map(|_| Live::start(place)).collect();
    while run.counts.kills < kills {
        run.round(pauses, kills);
    }
    run.finish();
    explain(place, run.ended, &mut run.counts);
    run.counts
}

struct Exchange {
    request: Value,
    reply: Option<Value>,
    /// The last position that any host had heard of when it was sent.
    floor: Position,
    resent: bool,
}

/// All that one process was asked, starting with `hello`.
#[derive(Default)]
struct Transcript {
    exchanges: Vec<Exchange>,
    /// The last position that any host had heard of when it was killed.
    killed_after: Option<Position>,
}

struct Live {
    process: HostProcess,
    transcript: Transcript,
    answered: usize,
}

impl Live {
    fn start(place: &OsStr) -> Self {
        let process = HostProcess::start(place, "host");
        let mut live = Self { process, transcript: Transcript::default(), answered: 0 };
        live.send(json!({"op": "hello"}), 0, false);
        live
    }

    fn send(&mut self, request: Value, floor: Position, resent: bool) {
        assert!(self.process.send(request.to_string()), "a host ended by itself");
        self.transcript.exchanges.push(Exchange { request, reply: None, floor, resent });
    }

    /// Takes the next reply that is owed, if one comes, and raises the floor to it.
    fn hear(&mut self, floor: &mut Position) -> bool {
        let Some(exchange) = self.transcript.exchanges.get_mut(self.answered) else { return false };
        let Some(reply) = self.process.reply() else {
            assert!(self.transcript.killed_after.is_some(), "a host ended by itself");
            return false;
        };
        let failures = ["storage", "outcome-unknown", "host-ended"];
        assert!(!failures.iter().any(|code| reply["code"] == *code), "{} got {reply}", exchange.request);
        *floor = reply["position"].as_u64().unwrap_or(0).max(*floor);
        exchange.reply = Some(reply);
        self.answered += 1;
        true
    }
}

struct Run<'a> {
    place: &'a OsStr,
    workload: Workload,
    live: Vec<Live>,
    ended: Vec<Transcript>,
    floor: Position,
    sent: usize,
    counts: Counts,
}

impl Run<'_> {
    fn round(&mut self, pauses: bool, kills: usize) {
        self.burst();
        let paused = (pauses && cfg!(unix) && self.workload.rng.u8(..3) == 0).then(|| self.victim());
        if let Some(paused) = paused {
            self.linger(4_000);
            self.pause(paused, true);
            self.counts.pauses += 1;
            self.burst();
            self.linger(20_000);
        } else if self.workload.rng.bool() {
            // The others' commands are under way by the time that one host has its reply.
            self.live[self.workload.rng.usize(..HOSTS)].hear(&mut self.floor);
        }
        // A second kill lands in the takeover or the opening that the first one caused.
        for _ in 0..self.workload.rng.usize(1..=2).min(kills - self.counts.kills) {
            self.linger(4_000);
            // A paused host may hold a reply that it never passes on.
            let victim = paused.filter(|_| self.workload.rng.u8(..3) == 0).unwrap_or_else(|| self.victim());
            self.kill(victim);
        }
        paused.into_iter().for_each(|paused| self.pause(paused, false));
        self.hear_all();
    }

    fn burst(&mut self) {
        for host in 0..HOSTS {
            for _ in 0..self.workload.rng.usize(..5) {
                let request = self.workload.request();
                // Hosts take tasks from each other, or most commands would be refused.
                let task = request.get("parent").or(request.get("task")).filter(|_| request["op"] != "start");
                match (task, self.workload.rng.u8(..4)) {
                    (Some(task), 0) => {
                        self.live[host].send(json!({"op": "task", "task": task}), self.floor, false)
                    }
                    (Some(task), 1 | 2) => {
                        self.command(host, json!({"op": "resume", "task": task, "take": true}))
                    }
                    _ => {}
                }
                self.command(host, request);
            }
        }
    }

    fn command(&mut self, host: usize, mut request: Value) {
        self.sent += 1;
        request["key"] = format!("key{}", self.sent).into();
        self.live[host].send(request, self.floor, false);
    }

    fn linger(&mut self, micros_max: u64) {
        std::thread::sleep(Duration::from_micros(self.workload.rng.u64(..micros_max)));
    }

    /// Only a folder has one.
    fn keeper(&self) -> Option<usize> {
        let pid: u32 =
            std::fs::read_to_string(Path::new(self.place).join("keeper.pid")).ok()?.parse().ok()?;
        self.live.iter().position(|host| host.process.pid() == pid)
    }

    fn victim(&mut self) -> usize {
        let (any, keeper_first) = (self.workload.rng.usize(..HOSTS), self.workload.rng.bool());
        self.keeper().filter(|_| keeper_first).unwrap_or(any)
    }

    #[cfg_attr(not(unix), expect(unused_variables))]
    fn pause(&self, host: usize, paused: bool) {
        #[cfg(unix)]
        self.live[host].process.pause(paused);
    }

    /// A new host takes its place, and sends again whatever got no reply.
    fn kill(&mut self, host: usize) {
        self.counts.kills += 1;
        self.counts.keepers_killed += usize::from(self.keeper() == Some(host));
        self.live[host].process.kill();
        let mut dead = std::mem::replace(&mut self.live[host], Live::start(self.place));
        dead.transcript.killed_after = Some(self.floor);
        while dead.hear(&mut self.floor) {}
        for exchange in &dead.transcript.exchanges[dead.answered.max(1)..] {
            self.live[host].send(exchange.request.clone(), self.floor, true);
        }
        self.ended.push(dead.transcript);
    }

    fn hear_all(&mut self) {
        self.live.iter_mut().for_each(|host| while host.hear(&mut self.floor) {});
    }

    fn finish(&mut self) {
        self.hear_all();
        for mut host in self.live.drain(..) {
            host.process.close();
            self.ended.push(host.transcript);
        }
        // A database may take a moment to see the last death.
        let (mut last, deadline) =
            (HostProcess::start(self.place, "last"), Instant::now() + Duration::from_secs(60));
        let mut count =
            |kind| last.ok(json!({"op": "events", "kind": kind}))["events"].as_array().unwrap().len();
        while count("host-joined") != count("host-died") + count("host-left") {
            assert!(Instant::now() < deadline, "a dead host is still taken for alive");
        }
        last.close();
    }
}

/// Decides each command again, on the state before its commit, and expects that commit and the reply it got.
fn explain(place: &OsStr, transcripts: Vec<Transcript>, counts: &mut Counts) {
    let history = History::open(place).unwrap();
    let log: Vec<Commit> = history.read().map(|entry| entry.unwrap().commit).collect();
    let verification = history.verify().unwrap();
    assert!(verification.is_ok(), "{verification:?}");
    counts.commits = log.len();

    let (mut hosts, mut queries) = (HashMap::new(), BTreeMap::<Position, Vec<Exchange>>::new());
    for Transcript { exchanges, killed_after } in transcripts {
        let mut exchanges = exchanges.into_iter();
        // `hello` is answered before any command is run.
        let Some(hello) = exchanges.next().and_then(|hello| hello.reply) else { continue };
        let mut commands = VecDeque::new();
        for exchange in exchanges {
            let reply = exchange.reply.as_ref().unwrap_or(&Value::Null);
            match (exchange.request["op"] == "task", reply["position"].as_u64()) {
                (true, Some(position)) => queries.entry(position).or_default().push(exchange),
                (true, None) => assert!(reply.is_null() || reply["code"] == "unknown-task", "{reply}"),
                (false, Some(position)) if reply["replayed"] == true => {
                    assert!(exchange.resent, "{} was replayed, and sent once", exchange.request);
                    expect_reply(&log[position as usize - 1], &exchange);
                    counts.replayed += 1;
                }
                (false, _) => commands.push_back(exchange),
            }
        }
        let id: HostId = hello["host"].as_str().unwrap().parse().unwrap();
        hosts.insert(id, (commands, killed_after));
    }

    verdicts(&log, counts);
    let (mut keys, mut state) = (HashSet::new(), State::default());
    for commit in &log {
        let (commands, killed_after) = hosts.get_mut(&commit.host).expect("a commit is from an unknown host");
        if commit.events.iter().any(|event| event.kind() == "host-died") {
            assert!(killed_after.is_some_and(|at| at < commit.position), "a live host died in {commit:?}");
        }
        if let Some(keyed) = &commit.keyed {
            assert!(keys.insert(&keyed.key), "{commit:?} happened twice");
        }
        if commit.request != 0 {
            // A command that was sent again and never answered may have been replayed, which leaves no commit.
            while commands
                .front()
                .is_some_and(|it| it.resent && it.reply.is_none() && !makes(it, &state, commit))
            {
                commands.pop_front();
            }
            let next = commands.front().unwrap_or_else(|| panic!("nobody asked for {commit:?}"));
            assert!(makes(next, &state, commit), "{} does not explain {commit:?}", next.request);
            assert!(commit.position > next.floor, "{commit:?} is before a reply that preceded it");
            expect_reply(commit, next);
            *(if commit.reply.is_some() { &mut counts.accepted } else { &mut counts.refused }) += 1;
            commands.pop_front();
        }
        state.apply(commit).unwrap();
        for query in queries.remove(&commit.position).unwrap_or_default() {
            assert!(commit.position >= query.floor, "{} got a stale answer", query.request);
            let task = state.task_info(&query.request["task"].as_str().unwrap().into()).unwrap();
            expect_fields(&json!(task), &query);
            counts.queries += 1;
        }
    }
    assert!(queries.is_empty(), "a query saw commits that the log lacks");
    for exchange in hosts.values().flat_map(|(commands, _)| commands) {
        assert_eq!(exchange.reply, None, "{} was answered, and is not in the log", exchange.request);
    }
}

/// Checks each verdict against the log.
pub fn verdicts(log: &[Commit], counts: &mut Counts) {
    let places: HashMap<_, _> =
        log.iter().map(|commit| ((commit.host, commit.request), commit.position)).collect();
    let mut classified = HashSet::new();
    for (host, event) in log.iter().flat_map(|commit| commit.events.iter().map(|event| (commit.host, event)))
    {
        if let Event::AppendClassified { request, verdict, found, .. } = event {
            let place = places.get(&(host, *request)).copied();
            let (truth, count) = match place {
                Some(_) => (Verdict::Exact, &mut counts.exact),
                None => (Verdict::Unchanged, &mut counts.unchanged),
            };
            assert_eq!((*verdict, *found), (truth, place), "request {request} of {host}");
            *count += usize::from(classified.insert((host, *request)));
        }
    }
}

/// Whether the rules make this commit of this command.
fn makes(exchange: &Exchange, state: &State, commit: &Commit) -> bool {
    let mut fields = exchange.request.as_object().unwrap().clone();
    let command = Command::from_fields(fields.remove("op").unwrap().as_str().unwrap(), fields).unwrap();
    let joined = commit.events.iter().find_map(|event| match event {
        Event::HostJoined { pid, machine, .. } => Some((*pid, machine.clone())),
        _ => None,
    });
    let mut caller = Host::new(commit.host, "host".into(), 0);
    (caller.pid, caller.machine) = joined.unwrap_or_default();
    let mut decision =
        batonlog_replay::decide(state, &caller, &command, &|| unreachable!("ids are given")).unwrap();
    let at = Moment { position: commit.position, time: commit.time };
    batonlog_replay::commit_of(&mut decision, at, commit.host, commit.request).as_ref() == Some(commit)
}

fn expect_reply(commit: &Commit, exchange: &Exchange) {
    match (&commit.reply, commit.events.last()) {
        (Some(reply), _) => {
            assert_eq!(json!(commit.keyed.as_ref().unwrap().key), exchange.request["key"]);
            expect_fields(&reply.to_json(), exchange);
            expect_fields(&json!({"ok": true, "position": commit.position}), exchange);
        }
        (None, Some(Event::Refused { code, .. })) => expect_fields(&json!({"code": code}), exchange),
        _ => panic!("{commit:?} is neither accepted nor refused"),
    }
}

fn expect_fields(expected: &Value, exchange: &Exchange) {
    let Some(reply) = &exchange.reply else { return };
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&reply[name], value, "`{name}` in {reply}, the reply to {}", exchange.request);
    }
}
