//! Erases and trims a ledger at random, and checks that it goes on answering as its untouched twin does.

use std::collections::{BTreeMap, BTreeSet};

use batonlog::command::{Erase, Kill, Trim};
use batonlog::{Command, EventFilter, History, Ledger, Position, Snapshot, TaskId};
use serde_json::{Value, json};

use super::workload::Workload;

/// What differs between any two runs, and the one field that an erasure changes.
const OF_THE_RUN: [&str; 10] =
    ["time", "created", "changed", "seen", "host", "owner_id", "id", "joined", "erased", "deadline"];

pub struct Twins<'a> {
    place: &'a str,
    open: &'a dyn Fn() -> Ledger,
    ledger: Ledger,
    twin: Ledger,
    workload: Workload,
    /// The texts that were sent, by the task that they belong to.
    texts: BTreeMap<String, Vec<String>>,
    erased: BTreeSet<String>,
    /// Tasks and handoffs that a trim has dropped.
    dropped: BTreeSet<TaskId>,
    keyed: Vec<Value>,
    first_kept: Position,
    sent: usize,
}

/// `stored` gives every byte that the ledger keeps. It says how many texts were erased, and how many ids dropped.
pub fn run(
    place: &str,
    open: &dyn Fn() -> Ledger,
    stored: &dyn Fn() -> Vec<u8>,
    seed: u64,
) -> (usize, usize) {
    let ledger = open();
    let twin = Ledger::options().name(&ledger.host().name).in_memory().unwrap();
    let (texts, erased, dropped, keyed) = Default::default();
    let workload = Workload::new(seed);
    let mut twins =
        Twins { place, open, ledger, twin, workload, texts, erased, dropped, keyed, first_kept: 1, sent: 0 };
    for round in 0..8 {
        (0..40).for_each(|_| twins.send_to_both());
        if round % 2 == 0 {
            twins.erase()
        } else {
            twins.trim()
        }
        twins.compare(seed);
        twins.expect_gone(&stored());
        if twins.workload.rng.bool() {
            twins.restart();
        }
    }
    (twins.erased.len(), twins.dropped.len())
}

