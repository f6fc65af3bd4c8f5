//! What each call does.

use std::time::{Duration, Instant};

use batonlog::{Command, Done, Ledger, Name, Position, ProfileQueue, Refusal, Reply, TaskId, protocol};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::{Answer, Call};
use crate::failure::{Failure, from_protocol};
use crate::queue::Limits;
use crate::{queue, store, thread, zoo};

/// How often a wait asks whether it is still wanted.
const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Host {
    pub ledger: Ledger,
    pub queue: ProfileQueue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Open {
    place: Option<String>,
    name: Option<Name>,
    create: Option<bool>,
    timeout_ms: Option<u64>,
    profile_queue: Option<Limits>,
}

impl Host {
    pub fn open(call: &Call, beside: Option<Ledger>) -> Result<Self, Failure> {
        let Open { place, name, create, timeout_ms, profile_queue } = call.read()?;
        let mut options = Ledger::options().create(create.unwrap_or(true));
        if let Some(timeout_ms) = timeout_ms {
            options = options.timeout(Duration::from_millis(timeout_ms));
        }
        let name = name.unwrap_or_else(|| "node".into());
        let ledger = match (beside, place) {
            (Some(ledger), _) => ledger.another_host(name),
            (None, _) if call.op == "in_memory" => options.name(name).in_memory(),
            (None, place) => options.name(name).open(place.unwrap_or_default()),
        }?;
        Ok(Self { ledger, queue: profile_queue.map(ProfileQueue::from).unwrap_or_default() })
    }

    /// Runs a call on this thread. One that only waits gets a thread of its own.
    pub fn run(&self, call: Call) {
        let answer = match call.op.as_str() {
            "wait" => return self.apart(call, |host, call| call.reply(host.wait(&call))),
            "commits" => return self.apart(call, |host, call| call.reply(host.commits(&call))),
            "events" if call.fields().is_ok_and(|fields| fields.contains_key("wait_ms")) => {
                return self.apart(call, |host, call| call.reply(host.answer(&call)));
            }
            "enqueue" => return queue::enqueue(self, call),
            "mirror" => return queue::mirror(self, call),
            "close_queue" => return self.apart(call, |host, call| call.reply(Ok(host.queue.close().into()))),
            "hand_off" => store::hand_off(self, &call),
            "recover" => store::recover(self, &call),
            "serialized" => store::serialized(self, &call),
            "import_zoo" => zoo::import(&self.ledger, &call),
            "close" => self.ledger.close().map(|()| Value::Null).map_err(Failure::from),
            #[cfg(debug_assertions)]
            "panic" => panic!("a test asked for a panic"),
            _ => self.answer(&call),
        };
        call.reply(answer);
    }

    pub fn apart(&self, call: Call, work: impl FnOnce(&Self, Call) + Send + 'static) {
        let host = self.clone();
        // With no thread the call is dropped, and says so.
        let _ = thread().spawn(move || work(&host, call));
    }

    fn answer(&self, call: &Call) -> Answer {
        let mut request = call.fields()?;
        request.insert("op".into(), call.op.clone().into());
        from_protocol(protocol::answer(&self.ledger, request.into(), &|| call.is_wanted()))
    }

    fn wait(&self, call: &Call) -> Answer {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Wait {
            task: TaskId,
            run: u64,
            timeout_ms: Option<u64>,
        }
        let (Wait { task, run, timeout_ms }, began) = (call.read()?, Instant::now());
        loop {
            let left =
                timeout_ms.map_or(Duration::MAX, Duration::from_millis).saturating_sub(began.elapsed());
            let wake = self.ledger.wait(&task, run, left.min(LOOK_EVERY))?;
            if wake.is_some() || left <= LOOK_EVERY || !call.is_wanted() {
                return Ok(json!(wake));
            }
        }
    }

    /// Waits for the next commit, and gives it with those behind it, as many as JavaScript parses in a moment.
    fn commits(&self, call: &Call) -> Answer {
        const PAGE_BYTES: usize = 512 << 10;
        #[derive(Deserialize)]
        struct Commits {
            after: Position,
        }
        let mut subscription = self.ledger.subscribe(call.read::<Commits>()?.after);
        let (mut page, mut bytes) = (Vec::new(), 0);
        while bytes < PAGE_BYTES && call.is_wanted() {
            match subscription.next_within(if page.is_empty() { LOOK_EVERY } else { Duration::ZERO }) {
                Ok(Some(batonlog::Commit { position, time, host, events, .. })) => {
                    let commit = json!({"position": position, "time": time, "host": host, "events": events});
                    bytes += commit.to_string().len();
                    page.push(commit);
                }
                // An error comes again with the next page.
                _ if !page.is_empty() => break,
                none => drop(none?),
            }
        }
        Ok(page.into())
    }
}

pub fn command(call: &Call) -> Result<Command, Refusal> {
    Command::from_fields(&call.op, call.fields()?)
}

pub fn accepted(done: batonlog::Result<Done<Reply>>) -> Answer {
    let done = done?;
    let mut reply = done.reply.to_json();
    (reply["position"], reply["replayed"]) = (done.position.into(), done.replayed.into());
    Ok(reply)
}
