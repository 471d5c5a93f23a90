//! A connected socket, which two threads may share.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use interprocess::ConnectWaitMode;
use interprocess::local_socket::{ConnectOptions, Stream, prelude::*};
use tgrepd_proto::Home;

#[derive(Clone)]
pub(crate) struct Socket(Arc<Stream>);

impl Socket {
    /// Nothing is sent to a socket that another user put in our daemon's place.
    pub(crate) fn connect(home: &Home, timeout: Duration) -> io::Result<Socket> {
        let options = ConnectOptions::new()
            .name(home.socket_name()?)
            .wait_mode(ConnectWaitMode::Timeout(timeout));
        let stream = options.connect_sync()?;
        #[cfg(unix)]
        if stream.peer_creds()?.euid() != Some(rustix::process::geteuid().as_raw()) {
            return Err(io::Error::new(
                ErrorKind::PermissionDenied,
                "the socket belongs to another user",
            ));
        }
        Ok(Socket(Arc::new(stream)))
    }

    /// Named pipes have no timeouts.
    pub(crate) fn set_timeout(&self, timeout: Option<Duration>) {
        let _ = self.0.set_recv_timeout(timeout);
    }

    /// Also releases a thread that is blocked in writing to it.
    pub(crate) fn close(&self) {
        #[cfg(unix)]
        {
            let Stream::UdSocket(stream) = &*self.0;
            let _ = stream.inner().shutdown(std::net::Shutdown::Both);
        }
    }

    /// Kills whoever listens at the other end. The system names that process, and could not have
    /// given its number to another while the connection stands.
    pub(crate) fn kill_listener(&self) -> io::Result<u32> {
        #[cfg(target_os = "linux")]
        if let Some(pid) = self.0.peer_creds()?.pid().and_then(rustix::process::Pid::from_raw) {
            rustix::process::kill_process(pid, rustix::process::Signal::KILL)?;
            return Ok(pid.as_raw_pid() as u32);
        }
        Err(io::Error::other(
            "the daemon does not answer, and its process is not known; end it by hand",
        ))
    }
}

pub(crate) fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
