//! The calls that use the profile queue, whose writes are callbacks. The binding keeps what a write returns or
//! throws.

use crate::protocol::op::only_field;
use crate::{MirrorOutcome, QueueError, Queued, TaskId};
use serde_json::{Value, json};

use super::call::Call;
use super::context::PortContext;
use super::error::CallError;

pub fn enqueue(host: &PortContext, call: Call) {
    let write = writer(host, &call);
    let queued = host.queue.enqueue(move |_| drop(write(Value::Null)));
    reply_later(host, call, queued.map_err(CallError::from), |()| Value::Null);
}

pub fn mirror(host: &PortContext, call: Call) {
    let task = call.fields().and_then(|fields| only_field!(&call.op, fields, task: TaskId));
    let write = writer(host, &call);
    let queued = task.map_err(CallError::from).and_then(|task| {
        Ok(host.queue.mirror(&host.ledger, task, move |mirroring, _| write(json!(mirroring)).map(drop))?)
    });
    reply_later(host, call, queued, |outcome| match outcome {
        MirrorOutcome::Synchronized => "synchronized".into(),
        MirrorOutcome::Skipped => "skipped".into(),
        MirrorOutcome::Outdated => "outdated".into(),
        MirrorOutcome::Stale(_) => "stale".into(),
    });
}

fn writer(host: &PortContext, call: &Call) -> impl FnOnce(Value) -> Result<Value, String> + use<> {
    let (host, id) = (host.clone(), call.id);
    move |input| host.call_back(id, "write", input)
}

/// Waits for a queued write on a new thread. The queue is bounded, so the number of these threads is too.
fn reply_later<T: Send + 'static>(
    host: &PortContext,
    call: Call,
    queued: Result<Queued<T>, CallError>,
    value: fn(T) -> Value,
) {
    match queued {
        Ok(queued) => {
            host.spawn(call, move |_, call| call.reply(queued.wait().map(value).map_err(QueueError::into)))
        }
        Err(failure) => call.reply(Err(failure)),
    }
}
