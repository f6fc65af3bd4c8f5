//! Reads a request that may come from a newer release.
//!
//! A field that this release lacks is as good as left out if it is null. Anything else is refused by name.

use std::io;

use batonlog_core::{Command, Refusal};
use rmpv::Value;
use serde::de::DeserializeOwned;

use super::wire::{self, DEPTH_MAX};
use crate::engine::request::Request;

pub(super) enum Understood {
    /// Of a batch, only the commands before the first that this release cannot read.
    Request(Request),
    /// The first command of a batch is refused. The host sends the others again.
    NotTheCommand(Refusal),
    Nothing(Refusal),
}

/// It fails only on bytes that are no request of any release.
pub(super) fn understand(mut bytes: &[u8]) -> io::Result<Understood> {
    if let Ok(request) = wire::decode(bytes) {
        return Ok(Understood::Request(request));
    }
    let mut request =
        rmpv::decode::read_value_with_max_depth(&mut bytes, DEPTH_MAX).map_err(wire::invalid)?;
    let (name, fields) = variant(&mut request).ok_or_else(|| wire::invalid("not a request"))?;
    match (name.as_str(), fields) {
        ("ask", Some(query)) => {
            if let Err(refusal) = read::<crate::query::Query>(query) {
                return Ok(Understood::Nothing(refusal));
            }
        }
        ("submit", Some(Value::Map(fields))) => {
            let commands = fields.iter_mut().find(|(name, _)| name.as_str() == Some("commands"));
            let Some((_, Value::Array(commands))) = commands else {
                return Err(wire::invalid("not a batch"));
            };
            let refused = |(at, command)| Some((at, read::<Command>(command).err()?));
            match commands.iter_mut().enumerate().find_map(refused) {
                Some((0, refusal)) => return Ok(Understood::NotTheCommand(refusal)),
                Some((at, _)) => commands.truncate(at),
                None => {}
            }
        }
        _ => {}
    }
    Ok(read(&mut request).map_or_else(Understood::Nothing, Understood::Request))
}

/// Reads an enum's variant, once its null fields have been taken out.
fn read<T: DeserializeOwned>(value: &mut Value) -> Result<T, Refusal> {
    let (name, fields) = variant(value).unwrap_or_default();
    if let Some(Value::Map(fields)) = fields {
        fields.retain(|(_, value)| !value.is_nil());
    }
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).expect("a Vec takes any bytes");
    wire::decode(&bytes).map_err(|why| {
        Refusal::bad_request(
            format!("the ledger's keeper is of an older release, and cannot read `{name}`: {why}"),
            "Close the older release's hosts, so that a newer one keeps the ledger, and send it again.",
        )
    })
}

/// Its name, as the protocol spells it, and what it holds.
fn variant(value: &mut Value) -> Option<(String, Option<&mut Value>)> {
    let (name, fields) = match value {
        Value::Map(entries) => entries.first_mut().map(|(name, fields)| (&*name, Some(fields)))?,
        name => (&*name, None),
    };
    Some((name.as_str()?.to_lowercase(), fields))
}
