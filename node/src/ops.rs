//! The calls that the protocol does not have.

use crate::call::Call;
use crate::host::Host;
use crate::{queue, store, zoo};

/// Runs any call on this thread. One that may wait is only begun.
pub fn run(host: &Host, call: Call) {
    match own(&call) {
        Some(run) => run(host, call),
        None => call.with_op(|op, call| host.runner.run(op, call)),
    }
}

/// What a call does, unless it is the library's to run.
pub fn own(call: &Call) -> Option<fn(&Host, Call)> {
    Some(match call.op.as_str() {
        "enqueue" => queue::enqueue,
        "mirror" => queue::mirror,
        "close_queue" => {
            |host, call| host.apart(call, |host, call| call.reply(Ok(host.queue.close().into())))
        }
        "hand_off" => |host, call| call.reply(store::hand_off(host, &call)),
        "recover" => |host, call| call.reply(store::recover(host, &call)),
        "serialized" => |host, call| call.reply(store::serialized(host, &call)),
        "import_zoo" => |host, call| call.reply(zoo::import(&host.ledger, &call)),
        #[cfg(debug_assertions)]
        "panic" => |_, _call| panic!("a test asked for a panic"),
        _ => return None,
    })
}
