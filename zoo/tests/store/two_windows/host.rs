//! The extension in two windows. A step makes one call of a hand-back, or does one thing that a person or a model does.

use std::collections::BTreeMap;
use std::time::Duration;

use batonlog::command::{Delegate, Start, Switch};
use batonlog::{Code, Intent, Ledger};
use batonlog_zoo::{Profiles, Window, WindowError};
use fastrand::Rng;
use serde_json::json;

use super::expected::{Expected, Task};
use crate::zoo_fixture::{Fixture, RECORD};

const PROFILES: [&str; 3] = ["big", "small", "local"];
const MODES: [&str; 3] = ["orchestrator", "code", "debug"];
const DEPTH_MAX: usize = 3;

/// The call that a window is about to make in a hand-back.
enum Next {
    Complete { hands_back: bool },
    StartParent(String),
    Write(String),
    Take,
}

/// The one task that a window has open. Saving it overwrites the stored conversation with the one in memory.
struct Open {
    task: String,
    conversation: Vec<String>,
    is_asking: bool,
}

struct Host {
    ledger: Ledger,
    window: Window,
    open: Option<Open>,
    next: Option<Next>,
    selected: &'static str,
    /// A parent that has delegated, and whose last save has yet to land.
    late_save: Option<String>,
}

pub struct World {
    rng: Rng,
    hosts: Vec<Host>,
    /// A host that only looks, and keeps a ledger in memory alive.
    observer: Ledger,
    store: Fixture,
    on_disk: bool,
    conversations: BTreeMap<String, Vec<String>>,
    mappings: BTreeMap<&'static str, &'static str>,
    is_locked: bool,
    expected: Expected,
    trace: Vec<String>,
    pub reached: Vec<&'static str>,
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.trace.join("\n"));
        }
    }
}

impl World {
    pub fn new(rng: Rng, on_disk: bool) -> Self {
        // Each write of a record is flushed, which is nearly free where there is a file system in memory.
        let store =
            Fixture { root: tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap() };
        let folder = Window::ledger_in(store.tasks().parent().unwrap());
        let mut world = Self {
            trace: vec![format!("run {}", rng.get_seed())],
            rng,
            hosts: Vec::new(),
            observer: if on_disk { Ledger::open(folder).unwrap() } else { Ledger::in_memory() },
            store,
            on_disk,
            conversations: BTreeMap::new(),
            mappings: BTreeMap::from([("code", "small")]),
            is_locked: false,
            expected: Expected::default(),
            reached: Vec::new(),
        };
        world.hosts = vec![world.new_host(), world.new_host()];
        world
    }

    fn new_host(&self) -> Host {
        let storage = self.store.tasks().parent().unwrap().to_owned();
        let ledger = match self.on_disk {
            true => Ledger::open(Window::ledger_in(&storage)).unwrap(),
            false => self.observer.another_host("window").unwrap(),
        };
        let window = Window::new(storage, ledger.clone()).unwrap();
        assert_eq!(window.recover().unwrap().problems, []);
        Host { ledger, window, open: None, next: None, selected: PROFILES[0], late_save: None }
    }

    pub fn step(&mut self) {
        let at = self.rng.usize(..2);
        if self.rng.u8(..3) == 0 {
            self.save_late(at);
        }
        let is_busy = self.hosts[at].next.is_some();
        let open = self.hosts[at].open.as_ref().map(|open| (open.task.clone(), open.is_asking));
        match (self.rng.u8(..100), open) {
            (0..3, _) => self.end_window(at, false),
            (3..7, _) => self.end_window(at, true),
            (7..22, _) if is_busy => self.end_window(at, true),
            _ if is_busy => self.hand_back(at),
            (7..10, _) => self.change_settings(at),
            (10..14, _) => self.abandon(at),
            (14..16, _) => self.start_root(at),
            (16..30, _) | (_, None) => match self.pick_task() {
                Some(task) => self.open(at, &task),
                None => self.start_root(at),
            },
            (30..36, _) => self.stop(at),
            (36..65, Some((task, true))) => self.leave_prompt(at, &task),
            (_, Some((task, true))) => self.answer(at, &task),
            (36..46, Some((task, _))) => self.ask(at, &task),
            (46..52, Some((task, _))) => self.switch(at, &task),
            (52..80, Some((task, _))) if self.expected.depth(&task) < DEPTH_MAX => self.delegate(at, &task),
            (_, Some((task, _))) => self.attempt_completion(at, &task),
        }
        self.check();
    }