impl Twins<'_> {
    fn send_to_both(&mut self) {
        let mut request = self.next_request();
        let named = |field: &str| request[field].as_str().map(String::from);
        if ["task", "parent", "child"]
            .iter()
            .filter_map(|field| named(field))
            .any(|id| self.dropped.contains(&*id))
        {
            return;
        }
        let owner = named("child").or(named("task")).unwrap_or_default();
        self.sent += 1;
        for field in ["title", "data", "result", "error", "reason", "note", "text", "key"] {
            if let Some(value) = request.get_mut(field) {
                let text = format!("<{field} {}>", self.sent);
                self.texts.entry(owner.clone()).or_default().extend((field != "key").then(|| text.clone()));
                *value = text.into();
            }
        }
        let accepted = self.expect_the_same_reply(&request);
        self.keyed.extend((accepted && request.get("key").is_some()).then_some(request));
    }

    fn next_request(&mut self) -> Value {
        let request = self.workload.request();
        let task = request.get("task").cloned().unwrap_or("t1".into());
        match self.workload.rng.u8(..24) {
            0 => json!({"op": "suspend", "task": task, "reason": ""}),
            1 => json!({"op": "send", "task": task, "text": ""}),
            2 => json!({"op": "progress", "task": task, "note": ""}),
            // Old trees end, so that there is something to drop.
            3..6 => json!({"op": "cancel", "task": format!("t{}", self.workload.rng.u8(1..60)), "all": true}),
            _ => request,
        }
    }

    fn expect_the_same_reply(&self, request: &Value) -> bool {
        let mut fields = request.as_object().unwrap().clone();
        let command = Command::from_fields(fields.remove("op").unwrap().as_str().unwrap(), fields).unwrap();
        let code = |error: batonlog::Error| error.code();
        let [ours, theirs] =
            [&self.ledger, &self.twin].map(|ledger| ledger.send(command.clone()).map_err(code));
        assert_eq!(ours, theirs, "{request}");
        ours.is_ok()
    }

    fn erase(&mut self) {
        let after = self.ledger.head().unwrap().position;
        let ids = [self.ledger.tasks(None).unwrap(), self.ledger.handoffs(None).unwrap()].concat();
        let rng = &mut self.workload.rng;
        let commands =
            Vec::from_iter((0..4).map(|_| Erase::new(rng.choice(&ids).unwrap()).all(rng.bool()).into()));
        self.ledger.send_all(commands).into_iter().for_each(|done| drop(done.unwrap()));
        for logged in self.ledger.events(EventFilter::new().kind("erased").after(after)).unwrap() {
            self.erased.extend(self.texts.remove(&**logged.event.task().unwrap()).unwrap_or_default());
        }
        self.keep_the_twin_level();
    }

    fn trim(&mut self) {
        let last = self.ledger.head().unwrap().position;
        let before = self.workload.rng.u64((self.first_kept + last) / 2..=last);
        let (tasks, handoffs) = (self.ledger.tasks(None).unwrap(), self.ledger.handoffs(None).unwrap());
        let count = self.ledger.send(Trim::new(before)).unwrap().tasks;
        self.first_kept = before;

        let now = self.twin.at(last).unwrap();
        let rows = now.rows(None).unwrap();
        let stays = |row: &&batonlog::TaskRow| {
            row.status() != batonlog::Status::Completed || row.changed().position >= before
        };
        let roots = BTreeSet::from_iter(rows.iter().filter(stays).map(|row| row.root()));
        let gone =
            Vec::from_iter(rows.iter().filter(|row| !roots.contains(row.root()) && tasks.contains(row.id())));
        assert_eq!(count, gone.len() as u64);
        self.dropped.extend(gone.iter().map(|row| row.id().clone()));
        let beneath = Vec::from_iter(
            handoffs.into_iter().filter(|child| self.dropped.contains(&now.handoff(child).unwrap().parent)),
        );
        self.dropped.extend(beneath);
        self.keep_the_twin_level();
    }

    /// Gives the twin a commit that changes nothing for each that it lacks.
    fn keep_the_twin_level(&self) {
        while self.twin.head().unwrap().position < self.ledger.head().unwrap().position {
            self.twin.send(Kill::new("nobody")).unwrap_err();
        }
    }

    fn restart(&mut self) {
        let next = self.twin.another_host(&self.twin.host().name).unwrap();
        self.ledger.close().and(self.twin.close()).unwrap();
        (self.ledger, self.twin) = ((self.open)(), next);
    }

    fn compare(&mut self, seed: u64) {
        let (head, scratch) = (self.ledger.head().unwrap(), tempfile::tempdir().unwrap());
        let (export, copy) = (scratch.path().join("export.jsonl"), scratch.path().join("copy"));
        assert_eq!(
            [batonlog::copy(self.place, &export), batonlog::copy(&export, &copy)],
            [Ok(head), Ok(head)]
        );
        self.expect_gone(&std::fs::read(&export).unwrap());
        let past = self.workload.rng.u64(self.first_kept..=head.position);
        for history in
            [History::open(self.place), History::open(&export), History::open(&copy)].map(Result::unwrap)
        {
            let verification = history.verify().unwrap();
            assert!(verification.is_ok() && verification.head == head, "seed {seed}: {verification:?}");
            assert_eq!(history.read().next().unwrap().unwrap().commit.position, self.first_kept);
            for position in [past, head.position] {
                let theirs = self.answers(&self.twin.at(position).unwrap(), true);
                assert_eq!(
                    self.answers(&history.at(position).unwrap(), false),
                    theirs,
                    "seed {seed}, at {position}"
                );
            }
        }
        for task in self.ledger.tasks(None).unwrap() {
            let about = EventFilter::new().task(&task);
            let (mut ours, theirs) =
                (self.ledger.events(about.clone()), self.twin.events(about.after(self.first_kept - 1)));
            ours.iter_mut().for_each(|events| events.retain(|logged| logged.event.kind() != "erased"));
            let [ours, theirs] = [(&self.ledger, ours), (&self.twin, theirs)]
                .map(|(ledger, events)| json!([ledger.task(&task).unwrap(), events.unwrap()]));
            assert_eq!(self.plain(ours, false), self.plain(theirs, true), "seed {seed}");
        }
        let is_kept = |request: &&Value| {
            let named = ["parent", "task", "child"].iter().find_map(|field| request[field].as_str());
            // A `prepare` that came to nothing has given up its key.
            named.is_some_and(|id| !self.dropped.contains(id)) && request["op"] != "prepare"
        };
        assert!(self.keyed.iter().filter(is_kept).all(|request| self.expect_the_same_reply(request)));
    }

    fn answers(&self, snapshot: &Snapshot, is_twin: bool) -> Value {
        let kept = |ids: Vec<TaskId>| ids.into_iter().filter(|id| !(is_twin && self.dropped.contains(id)));
        let tasks = kept(snapshot.tasks(None).unwrap()).map(|task| {
            let row = snapshot.row(&task).unwrap().unwrap();
            let refused = snapshot.last_refusal(&row).unwrap().map(|commit| commit.position);
            json!([snapshot.task(task).unwrap(), row.created().position, row.changed().position, refused])
        });
        let handoffs = kept(snapshot.handoffs(None).unwrap()).map(|child| snapshot.handoff(child).unwrap());
        let hosts = snapshot.joined().count();
        self.plain(
            json!([Vec::from_iter(tasks), Vec::from_iter(handoffs), snapshot.profiles().unwrap(), hosts]),
            is_twin,
        )
    }

    /// The twin's erased texts become null. So does empty text, which is what an event's `error` has for that.
    fn plain(&self, mut answer: Value, is_twin: bool) -> Value {
        let mut values = vec![&mut answer];
        while let Some(value) = values.pop() {
            if value.as_str().is_some_and(|text| text.is_empty() || is_twin && self.erased.contains(text)) {
                *value = Value::Null;
            }
            match value {
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => {
                    fields.retain(|name, _| !OF_THE_RUN.contains(&name.as_str()));
                    values.extend(fields.values_mut());
                }
                _ => {}
            }
        }
        answer
    }

    fn expect_gone(&self, stored: &[u8]) {
        let stored = String::from_utf8_lossy(stored);
        assert!(stored.contains(&*self.ledger.host().name), "these are not the ledger's bytes");
        assert_eq!(self.erased.iter().find(|text| stored.contains(*text)), None);
    }
}
