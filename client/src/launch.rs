//! Starts a daemon that owes nothing to the client that happened to start it.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tgrepd_proto::Install;

use crate::connect::START_TIMEOUT;
use crate::socket::Socket;
use crate::{program, service};

/// Whose `TGREP_*` variables the daemon gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Variables {
    /// For `tgrepd start`.
    Inherited,
    /// For a start on first use: one client's settings must not govern all the others.
    None,
}

/// Returns once the new daemon is listening, or has found that another one holds the lock.
pub(crate) fn launch(install: &Install, variables: Variables) -> io::Result<()> {
    program::place_program(install)?;
    let Some(service) = service::installed(&install.home) else {
        return run_detached(install, variables);
    };
    let failed = |why: String| {
        let advice =
            "`tgrepd service install` mends it, and `tgrepd service uninstall` does without";
        io::Error::other(format!("the {} did not start: {why}. {advice}", service.describe()))
    };
    service.start().map_err(|error| failed(error.to_string()))?;
    match wait_until(|| Socket::connect(&install.home, START_TIMEOUT).is_ok()) {
        true => Ok(()),
        false => Err(failed("it does not listen".into())),
    }
}

fn run_detached(install: &Install, variables: Variables) -> io::Result<()> {
    let program = if cfg!(windows) { &program::stable_program(install) } else { &install.program };
    let mut command = Command::new(program);
    command
        .args(["run", "--detached"])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    command.current_dir(install.program.ancestors().last().unwrap_or(&install.program));
    if variables == Variables::None {
        for name in crate::connect::settings().keys() {
            command.env_remove(name);
        }
    }
    if let Some(home) = &install.home.custom {
        command.env("TGREPD_HOME", home);
    }
    let mut child = spawn_detached(&mut command)?;
    let mut complaint = Vec::new();
    if let Some(stderr) = child.stderr.take() {
        BufReader::new(stderr).read_until(0, &mut complaint)?;
    }
    if cfg!(unix) {
        child.wait()?;
    }
    match String::from_utf8_lossy(&complaint)
        .trim_end_matches('\0')
        .trim()
        .trim_start_matches("tgrepd: ")
    {
        "" => Ok(()),
        complaint => Err(io::Error::other(complaint)),
    }
}

/// Harnesses end their servers by process group or by parentage, and wait for inherited pipes
/// to close. So the daemon is a grandchild in a session of its own, with no other descriptors.
#[cfg(unix)]
fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    let leave_parent = || {
        rustix::process::setsid()?;
        close_fds::set_fds_cloexec(3, &[]);
        // SAFETY: this process has one thread, and each half only exits or calls `exec`.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => Ok(()),
            // SAFETY: `_exit` runs nothing of the parent's.
            _ => unsafe { libc::_exit(0) },
        }
    };
    // SAFETY: the closure calls only functions that are safe between `fork` and `exec`.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, leave_parent) }.spawn()
}

#[cfg(windows)]
fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    use std::os::windows::io::AsRawHandle;
    use std::os::windows::process::CommandExt;

    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    use windows_sys::Win32::System::Threading::{
        CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW,
    };

    // A child gets every inheritable handle, and a harness waits for these to close.
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: it only changes a flag, and fails on a handle that is not open.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let flags = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
    // A harness's job may forbid leaving it. The daemon then ends with that harness.
    let outside_job = command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB).spawn();
    outside_job.or_else(|_| command.creation_flags(flags).spawn())
}

/// Windows gives a console to a child whose parent has none.
pub(crate) fn hide_window(_command: &mut Command) {
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        _command,
        windows_sys::Win32::System::Threading::CREATE_NO_WINDOW,
    );
}

/// Gives a service manager time to do what it has promised, and returns whether it did.
pub(crate) fn wait_until(mut is_done: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + START_TIMEOUT;
    while !is_done() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}