    /// Closes both windows, opens each task that is owed a result, and reads every conversation.
    pub fn finish(&mut self) {
        (0..2).for_each(|at| self.end_window(at, false));
        let owed = self.expected.0.iter().filter(|(_, task)| task.owed.is_some());
        for task in Vec::from_iter(owed.map(|(id, _)| id.clone())) {
            self.open(0, &task);
            while self.hosts[0].next.is_some() {
                self.hand_back(0);
            }
        }
        for (id, task) in &self.expected.0 {
            let results = self.conversations.get(id).into_iter().flatten().filter(|said| *said != "turn");
            assert_eq!(Vec::from_iter(results.cloned()), task.results, "the conversation of {id}");
        }
    }

    fn check(&self) {
        let open = [0, 1].map(|at| self.running(at));
        assert!(open[0].is_none() || open[0] != open[1], "{open:?} runs in both windows");
        for (host, task) in self.hosts.iter().zip(open).filter_map(|(host, task)| Some((host, task?))) {
            let record = self.store.record(&task);
            assert_eq!(
                self.observer.task(task.as_str()).unwrap().owner_id,
                Some(host.ledger.host().id),
                "{task}"
            );
            assert_eq!(self.status(&task), "active", "{task}");
            assert_eq!(record["apiConfigName"], self.expected.0[&task].profile, "{task}");
        }
    }

    fn running(&self, at: usize) -> Option<String> {
        self.hosts[at].open.as_ref().map(|open| open.task.clone())
    }

    fn status(&self, task: &str) -> String {
        self.store.record(task)["status"].as_str().unwrap_or("active").into()
    }

    /// The extension's test of whether a parent may be given this child's result.
    fn record_awaits(&self, parent: &str, child: &str) -> bool {
        matches!(&*self.status(parent), "delegated" | "active")
            && self.store.record(parent)["awaitingChildId"] == child
    }

    fn note(&mut self, at: usize, what: String) {
        self.trace.push(format!("window {at}: {what}"));
    }

    fn reach(&mut self, case: &'static str, is_reached: bool) {
        self.reached.extend(is_reached.then_some(case));
    }

    fn profiles(&self, at: usize) -> Profiles {
        let saved = BTreeMap::from(PROFILES.map(|name| (name, json!({"id": name, "apiProvider": "mock"}))));
        let profiles = json!({
            "currentApiConfigName": self.hosts[at].selected, "apiConfigs": saved,
            "modeApiConfigs": self.mappings, "locked": self.is_locked,
        });
        Profiles::from_json(&profiles).unwrap()
    }

