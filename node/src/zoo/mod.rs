//! The calls about Zoo Code, which the library's port does not have.

mod failure;
mod import;
mod window;

use std::sync::{Arc, OnceLock};

use batonlog::protocol::port::ExtraOps;

pub fn calls() -> ExtraOps {
    let opened = Arc::new(OnceLock::new());
    Arc::new(move |op| {
        if op == "import_zoo" {
            return Some(Box::new(import::run));
        }
        let (op, opened) = (op.strip_prefix("zoo.")?.to_owned(), opened.clone());
        Some(Box::new(move |ledger, call| window::run(&opened, &op, ledger, call)))
    })
}
