//! The JSON Schema of each type that writes its own JSON. The others derive theirs.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Balance, Catalog, Data, Digest, HostId, Labels, Name, Observed, TaskId, Text, Time, Usd};

/// The schemas of an op's request and reply.
pub struct Shape {
    pub op: &'static str,
    /// Makes the request's schema, written out in full.
    pub request: fn(&mut SchemaGenerator) -> Schema,
    /// Makes a reference to the reply's schema.
    pub reply: fn(&mut SchemaGenerator) -> Schema,
}

impl Shape {
    pub fn of<Request: JsonSchema, Reply: JsonSchema>(op: &'static str) -> Self {
        Self { op, request: Request::json_schema, reply: SchemaGenerator::subschema_for::<Reply> }
    }
}

/// The fields that a row of spending has for what it is grouped by.
pub struct Group;

macro_rules! schemas {
    ($($($name:ident),+ => $schema:tt)*) => {$($(
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )+)*};
}

schemas! {
    TaskId, Name, Text, HostId, Digest => {"type": "string"}
    Time => {"type": "string", "format": "date-time"}
    Usd, Balance => {"type": "number"}
    Labels => {"type": "object", "additionalProperties": {"type": "string"}}
    Data => {"title": "Json"}
    Catalog => {"title": "Catalog", "type": "object"}
    Group => {
        "type": "object",
        "properties": {
            "model": {"type": ["string", "null"]}, "mode": {"type": ["string", "null"]},
            "profile": {"type": ["string", "null"]}, "root": {"type": ["string", "null"]},
            "day": {"type": ["string", "null"]},
        },
        "patternProperties": {"^label:": {"type": ["string", "null"]}},
    }
}

impl<R: JsonSchema> JsonSchema for Observed<R> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Observed{}", R::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<R>(), {"enum": ["missing", "unreadable"]}]})
    }
}
