//! What the daemon's process asks of the operating system.

use std::fs::File;
use std::io;

/// Service managers and macOS start with a limit of 1,024 or 256 open files.
#[cfg(unix)]
pub(crate) fn prepare_process() -> io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const WANTED: u64 = 10_000;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
    let current = current.map(|now| now.max(wanted));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    Ok(())
}

/// Joins a job that children are born into. Its one handle closes when this process ends, however
/// that happens, and that ends them all.
#[cfg(windows)]
pub(crate) fn prepare_process() -> io::Result<()> {
    use windows_sys::Win32::System::JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
        SetInformationJobObject,
    };
    use windows_sys::Win32::System::Threading::GetCurrentProcess;

    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let (place, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
    // SAFETY: `place` points to `size` bytes of the named kind, and `job` is checked before use.
    let has_joined = unsafe {
        let job = CreateJobObjectW(std::ptr::null(), std::ptr::null());
        !job.is_null()
            && SetInformationJobObject(job, JobObjectExtendedLimitInformation, place, size) != 0
            && AssignProcessToJobObject(job, GetCurrentProcess()) != 0
    };
    if has_joined { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Closes the pipe that whoever started the daemon is reading.
#[cfg(unix)]
pub(crate) fn release_stderr() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?)
}

#[cfg(windows)]
pub(crate) fn release_stderr() -> io::Result<()> {
    use std::os::windows::io::{AsRawHandle, IntoRawHandle};

    use windows_sys::Win32::Foundation::CloseHandle;
    use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};

    // Wine's console host keeps a copy of the pipe open, so a NUL marks the end as well.
    let _ = io::Write::write_all(&mut io::stderr(), b"\0");
    let (pipe, nothing) = (io::stderr().as_raw_handle(), File::options().write(true).open("NUL")?);
    // SAFETY: the standard library looks the handle up for each write, so nothing holds the old one.
    let is_released = unsafe {
        SetStdHandle(STD_ERROR_HANDLE, nothing.into_raw_handle()) != 0 && CloseHandle(pipe) != 0
    };
    if is_released { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Tells systemd, if that started the daemon.
pub(crate) fn report_ready() {
    #[cfg(unix)]
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Ready]);
}

#[cfg(unix)]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

#[cfg(windows)]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_c, ctrl_close};
    let (mut interrupt, mut close) = (ctrl_c()?, ctrl_close()?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = close.recv() => {} }
    })
}
