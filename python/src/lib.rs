//! The native half of the Python package: the library's port, and the command.
//!
//! Whatever may wait, if only for a lock, runs without the GIL.

mod inbox;
mod json;

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use batonlog::protocol::port::{self, Language};
use pyo3::prelude::*;
use serde_json::Value;

use self::inbox::{Inbox, Replies, lock};

struct PyChannel {
    /// Given up at the end, since it holds the port in a cycle that Python's collector cannot see.
    receive: Mutex<Option<Py<PyAny>>>,
    is_open: AtomicBool,
    /// The calls whose replies go to an inbox, and not to `receive`.
    inboxes: Mutex<HashMap<i64, Arc<Replies>>>,
}

impl Language for PyChannel {
    fn name(&self) -> &'static str {
        "python"
    }

    fn deliver(&self, message: Value) -> bool {
        let inbox = message["call"].as_i64().and_then(|call| lock(&self.inboxes).remove(&call));
        if let Some(inbox) = inbox {
            inbox.put(message);
            return self.is_open.load(Ordering::Acquire);
        }
        let deliver = |py: Python<'_>| {
            let receive = lock(&self.receive).as_ref().map(|receive| receive.clone_ref(py));
            receive.is_some_and(|receive| {
                let called = json::to_python(py, &message).and_then(|message| receive.call1(py, (message,)));
                called.map_err(|error| error.write_unraisable(py, None)).is_ok()
            })
        };
        self.is_open.load(Ordering::Acquire) && Python::try_attach(deliver) == Some(true)
    }
}

/// Connects one Python host to its ledger. See [`port::Port`].
#[pyclass(frozen)]
struct Port {
    channel: Arc<PyChannel>,
    port: Arc<port::Port>,
    process: u32,
}

/// A forked child has none of the ledger's threads, and a host that it closed would be its parent's.
impl Drop for Port {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.port.clone());
        }
    }
}

#[pymethods]
impl Port {
    #[new]
    fn new(receive: Py<PyAny>, beside: Option<&Self>) -> PyResult<Self> {
        let channel = Arc::new(PyChannel {
            receive: Mutex::new(Some(receive)),
            is_open: AtomicBool::new(true),
            inboxes: Mutex::default(),
        });
        let port = port::Port::new(channel.clone(), beside.map(|beside| &*beside.port), Arc::new(|_| None))?;
        Ok(Self { channel, port: Arc::new(port), process: std::process::id() })
    }

    fn send(&self, py: Python<'_>, id: i64, op: String, fields: String, within: Option<i64>) {
        py.detach(|| self.port.send(id, op, fields, within));
    }

    /// Sends a call that has no callbacks. Its reply goes to the inbox.
    fn send_for(
        &self,
        py: Python<'_>,
        inbox: &Inbox,
        id: i64,
        op: String,
        fields: String,
        within: Option<i64>,
    ) {
        lock(&self.channel.inboxes).insert(id, inbox.0.clone());
        self.send(py, id, op, fields, within);
    }

    fn run<'py>(&self, py: Python<'py>, op: &str, fields: &str) -> PyResult<Bound<'py, PyAny>> {
        json::to_python(py, &py.detach(|| self.port.run(op, fields)))
    }

    /// See [`json::write_request`]. It is a method so that a forked child calls its own copy of this module.
    fn write_plain(&self, fields: &Bound<'_, PyAny>) -> Option<String> {
        json::write_request(fields)
    }

    fn answer(&self, py: Python<'_>, callback: i64, result: String) {
        py.detach(|| self.port.finish_callback(callback, result));
    }

    fn confirm(&self, id: i64) {
        self.port.confirm(id);
    }

    fn cancel(&self, py: Python<'_>, id: i64) {
        lock(&self.channel.inboxes).remove(&id);
        py.detach(|| self.port.cancel(id));
    }

    /// Ends the host as a death would, unless it has left.
    fn release(&self, py: Python<'_>) {
        self.channel.is_open.store(false, Ordering::Release);
        py.detach(|| self.port.die());
        let receive = lock(&self.channel.receive).take();
        drop(receive);
    }
}

#[pyfunction]
fn database_sockets() -> Vec<i32> {
    port::database_sockets()
}

#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    let code = py.detach(|| batonlog_cli::main(arguments));
    // An `ExitCode` can only be compared.
    (0..u8::MAX).find(|number| ExitCode::from(*number) == code).unwrap_or(u8::MAX)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Port>()?;
    module.add_class::<Inbox>()?;
    module.add("GONE", port::GONE)?;
    module.add_function(wrap_pyfunction!(database_sockets, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
