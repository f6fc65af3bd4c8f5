//! The calls that the protocol does not have.

use super::call::Call;
use super::host::Host;
use super::{queue, store};

/// Runs any call on this thread. One that may wait is only begun.
pub fn run(host: &Host, call: Call) {
    match own(host, &call) {
        Some(run) => run(host, call),
        None => call.with_op(|op, call| host.runner.run(op, call)),
    }
}

/// What a call does, unless it is the library's to run.
pub fn own(host: &Host, call: &Call) -> Option<fn(&Host, Call)> {
    Some(match call.op.as_str() {
        "enqueue" => queue::enqueue,
        "mirror" => queue::mirror,
        "close_queue" => {
            |host, call| host.apart(call, |host, call| call.reply(Ok(host.queue.close().into())))
        }
        "hand_off" => |host, call| call.reply(store::hand_off(host, &call)),
        "recover" => |host, call| call.reply(store::recover(host, &call)),
        "serialized" => |host, call| call.reply(store::serialized(host, &call)),
        #[cfg(debug_assertions)]
        "panic" => |_, _call| panic!("a test asked for a panic"),
        op if (host.extra)(op).is_some() => |host, call| {
            (host.extra)(&call.op).into_iter().for_each(|run| call.reply(run(&host.ledger, &call)));
        },
        _ => return None,
    })
}
