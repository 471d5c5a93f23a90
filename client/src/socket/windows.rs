//! The client's end of a named pipe.
//!
//! A blocking pipe has no timeouts and cannot be closed from another thread, so this blocks on
//! tokio's. That one also keeps the server from acting as this user.

use std::io::{self, ErrorKind};
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tgrepd_proto::{Home, user};
use tokio::io::Interest;
use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::System::Pipes::GetNamedPipeServerProcessId;
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_TERMINATE, TerminateProcess};

pub(super) struct Stream {
    pipe: NamedPipeClient,
    timeout: Mutex<Duration>,
    closed: CancellationToken,
    runtime: Runtime,
}

impl Stream {
    pub(super) fn connect(home: &Home, timeout: Duration) -> io::Result<Stream> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (name, deadline) = (home.socket_path(), Instant::now() + timeout);
        let pipe = loop {
            let _inside = runtime.enter();
            match ClientOptions::new().open(&name) {
                // The daemon offers one instance at a time.
                Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32) => {
                    if Instant::now() > deadline {
                        return Err(ErrorKind::TimedOut.into());
                    }
                    std::thread::sleep(Duration::from_millis(1));
                }
                opened => break opened?,
            }
        };
        Ok(Stream { pipe, timeout: Mutex::new(timeout), closed: CancellationToken::new(), runtime })
    }

    pub(super) fn is_ours(&self) -> io::Result<bool> {
        Ok(user::owner_of(self.pipe.as_handle())? == user::id()?)
    }

    pub(super) fn set_timeout(&self, timeout: Duration) {
        *self.timeout.lock() = timeout;
    }

    pub(super) fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let timeout = *self.timeout.lock();
        let reading = self.when_ready(Interest::READABLE, || self.pipe.try_read(buffer));
        self.runtime.block_on(async { tokio::time::timeout(timeout, reading).await? })
    }

    pub(super) fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.runtime.block_on(self.when_ready(Interest::WRITABLE, || self.pipe.try_write(bytes)))
    }

    async fn when_ready(
        &self,
        interest: Interest,
        mut attempt: impl FnMut() -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            let ready = self.closed.run_until_cancelled(self.pipe.ready(interest)).await;
            ready.ok_or(ErrorKind::BrokenPipe)??;
            match attempt() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                done => return done,
            }
        }
    }

    pub(super) fn close(&self) {
        self.closed.cancel();
    }

    pub(super) fn listener_pid(&self) -> Option<u32> {
        let mut pid = 0;
        // SAFETY: the handle is open, and `pid` is a place for the result.
        (unsafe { GetNamedPipeServerProcessId(self.pipe.as_raw_handle(), &mut pid) } != 0)
            .then_some(pid)
    }
}

pub(super) fn kill(pid: u32) -> io::Result<()> {
    // SAFETY: the handle is used only if it was opened, and is then ours to close.
    unsafe {
        let process = OpenProcess(PROCESS_TERMINATE, 0, pid);
        if process.is_null() {
            return Err(io::Error::last_os_error());
        }
        let _closed = OwnedHandle::from_raw_handle(process);
        if TerminateProcess(process, 1) == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}
