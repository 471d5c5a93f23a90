//! A connected socket or named pipe, which two threads may share.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use tgrepd_proto::Home;

#[derive(Clone)]
pub(crate) struct Socket(Arc<system::Stream>);

impl Socket {
    /// Nothing is sent to a socket that another user put in our daemon's place.
    pub(crate) fn connect(home: &Home, timeout: Duration) -> io::Result<Socket> {
        let stream = system::Stream::connect(home, timeout)?;
        if !stream.is_ours()? {
            let why = "the socket belongs to another user";
            return Err(io::Error::new(ErrorKind::PermissionDenied, why));
        }
        Ok(Socket(Arc::new(stream)))
    }

    /// For reads.
    pub(crate) fn set_timeout(&self, timeout: Duration) {
        self.0.set_timeout(timeout);
    }

    /// Also releases a thread that is blocked in writing to it.
    pub(crate) fn close(&self) {
        self.0.close();
    }

    /// Kills whoever listens at the other end. The system names that process, and could not have
    /// given its number to another while the connection stands.
    pub(crate) fn kill_listener(&self, home: &Home) -> io::Result<u32> {
        // Under socket activation the system names the service manager instead.
        let is_daemon = |pid: &u32| {
            std::fs::read_to_string(home.pid_file())
                .is_ok_and(|text| text.trim().parse() == Ok(*pid))
        };
        let pid = self.0.listener_pid().filter(is_daemon).ok_or_else(|| {
            io::Error::other(
                "the daemon does not answer, and its process is not known; end it by hand",
            )
        })?;
        system::kill(pid).map(|()| pid)
    }
}

pub(crate) fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
