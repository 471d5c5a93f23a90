//! The client's end of a Unix socket.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use interprocess::ConnectWaitMode;
use interprocess::local_socket::{self, ConnectOptions, prelude::*};
use rustix::process::{Pid, Signal};
use tgrepd_proto::Home;

pub(super) struct Stream(local_socket::Stream);

impl Stream {
    pub(super) fn connect(home: &Home, timeout: Duration) -> io::Result<Stream> {
        let options = ConnectOptions::new().name(home.socket_name()?);
        options.wait_mode(ConnectWaitMode::Timeout(timeout)).connect_sync().map(Stream)
    }

    pub(super) fn is_ours(&self) -> io::Result<bool> {
        Ok(self.0.peer_creds()?.euid() == Some(rustix::process::geteuid().as_raw()))
    }

    pub(super) fn set_timeout(&self, timeout: Duration) {
        let _ = self.0.set_recv_timeout(Some(timeout));
    }

    pub(super) fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.0).read(buffer)
    }

    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        (&self.0).write(bytes)
    }

    pub(super) fn close(&self) {
        let local_socket::Stream::UdSocket(stream) = &self.0;
        let _ = stream.inner().shutdown(std::net::Shutdown::Both);
    }

    #[cfg(not(target_os = "macos"))]
    pub(super) fn listener_pid(&self) -> Option<u32> {
        self.0.peer_creds().ok()?.pid()?.try_into().ok()
    }

    #[cfg(target_os = "macos")]
    pub(super) fn listener_pid(&self) -> Option<u32> {
        let local_socket::Stream::UdSocket(stream) = &self.0;
        let socket = std::os::fd::AsRawFd::as_raw_fd(stream.inner());
        let (mut pid, mut size) = (0u32, size_of::<u32>() as libc::socklen_t);
        let place = (&raw mut pid).cast();
        // SAFETY: `place` has room for the `size` bytes that the call writes.
        let result = unsafe {
            libc::getsockopt(socket, libc::SOL_LOCAL, libc::LOCAL_PEERPID, place, &mut size)
        };
        (result == 0).then_some(pid)
    }
}

pub(super) fn kill(pid: u32) -> io::Result<()> {
    let pid = Pid::from_raw(pid as i32).ok_or(ErrorKind::InvalidInput)?;
    Ok(rustix::process::kill_process(pid, Signal::KILL)?)
}
