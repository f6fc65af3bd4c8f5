//! The parameters of a statement. Each Rust type names its type in SQL, which saves asking the server first.

use std::time::SystemTime;

use tokio_postgres::types::{ToSql, Type};

pub(super) type Values<'a> = &'a [&'a dyn Value];

pub(super) trait Value: Sync {
    fn typed(&self) -> (&(dyn ToSql + Sync), Type);
}

macro_rules! values {
    ($($sql:ident: $($rust:ty),+;)+) => {$($(
        impl Value for $rust {
            fn typed(&self) -> (&(dyn ToSql + Sync), Type) {
                (self, Type::$sql)
            }
        }
    )+)+};
}

values! {
    BOOL: bool;
    INT4: i32;
    INT8: i64;
    INT8_ARRAY: &[i64];
    TEXT: &str, String;
    TEXT_ARRAY: &[String];
    TIMESTAMPTZ: SystemTime;
    TIMESTAMPTZ_ARRAY: Vec<SystemTime>;
    BYTEA: &[u8], Vec<u8>;
    BYTEA_ARRAY: Vec<&[u8]>, Vec<Vec<u8>>;
}
