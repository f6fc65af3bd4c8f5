//! Hands replies to an event loop in batches, so that the ledger's threads never wait for the GIL.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use serde_json::Value;

use crate::json;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Replies {
    /// The pipe holds one byte while there are any messages.
    messages: Mutex<Vec<Value>>,
    reader: io::PipeReader,
    writer: io::PipeWriter,
}

impl Replies {
    pub fn put(&self, message: Value) {
        let mut messages = lock(&self.messages);
        let is_first = messages.is_empty();
        messages.push(message);
        drop(messages);
        if is_first {
            // The pipe is empty and its reader is open, so this cannot fail.
            let _ = (&self.writer).write_all(&[0]);
        }
    }
}

/// The replies that one event loop has yet to take.
#[pyclass(frozen)]
pub struct Inbox(pub Arc<Replies>);

#[pymethods]
impl Inbox {
    #[new]
    fn new() -> PyResult<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self(Arc::new(Replies { messages: Mutex::default(), reader, writer })))
    }

    /// The descriptor that is readable while there are replies.
    #[cfg(unix)]
    fn fileno(&self) -> i32 {
        std::os::fd::AsRawFd::as_raw_fd(&self.0.reader)
    }

    /// Takes every reply, as a list.
    fn take<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let messages = std::mem::take(&mut *lock(&self.0.messages));
        if !messages.is_empty() {
            (&self.0.reader).read_exact(&mut [0])?;
        }
        json::to_python(py, &Value::Array(messages))
    }
}
