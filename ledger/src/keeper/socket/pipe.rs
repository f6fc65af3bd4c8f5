//! One end of a named pipe, with what a socket has and a blocking pipe lacks: timeouts, and a shutdown that wakes a reader.

use std::future::{pending, poll_fn};
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use interprocess::os::windows::named_pipe::pipe_mode::Bytes;
use interprocess::os::windows::named_pipe::tokio::DuplexPipeStream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::windows::named_pipe::NamedPipeClient;
use tokio::runtime::{Builder, Handle};

use crate::threads::lock;

pub(crate) struct Stream(Arc<Mutex<Pipe>>);

struct Pipe {
    end: PipeEnd,
    reading: Direction,
    writing: Direction,
}

enum PipeEnd {
    Accepted(DuplexPipeStream<Bytes>),
    Connected(NamedPipeClient),
}

#[derive(Default)]
struct Direction {
    timeout: Option<Duration>,
    is_shut: bool,
    waiter: Option<Waker>,
}

impl Stream {
    pub(super) fn accepted(pipe: DuplexPipeStream<Bytes>) -> Self {
        Self::of(PipeEnd::Accepted(pipe))
    }

    pub(super) fn connected(pipe: NamedPipeClient) -> Self {
        Self::of(PipeEnd::Connected(pipe))
    }

    fn of(end: PipeEnd) -> Self {
        Self(Arc::new(Mutex::new(Pipe { end, reading: Direction::default(), writing: Direction::default() })))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self(self.0.clone()))
    }

    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        lock(&self.0).reading.timeout = timeout;
        Ok(())
    }

    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        lock(&self.0).writing.timeout = timeout;
        Ok(())
    }

    /// The other end learns of a shutdown only once this one is dropped.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        let Pipe { reading, writing, .. } = &mut *lock(&self.0);
        for (way, _) in [(reading, Shutdown::Write), (writing, Shutdown::Read)]
            .into_iter()
            .filter(|(_, spared_by)| how != *spared_by)
        {
            way.is_shut = true;
            way.waiter.take().into_iter().for_each(Waker::wake);
        }
        Ok(())
    }
}

impl Read for &Stream {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        let (mut to, timeout) = (ReadBuf::new(to), lock(&self.0).reading.timeout);
        let read = poll_fn(|context| {
            let Pipe { end, reading, .. } = &mut *lock(&self.0);
            reading.waiter = Some(context.waker().clone());
            match end {
                _ if reading.is_shut => Poll::Ready(Ok(())),
                PipeEnd::Accepted(pipe) => Pin::new(pipe).poll_read(context, &mut to),
                PipeEnd::Connected(pipe) => Pin::new(pipe).poll_read(context, &mut to),
            }
        });
        wait(read, timeout).map(|()| to.filled().len())
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let timeout = lock(&self.0).writing.timeout;
        let written = poll_fn(|context| {
            let Pipe { end, writing, .. } = &mut *lock(&self.0);
            writing.waiter = Some(context.waker().clone());
            match end {
                _ if writing.is_shut => Poll::Ready(Err(ErrorKind::BrokenPipe.into())),
                PipeEnd::Accepted(pipe) => Pin::new(pipe).poll_write(context, bytes),
                PipeEnd::Connected(pipe) => Pin::new(pipe).poll_write(context, bytes),
            }
        });
        wait(written, timeout)
    }

    /// A pipe's own flush would wait for the other end to read.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Stream {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        (&*self).read(to)
    }
}

impl Drop for PipeEnd {
    fn drop(&mut self) {
        // What was written stays readable. The crate would keep the pipe open until a paused host had read it.
        if let Self::Accepted(pipe) = self {
            pipe.assume_flushed();
        }
    }
}

/// The one thread that hears when the process's pipes are ready.
pub(super) fn reactor() -> io::Result<&'static Handle> {
    static REACTOR: OnceLock<Handle> = OnceLock::new();
    static STARTING: Mutex<()> = Mutex::new(());
    let _starting = lock(&STARTING);
    if let Some(reactor) = REACTOR.get() {
        return Ok(reactor);
    }
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let reactor = runtime.handle().clone();
    thread::Builder::new().name("batonlog-pipes".into()).spawn(move || runtime.block_on(pending::<()>()))?;
    Ok(REACTOR.get_or_init(|| reactor))
}

/// Not tokio's `block_on`, which panics if the host calls from a runtime of its own.
pub(super) fn wait<T>(work: impl Future<Output = io::Result<T>>, timeout: Option<Duration>) -> io::Result<T> {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (began, waker) = (Instant::now(), Arc::new(Unpark(thread::current())).into());
    let mut work = pin!(tokio::task::unconstrained(work));
    loop {
        if let Poll::Ready(done) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
            return done;
        }
        match timeout {
            Some(timeout) => {
                thread::park_timeout(timeout.checked_sub(began.elapsed()).ok_or(ErrorKind::TimedOut)?)
            }
            None => thread::park(),
        }
    }
}
