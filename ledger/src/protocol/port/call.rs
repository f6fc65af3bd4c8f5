//! A call from a binding. Every call gets exactly one reply, even if it is dropped by a panic.

use std::sync::Arc;

use crate::limits::LINE_BYTES_MAX;
use crate::protocol::op::Op;
use crate::protocol::reply::ReplyBody;
use crate::protocol::runner::Responder;
use crate::protocol::unseen;
use crate::threads::lock;
use crate::{Error, Ledger, Refusal};
use batonlog_core::Fields;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::binding::{Binding, Language};
use super::error::{CallError, CallResult};

pub struct Call {
    binding: Arc<Binding>,
    pub(super) id: i64,
    pub(super) op: String,
    fields: String,
}

impl Call {
    pub(super) fn new(binding: Arc<Binding>, id: i64, op: String, fields: String) -> Self {
        lock(&binding.pending).insert(id);
        Self { binding, id, op, fields }
    }

    /// The call's fields, under the protocol's names.
    pub fn fields(&self) -> Result<Fields<'_>, Refusal> {
        parse(&*self.binding.language, &self.op, &self.fields)
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        self.fields()?.read(&self.op)
    }

    /// Like [`read`](Self::read) with no size limit, for a call whose texts do not go into the ledger.
    pub fn read_unlimited<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        self.fields_unlimited()?.read(&self.op)
    }

    /// The call's fields, with no size limit.
    pub fn fields_unlimited(&self) -> Result<Fields<'_>, Refusal> {
        parse_unlimited(&*self.binding.language, &self.op, &self.fields)
    }

    /// Parses the call as an op of the protocol and gives it to `run`, or replies with a refusal.
    pub(super) fn with_op(self, ledger: &Ledger, run: impl FnOnce(Op, Responder)) {
        let op = self.fields().map_err(Error::from).and_then(|fields| match self.op.as_str() {
            "commits" => Op::commits(fields),
            op => Op::new(op, fields),
        });
        let number = self.id as u64;
        let claimer = (self.op == "claim").then(|| ledger.clone());
        let reply = move |body: crate::Result<ReplyBody>| {
            // The tasks are noted before the reply goes, so that a cancellation at any later moment finds them.
            let taken = unseen::taken_by(&body);
            if !taken.is_empty() {
                lock(&self.binding.unconfirmed).insert(self.id, taken);
            }
            let is_delivered = self.deliver(body.and_then(ReplyBody::into_json).map_err(CallError::from));
            if let Some(ledger) = claimer.filter(|_| !is_delivered) {
                self.binding.give_back(&ledger, self.id);
            }
        };
        match op {
            Ok(op) => run(op, Responder { number, may_be_overtaken: true, reply: Box::new(reply) }),
            Err(error) => reply(Err(error)),
        }
    }

    /// Sends the reply, unless the call already has one or was cancelled.
    pub fn reply(&self, result: CallResult) {
        self.deliver(result);
    }

    /// Like [`reply`](Self::reply), and says whether the host took the reply.
    fn deliver(&self, result: CallResult) -> bool {
        let is_pending = lock(&self.binding.pending).remove(&self.id);
        is_pending && self.binding.language.deliver(outcome(self.id, result))
    }
}

pub(super) fn parse<'a>(language: &dyn Language, op: &str, fields: &'a str) -> Result<Fields<'a>, Refusal> {
    if fields.len() > LINE_BYTES_MAX {
        let message = format!("`{op}` is over the limit of {LINE_BYTES_MAX} bytes");
        return Err(Refusal::bad_request(message, "Keep large text elsewhere, and send a reference."));
    }
    parse_unlimited(language, op, fields)
}

fn parse_unlimited<'a>(language: &dyn Language, op: &str, fields: &'a str) -> Result<Fields<'a>, Refusal> {
    let hint = "Pass its fields as one plain object.";
    let refuse =
        |problem| Refusal::bad_request(format!("`{op}` takes one object, and this is {problem}"), hint);
    Ok(Fields::parse(fields).map_err(refuse)?.renamed(|name| language.rename(name)))
}

/// The message that ends a call.
pub(super) fn outcome(id: i64, result: CallResult) -> Value {
    let (name, value) = result.map_or_else(|CallError(error)| ("error", error), |value| ("value", value));
    let mut message = json!({"call": id});
    message[name] = value;
    message
}

impl Drop for Call {
    fn drop(&mut self) {
        if lock(&self.binding.pending).contains(&self.id) {
            let cause = "batonlog panicked, or could not start a thread; see standard error";
            self.reply(Err(Error::OutcomeUnknown(cause.into()).into()));
        }
    }
}
