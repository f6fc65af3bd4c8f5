//! Opens the sockets to database servers, and lists those that are open, so that a forked child can let go of them.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::task::{Context, Poll};

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpSocket;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

const FREE: i32 = -1;

/// One place in a list that only grows. The list has no lock, since a fork could copy one while it is held.
struct Slot {
    descriptor: AtomicI32,
    next: OnceLock<Box<Slot>>,
}

static FIRST: Slot = Slot::new();

impl Slot {
    const fn new() -> Self {
        Self { descriptor: AtomicI32::new(FREE), next: OnceLock::new() }
    }
}

/// The descriptors of this process's connections to databases.
pub(crate) fn open_sockets() -> Vec<i32> {
    std::iter::successors(Some(&FIRST), |slot| slot.next.get().map(Box::as_ref))
        .map(|slot| slot.descriptor.load(Ordering::SeqCst))
        .filter(|descriptor| *descriptor != FREE)
        .collect()
}

/// Keeps a descriptor in the list.
struct Listed(&'static Slot);

impl Listed {
    fn new(stream: &impl Stream) -> Self {
        let (descriptor, mut slot) = (stream.descriptor(), &FIRST);
        while slot.descriptor.compare_exchange(FREE, descriptor, Ordering::SeqCst, Ordering::SeqCst).is_err()
        {
            slot = slot.next.get_or_init(|| Box::new(Slot::new()));
        }
        Self(slot)
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.descriptor.store(FREE, Ordering::SeqCst);
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {
    fn descriptor(&self) -> i32;
}

#[cfg(unix)]
impl<T: AsyncRead + AsyncWrite + Send + Unpin + std::os::fd::AsRawFd + 'static> Stream for T {
    fn descriptor(&self) -> i32 {
        self.as_raw_fd()
    }
}

/// Only Unix forks.
#[cfg(not(unix))]
impl Stream for tokio::net::TcpStream {
    fn descriptor(&self) -> i32 {
        FREE
    }
}

pub(super) struct Socket {
    /// Declared first, so that the number leaves the list before another file can be given it.
    _listed: Listed,
    stream: Box<dyn Stream>,
}

impl Socket {
    /// Connects to the one IP address or Unix socket that `route` names.
    pub async fn connect(route: &Config) -> io::Result<Self> {
        let port = route.get_ports().first().copied().unwrap_or(5432);
        match (route.get_hostaddrs().first(), route.get_hosts().first()) {
            (Some(&ip), _) => Self::connect_by_tcp(route, SocketAddr::new(ip, port)).await,
            #[cfg(unix)]
            (None, Some(Host::Unix(folder))) => {
                Ok(Self::new(tokio::net::UnixStream::connect(folder.join(format!(".s.PGSQL.{port}"))).await?))
            }
            (None, Some(Host::Tcp(_)) | None) => Err(io::ErrorKind::AddrNotAvailable.into()),
        }
    }

    async fn connect_by_tcp(route: &Config, address: SocketAddr) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        let stream = socket.connect(address).await?;
        stream.set_nodelay(true)?;
        let options = SockRef::from(&stream);
        #[cfg(target_os = "linux")]
        options.set_tcp_user_timeout(route.get_tcp_user_timeout().copied())?;
        if route.get_keepalives() {
            let mut keepalive = TcpKeepalive::new().with_time(route.get_keepalives_idle());
            if let Some(interval) = route.get_keepalives_interval() {
                keepalive = keepalive.with_interval(interval);
            }
            #[cfg(not(windows))]
            if let Some(retries) = route.get_keepalives_retries() {
                keepalive = keepalive.with_retries(retries);
            }
            options.set_tcp_keepalive(&keepalive)?;
        }
        Ok(Self::new(stream))
    }

    fn new(stream: impl Stream) -> Self {
        Self { _listed: Listed::new(&stream), stream: Box::new(stream) }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(task, into)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(task, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}
