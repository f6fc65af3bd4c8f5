//! One call from a binding. It is answered exactly once, whatever becomes of it.

use std::sync::Arc;

use crate::limits::LINE_BYTES_MAX;
use crate::protocol::{self, Fields, Op};
use crate::{Error, Refusal};
use batonlog_core::json::{self, from_fields};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::failure::{Answer, Failure};
use super::outlet::{Language, Outlet};

pub struct Call {
    outlet: Arc<Outlet>,
    pub(super) id: i64,
    pub(super) op: String,
    fields: String,
}

impl Call {
    pub(super) fn new(outlet: Arc<Outlet>, id: i64, op: String, fields: String) -> Self {
        outlet.expect(id);
        Self { outlet, id, op, fields }
    }

    /// Its fields, under the protocol's names.
    pub fn fields(&self) -> Result<Map<String, Value>, Refusal> {
        parse(&self.op, &self.fields).map(|fields| self.outlet.language.rename(fields))
    }

    pub(super) fn language(&self) -> &dyn Language {
        &*self.outlet.language
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        from_fields(&self.op, self.fields()?)
    }

    /// For a call whose texts go elsewhere than into the ledger, and so may have any length.
    pub fn read_unlimited<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        from_fields(&self.op, self.outlet.language.rename(object(&self.op, &self.fields)?))
    }

    /// Hands it on with the library's op of its name, or refuses it.
    pub(super) fn with_op(self, run: impl FnOnce(Op, Self)) {
        let op = self.fields().map_err(Error::from).and_then(|fields| match self.op.as_str() {
            "commits" => Op::commits(fields),
            op => Op::new(op, fields),
        });
        match op {
            Ok(op) => run(op, self),
            Err(error) => Self::reply(&self, Err(error.into())),
        }
    }

    /// Only the first reply counts.
    pub fn reply(&self, answer: Answer) {
        if self.outlet.forget(self.id) {
            self.outlet.language.tell(outcome(self.id, answer));
        }
    }
}

pub(super) fn parse(op: &str, fields: &str) -> Result<Map<String, Value>, Refusal> {
    if fields.len() > LINE_BYTES_MAX {
        let message = format!("`{op}` is over the limit of {LINE_BYTES_MAX} bytes");
        return Err(Refusal::bad_request(message, "Keep large text elsewhere, and send a reference."));
    }
    object(op, fields)
}

fn object(op: &str, fields: &str) -> Result<Map<String, Value>, Refusal> {
    let problem = match json::parse(fields) {
        Ok(Value::Object(fields)) => return Ok(fields),
        Ok(_) => format!("`{op}` takes one object"),
        Err(error) => format!("`{op}`: {error}"),
    };
    Err(Refusal::bad_request(problem, "Pass its fields as one plain object."))
}

/// The message that ends a call.
pub(super) fn outcome(id: i64, answer: Answer) -> Value {
    let (name, value) = answer.map_or_else(|Failure(error)| ("error", error), |value| ("value", value));
    let mut message = json!({"call": id});
    message[name] = value;
    message
}

impl protocol::Call for Call {
    fn number(&self) -> u64 {
        self.id as u64
    }

    fn reply(self, fields: crate::Result<Fields>) {
        Self::reply(&self, fields.and_then(Fields::whole).map_err(Failure::from));
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.outlet.is_wanted(self.id) {
            let cause = "batonlog panicked, or could not start a thread; see standard error";
            self.reply(Err(Error::OutcomeUnknown(cause.into()).into()));
        }
    }
}