    /// The profile that `task`, or a child of it, should get in `mode`.
    fn profile_in(&self, task: &str, mode: &str) -> &'static str {
        let base = &self.expected.0[task];
        self.mappings
            .get(mode)
            .copied()
            .filter(|_| !self.is_locked && mode != base.mode)
            .unwrap_or(base.profile)
    }

    /// Mostly a task that is part of a delegation, since that is where the trouble is.
    fn pick_task(&mut self) -> Option<String> {
        let (any, expected) = (self.rng.u8(..5) == 0, &self.expected);
        let is_linked = |id: &str, task: &Task| {
            task.awaits.is_some()
                || task.owed.is_some()
                || expected.is_untaken(id)
                || expected.waiting_parent(id).is_some()
        };
        let tasks = expected.0.iter().filter(|(id, task)| any || is_linked(id, task));
        self.rng.choice(Vec::from_iter(tasks.map(|(id, _)| id.clone())))
    }

    fn new_id(&self) -> String {
        format!("t{}", self.expected.0.len())
    }

    /// Runs a task from its stored conversation, under the profile that the ledger gave.
    fn run(&mut self, at: usize, task: &str, profile: Option<&str>) {
        let chosen = self.expected.0[task].profile;
        assert_eq!(profile, Some(chosen), "the profile of {task}");
        let conversation = self.conversations.get(task).cloned().unwrap_or_default();
        self.hosts[at].selected = chosen;
        self.hosts[at].open = Some(Open { task: task.into(), conversation, is_asking: false });
    }

    fn say(&mut self, at: usize, text: &str) {
        let open = self.hosts[at].open.as_mut().unwrap();
        open.conversation.push(text.into());
        self.conversations.insert(open.task.clone(), open.conversation.clone());
    }

    fn start_root(&mut self, at: usize) {
        self.stop(at);
        let (task, mode) = (self.new_id(), MODES[self.rng.usize(..3)]);
        self.note(at, format!("start {task}"));
        let start = Start::new().task(task.as_str()).title("Ship it").mode(mode);
        let running = self.hosts[at].window.start_with(start, Some(&self.profiles(at))).unwrap();
        self.expected
            .0
            .insert(task.clone(), Task { mode, profile: self.hosts[at].selected, ..Task::default() });
        self.run(at, &task, running.context.profile.as_deref());
    }

    /// Opens a task. A refusal is right only if the other window works in its chain, or its own result is not taken.
    fn open(&mut self, at: usize, task: &str) {
        self.stop(at);
        self.note(at, format!("open {task}"));
        let refusal = match self.running(1 - at) {
            Some(other) if other == task => {
                Some((Code::AlreadyOwned, "refused a task that the other window runs"))
            }
            Some(other) if self.expected.beneath(task).contains(&other) => {
                Some((Code::ChildRunning, "refused a task above the other window's"))
            }
            Some(other) if self.expected.beneath(&other).iter().any(|child| child == task) => {
                Some((Code::AlreadyOwned, "refused a task beneath the other window's"))
            }
            _ if self.expected.is_untaken(task) => {
                Some((Code::Unread, "refused a child whose result is not taken"))
            }
            _ => None,
        };
        match (self.hosts[at].window.start_with(Start::new().task(task), Some(&self.profiles(at))), refusal) {
            (Err(error), Some((code, case))) if code_of(&error) == Some(code) => self.reach(case, true),
            (Ok(running), None) => {
                let expected = self.expected.task(task);
                expected.was_left_asking = false;
                let owed = expected.owed.clone().map(|(_, result, _)| result);
                let differs = expected.parent.is_some() && expected.profile != self.hosts[at].selected;
                self.reach("resumed a child under a profile that is not selected", differs);
                self.run(at, task, running.context.profile.as_deref());
                let untaken = running.untaken.map(|untaken| untaken.result.unwrap());
                assert_eq!(untaken, owed, "the result that {task} is owed");
                self.hosts[at].next = untaken.map(Next::Write);
            }
            (got, wanted) => panic!("opening {task} gave {got:?}, and the refusal due was {wanted:?}"),
        }
    }

    fn stop(&mut self, at: usize) {
        if let Some(Open { task, .. }) = self.hosts[at].open.take() {
            self.note(at, format!("stop {task}"));
            self.hosts[at].window.stop(&task).unwrap();
        }
    }

    fn ask(&mut self, at: usize, task: &str) {
        self.note(at, format!("ask in {task}"));
        self.say(at, "turn");
        self.hosts[at].window.await_approval(task, Some("npm test?")).unwrap();
        self.hosts[at].open.as_mut().unwrap().is_asking = true;
    }

    fn answer(&mut self, at: usize, task: &str) {
        self.note(at, format!("answer in {task}"));
        let running =
            self.hosts[at].window.start_with(Start::new().task(task), Some(&self.profiles(at))).unwrap();
        assert_eq!(
            (running.untaken, running.context.profile.as_deref()),
            (None, Some(self.expected.0[task].profile))
        );
        self.hosts[at].open.as_mut().unwrap().is_asking = false;
    }

    /// The window goes while a prompt is open, and the person turns to the task's parent.
    fn leave_prompt(&mut self, at: usize, task: &str) {
        let dies = self.rng.bool();
        self.end_window(at, dies);
        if let Some(parent) = self.expected.waiting_parent(task) {
            self.open(at, &parent);
        }
    }

    fn change_settings(&mut self, at: usize) {
        self.mappings.insert(MODES[self.rng.usize(1..3)], PROFILES[self.rng.usize(..3)]);
        self.is_locked = self.rng.u8(..4) == 0;
        self.hosts[at].selected = PROFILES[self.rng.usize(..3)];
        self.note(at, format!("map {:?}, locked {}", self.mappings, self.is_locked));
    }

    fn switch(&mut self, at: usize, task: &str) {
        let (switch, mode, profile) = if self.rng.bool() {
            let profile = PROFILES[self.rng.usize(..3)];
            (Switch::new(task).profile(Intent::set(profile)), self.expected.0[task].mode, profile)
        } else {
            let mode = MODES[self.rng.usize(..3)];
            (Switch::new(task).mode(mode), mode, self.profile_in(task, mode))
        };
        self.note(at, format!("switch {task} to {mode} on {profile}"));
        let switched = self.hosts[at].window.switch(switch, &self.profiles(at)).unwrap();
        assert_eq!(switched.choice.context.profile.as_deref(), Some(profile));
        let expected = self.expected.task(task);
        (expected.mode, expected.profile, self.hosts[at].selected) = (mode, profile, profile);
    }

    /// No other window works beneath a task that is open, so a delegation must always go through.
    fn delegate(&mut self, at: usize, parent: &str) {
        let (child, mode) = (self.new_id(), MODES[self.rng.usize(..3)]);
        self.note(at, format!("delegate from {parent} to {child} in {mode}"));
        self.say(at, "turn");
        let delegate = Delegate::new(parent).child(child.as_str()).title("Help").mode(mode);
        let handed = self.hosts[at].window.delegate_with(delegate, Some(&self.profiles(at))).unwrap();
        assert!(handed.run.is_some());

        let severed = self.expected.sever_beneath(parent);
        self.reach("delegated past a dead chain", severed.len() > 1);
        let was_asking = severed.iter().any(|task| self.expected.0[task].was_left_asking);
        self.reach("delegated past a child that was asking", was_asking);
        let profile = self.profile_in(parent, mode);
        self.expected
            .0
            .insert(child.clone(), Task { parent: Some(parent.into()), mode, profile, ..Task::default() });
        let expected = self.expected.task(parent);
        (expected.awaits, expected.was_saved_late) = (Some(child.clone()), false);
        self.run(at, &child, handed.context.profile.as_deref());
        self.hosts[at].late_save = self.rng.bool().then(|| parent.into());
    }

    /// A save that began before its task delegated writes `active` back, if the extension's table of transitions
    /// allows that, and keeps the other fields.
    fn save_late(&mut self, at: usize) {
        let Some(task) = self.hosts[at].late_save.take() else { return };
        if self.status(&task) == "delegated" {
            self.note(at, format!("save {task} late"));
            let mut record = self.store.record(&task);
            record["status"] = "active".into();
            self.store.write(&format!("{task}/{RECORD}"), record.to_string());
            self.expected.task(&task).was_saved_late = true;
        }
    }

    /// The extension decides from the records alone whether a result goes to a parent.
    fn attempt_completion(&mut self, at: usize, task: &str) {
        self.note(at, format!("attempt to complete {task}"));
        self.say(at, "turn");
        let hands_back = matches!(&*self.status(task), "active" | "interrupted")
            && self.store.record(task)["parentTaskId"]
                .as_str()
                .is_some_and(|parent| self.record_awaits(parent, task));
        assert_eq!(hands_back, self.expected.waiting_parent(task).is_some(), "whether {task} hands back");
        self.hosts[at].next = Some(Next::Complete { hands_back });
    }

    fn hand_back(&mut self, at: usize) {
        match self.hosts[at].next.take().unwrap() {
            Next::Complete { hands_back } => self.complete(at, hands_back),
            Next::StartParent(parent) => self.open(at, &parent),
            Next::Write(result) => {
                self.note(at, format!("write {result}"));
                // The extension replaces a copy only in the last message.
                let conversation = &mut self.hosts[at].open.as_mut().unwrap().conversation;
                let is_repeat = conversation.last() == Some(&result);
                conversation.truncate(conversation.len() - usize::from(is_repeat));
                self.reach("replaced a copy of the result", is_repeat);
                self.say(at, &result);
                self.hosts[at].next = Some(Next::Take);
            }
            Next::Take => {
                let task = self.running(at).unwrap();
                self.note(at, format!("take in {task}"));
                self.hosts[at].window.take(&task).unwrap();
                let (.., from) = self.expected.task(&task).owed.take().unwrap();
                self.reach("took a result", true);
                self.reach("took a result from the other window", from != at);
            }
        }
    }

    fn complete(&mut self, at: usize, hands_back: bool) {
        let task = self.hosts[at].open.take().unwrap().task;
        let result = format!("result {} of {task}", self.trace.len());
        self.note(at, format!("complete {task}"));
        let parent = self.expected.waiting_parent(&task);
        // The extension tests the parent's record again, since the approval took time.
        let recorded = self.store.record(&task)["parentTaskId"].as_str().map(String::from);
        assert_eq!(recorded.filter(|parent| hands_back && self.record_awaits(parent, &task)), parent);
        let completion = self.hosts[at].window.complete(&task, Some(&result)).unwrap();
        assert_eq!(completion.parent.as_deref(), parent.as_deref());
        assert_eq!(self.status(&task), "completed");

        let still_waited = !self.expected.sever_beneath(&task).is_empty();
        let was_done =
            self.expected.0.values().any(|other| other.results.iter().any(|it| it.ends_with(&task)));
        let Some(parent) = parent else {
            return self.reach("finished a severed child", self.expected.depth(&task) > 0 && !was_done);
        };
        self.reach("handed back from a task that still waited", still_waited);
        self.reach("handed back after a late save", self.expected.0[&parent].was_saved_late);
        let expected = self.expected.task(&parent);
        (expected.awaits, expected.owed) = (None, Some((task, result.clone(), at)));
        expected.results.push(result);
        self.hosts[at].next = Some(Next::StartParent(parent));
    }

    /// The person tries to give up a child that its parent waits for, perhaps from a screen that is out of date.
    fn abandon(&mut self, at: usize) {
        let Some(parent) = self.pick_task() else { return };
        let Some(child) = self.expected.0[&parent].awaits.clone() else { return };
        self.note(at, format!("abandon {child}"));
        let chain = self.expected.beneath(&parent);
        let is_running = (0..2).filter_map(|at| self.running(at)).any(|task| chain.contains(&task));
        let refusal = self.hosts[at].window.abandon(&child).err().map(|error| code_of(&error));
        assert_eq!(refusal, is_running.then_some(Some(Code::ChildRunning)));
        self.reach("refused to abandon a running chain", is_running);
        if !is_running {
            self.expected.sever_beneath(&parent);
            self.reach("abandoned a child", true);
        }
    }

    /// Reloads or kills a window, and opens another in its place.
    fn end_window(&mut self, at: usize, dies: bool) {
        self.note(at, if dies { "die" } else { "reload" }.into());
        let (open, next) = (self.hosts[at].open.take(), self.hosts[at].next.take());
        self.reach("ended before the parent started", matches!(next, Some(Next::StartParent(_))));
        self.reach("ended before the result was written", matches!(next, Some(Next::Write(_))));
        self.reach("ended before the result was taken", matches!(next, Some(Next::Take)));
        let Host { ledger, window, .. } = &self.hosts[at];
        if !dies {
            window.leave().unwrap();
        }
        if dies && self.on_disk {
            ledger.die();
        } else {
            ledger.clone().close().unwrap();
        }
        if let Some(Open { task, is_asking, .. }) = open {
            let is_free = (0..6000).any(|_| {
                let is_free = self.observer.task(task.as_str()).unwrap().owner.is_none();
                std::thread::sleep(Duration::from_millis(if is_free { 0 } else { 5 }));
                is_free
            });
            assert!(is_free, "{task} is still owned");
            self.expected.task(&task).was_left_asking = is_asking;
            self.reach("died with a task", dies);
        }
        self.hosts[at] = self.new_host();
    }
}

fn code_of(error: &WindowError) -> Option<Code> {
    match error {
        WindowError::Ledger(error) => error.refusal().map(|refusal| refusal.code),
        _ => None,
    }
}
