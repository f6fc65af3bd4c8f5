//! The profile queue, whose writes are the host's async functions. JavaScript keeps what they return or throw.

use std::time::Duration;

use batonlog::{MirrorOutcome, ProfileQueue, QueueError, Queued, TaskId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::Call;
use crate::failure::Failure;
use crate::ops::Host;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Limits {
    waiting_max: usize,
    timeout_ms: u64,
}

impl From<Limits> for ProfileQueue {
    fn from(limits: Limits) -> Self {
        Self::with_limits(limits.waiting_max, Duration::from_millis(limits.timeout_ms))
    }
}

pub fn enqueue(host: &Host, call: Call) {
    let write = writer(host, &call);
    let queued = host.queue.enqueue(move |_| drop(write(Value::Null)));
    reply_later(host, call, queued.map_err(Failure::from), |()| Value::Null);
}

pub fn mirror(host: &Host, call: Call) {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Mirror {
        task: TaskId,
    }
    let write = writer(host, &call);
    let queued = call.read().map_err(Failure::from).and_then(|Mirror { task }| {
        Ok(host.queue.mirror(&host.ledger, task, move |mirroring, _| write(json!(mirroring)).map(drop))?)
    });
    reply_later(host, call, queued, |outcome| match outcome {
        MirrorOutcome::Synchronized => "synchronized".into(),
        MirrorOutcome::Skipped => "skipped".into(),
        MirrorOutcome::Outdated => "outdated".into(),
        _ => "stale".into(),
    });
}

fn writer(host: &Host, call: &Call) -> impl FnOnce(Value) -> Result<Value, String> + use<> {
    let (host, outlet, id) = (host.clone(), call.outlet.clone(), call.id);
    move |input| outlet.ask(id, "write", input, |call| host.run(call))
}

/// The queue is bounded, and so are these threads.
fn reply_later<T: Send + 'static>(
    host: &Host,
    call: Call,
    queued: Result<Queued<T>, Failure>,
    value: fn(T) -> Value,
) {
    match queued {
        Ok(queued) => {
            host.apart(call, move |_, call| call.reply(queued.wait().map(value).map_err(QueueError::into)))
        }
        Err(failure) => call.reply(Err(failure)),
    }
}
