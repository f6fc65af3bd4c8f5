//! A port's worker thread. The worker opens the ledger, and then dispatches each call in order: to the protocol, or
//! to one of the ops that only ports have.

use std::sync::Arc;
use std::sync::mpsc::Receiver;

use crate::Ledger;
use crate::protocol::dispatcher::Dispatcher;

use super::call::Call;
use super::context::{PortContext, PortState};
use super::{queue, store};
use crate::threads::catch_panic;

pub enum WorkerMessage {
    Call(Call),
    /// A cancellation goes through the worker's channel too, so that it cannot overtake its call.
    Cancel(i64),
}

pub fn serve(sent: &Receiver<WorkerMessage>, port: Arc<PortState>, beside: Option<Ledger>) {
    let Ok(WorkerMessage::Call(call)) = sent.recv() else { return };
    let host = match PortContext::open(&call, port, beside, run) {
        Ok(host) => host,
        Err(failure) => return call.reply(Err(failure)),
    };
    host.port.ledger.get_or_init(|| host.ledger.clone());
    call.reply(Ok(serde_json::json!(host.ledger.host())));
    let mut dispatcher = Dispatcher::new(host.runner.clone());
    while let Ok(first) = sent.recv() {
        for sent in [first].into_iter().chain(sent.try_iter()) {
            // A call that a panic drops replies with an error from its `Drop`.
            let _ = catch_panic(|| match sent {
                WorkerMessage::Call(call) => take(&mut dispatcher, &host, call),
                WorkerMessage::Cancel(id) => {
                    host.runner.cancel(id as u64);
                    host.port.binding.give_back(&host.ledger, id);
                }
            });
        }
        let _ = catch_panic(|| dispatcher.flush());
    }
}

fn take(dispatcher: &mut Dispatcher, host: &PortContext, call: Call) {
    if port_op(host, &call).is_none() {
        return call.with_op(&host.ledger, |op, call| dispatcher.take(op, call));
    }
    dispatcher.flush();
    let takes_a_turn = matches!(call.op.as_str(), "hand_off" | "serialized");
    match takes_a_turn.then(|| call.fields().ok()?.take(&call.op, "parent").ok()?).flatten() {
        Some(parent) => {
            let host = host.clone();
            dispatcher.run_on_side_queue(parent, move || run(&host, call));
        }
        _ if call.op == "recover" => host.spawn(call, run),
        _ => run(host, call),
    }
}

/// Runs any call on this thread. A call that may wait is only begun.
fn run(host: &PortContext, call: Call) {
    match port_op(host, &call) {
        Some(run) => run(host, call),
        None => call.with_op(&host.ledger, |op, call| host.runner.run(op, call)),
    }
}

/// The handler of an op that only ports have, or `None` for an op of the protocol.
fn port_op(host: &PortContext, call: &Call) -> Option<fn(&PortContext, Call)> {
    Some(match call.op.as_str() {
        "enqueue" => queue::enqueue,
        "mirror" => queue::mirror,
        "close_queue" => {
            |host, call| host.spawn(call, |host, call| call.reply(Ok(host.queue.close().into())))
        }
        "hand_off" => |host, call| call.reply(store::hand_off(host, &call)),
        "recover" => |host, call| call.reply(store::recover(host, &call)),
        "serialized" => |host, call| call.reply(store::serialized(host, &call)),
        #[cfg(debug_assertions)]
        "panic" => |_, _call| panic!("a test asked for a panic"),
        op if (host.port.extra)(op).is_some() => |host, call| {
            (host.port.extra)(&call.op).into_iter().for_each(|run| call.reply(run(&host.ledger, &call)));
        },
        _ => return None,
    })
}
