//! The profile queue, whose writes are the host's own functions. The binding keeps what they return or throw.

use crate::{MirrorOutcome, QueueError, Queued, TaskId};
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::Call;
use super::failure::Failure;
use super::host::Host;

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
        MirrorOutcome::Stale(_) => "stale".into(),
    });
}

fn writer(host: &Host, call: &Call) -> impl FnOnce(Value) -> Result<Value, String> + use<> {
    let (host, id) = (host.clone(), call.id);
    move |input| host.ask(id, "write", input)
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
