//! Hands replies to an event loop in batches, so that the ledger's threads never wait for the GIL.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Replies {
    /// The messages, each followed by a comma. The pipe holds one byte while there are any.
    text: Mutex<String>,
    reader: io::PipeReader,
    writer: io::PipeWriter,
}

impl Replies {
    pub fn put(&self, message: &str) {
        let mut text = lock(&self.text);
        let is_first = text.is_empty();
        text.extend([message, ","]);
        drop(text);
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
        Ok(Self(Arc::new(Replies { text: Mutex::default(), reader, writer })))
    }

    /// The descriptor that is readable while there are replies.
    #[cfg(unix)]
    fn fileno(&self) -> i32 {
        std::os::fd::AsRawFd::as_raw_fd(&self.0.reader)
    }

    /// Takes every reply, as a JSON array.
    fn take(&self) -> PyResult<String> {
        let mut text = lock(&self.0.text);
        if text.pop().is_some() {
            (&self.0.reader).read_exact(&mut [0])?;
        }
        Ok(format!("[{}]", std::mem::take(&mut *text)))
    }
}
