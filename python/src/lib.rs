//! The native half of the Python package: the library's port, and the command.
//!
//! Whatever may wait, if only for a lock, runs without the GIL.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use batonlog::protocol::port::{self, Language};
use pyo3::prelude::*;
use serde_json::Value;

struct PyChannel {
    receive: Py<PyAny>,
    is_open: AtomicBool,
}

impl Language for PyChannel {
    fn name(&self) -> &'static str {
        "python"
    }

    fn deliver(&self, message: Value) -> bool {
        let message = message.to_string();
        let deliver = |py: Python<'_>| {
            self.receive.call1(py, (message,)).map_err(|error| error.write_unraisable(py, None)).is_ok()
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
        let channel = Arc::new(PyChannel { receive, is_open: AtomicBool::new(true) });
        let port = port::Port::new(channel.clone(), beside.map(|beside| &*beside.port), Arc::new(|_| None))?;
        Ok(Self { channel, port: Arc::new(port), process: std::process::id() })
    }

    fn send(&self, py: Python<'_>, id: i64, op: String, fields: String, within: Option<i64>) {
        py.detach(|| self.port.send(id, op, fields, within));
    }

    fn run(&self, py: Python<'_>, op: &str, fields: &str) -> String {
        py.detach(|| self.port.run(op, fields).to_string())
    }

    fn answer(&self, py: Python<'_>, callback: i64, result: String) {
        py.detach(|| self.port.finish_callback(callback, result));
    }

    fn confirm(&self, id: i64) {
        self.port.confirm(id);
    }

    fn cancel(&self, py: Python<'_>, id: i64) {
        py.detach(|| self.port.cancel(id));
    }

    /// Ends the host as a death would, unless it has left.
    fn release(&self, py: Python<'_>) {
        self.channel.is_open.store(false, Ordering::Release);
        py.detach(|| self.port.die());
    }
}

#[pyfunction]
fn database_ports(py: Python<'_>, place: &str) -> Option<Vec<u16>> {
    // An error is ignored here, because opening the ledger will report what is wrong with the place.
    py.detach(|| port::database_ports(place).unwrap_or(Some(Vec::new())))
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
    module.add("GONE", port::GONE)?;
    module.add_function(wrap_pyfunction!(database_ports, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
