//! The calls that use the host's store or a parent's turn. The store's methods are callbacks, which this thread
//! waits for.

use crate::command::Delegate;
use crate::protocol::op::only_field;
use crate::{Delegation, HostStore, Observed, TaskId, TaskRecord};
use batonlog_core::Fields;
use serde_json::{Value, json};

use super::call::Call;
use super::callbacks::GONE;
use super::context::PortContext;
use super::error::CallResult;

struct CallbackStore<'a>(&'a PortContext, &'a Call);

impl CallbackStore<'_> {
    fn run(&self, name: &str, input: Value) -> Result<Value, String> {
        match self.0.call_back(self.1.id, name, input) {
            // The host has gone. Unwinding leaves the handoff in doubt, whereas an error would have its record
            // judged unreadable.
            Err(error) if error == GONE => std::panic::resume_unwind(Box::new(error)),
            result => result,
        }
    }
}

impl HostStore for CallbackStore<'_> {
    type Error = String;

    fn read(&self, task: &TaskId) -> Observed<TaskRecord> {
        match self.run("read", json!(task)) {
            Ok(Value::Object(record)) => {
                Fields::from(record).read("read").map_or(Observed::Unreadable, Observed::Record)
            }
            Ok(word) if word == "missing" => Observed::Missing,
            _ => Observed::Unreadable,
        }
    }

    fn write_delegation(&self, delegation: &Delegation) -> Result<(), String> {
        self.run("write_delegation", json!(delegation)).map(drop)
    }

    fn discard_child(&self, parent: &TaskId, child: &TaskId) -> Result<(), String> {
        self.run("discard_child", json!({"parent": parent, "child": child})).map(drop)
    }
}

pub fn hand_off(host: &PortContext, call: &Call) -> CallResult {
    let (delegate, store): (Delegate, _) = (call.read()?, CallbackStore(host, call));
    Ok(match &call.fields()?.take(&call.op, "catalog")? {
        Some(Value::Object(catalog)) => json!(host.ledger.hand_off_with(&store, delegate, catalog)?),
        _ => json!(host.ledger.hand_off(&store, delegate)?),
    })
}

pub fn recover(host: &PortContext, call: &Call) -> CallResult {
    let dry_run = only_field!(&call.op, call.fields()?, dry_run: Option<bool>)? == Some(true);
    let store = CallbackStore(host, call);
    Ok(json!(if dry_run { host.ledger.recover_dry_run(&store) } else { host.ledger.recover(&store) }?))
}

/// Runs the host's `work` callback in a parent's turn. The binding keeps what the work returns or throws.
pub fn serialized(host: &PortContext, call: &Call) -> CallResult {
    let parent = only_field!(&call.op, call.fields()?, parent: TaskId)?;
    let _ = host.ledger.serialized(parent, || CallbackStore(host, call).run("work", Value::Null));
    Ok(Value::Null)
}
