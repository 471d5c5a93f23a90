//! Starts a daemon that owes nothing to the client that happened to start it.

use std::io::{self, Read};
use std::process::{Command, Stdio};

use tgrepd_proto::Install;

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
    let mut command = Command::new(&install.program);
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
    detach(&mut command);
    let mut child = command.spawn()?;
    let mut complaint = String::new();
    child.stderr.take().map_or(Ok(0), |mut stderr| stderr.read_to_string(&mut complaint))?;
    if cfg!(unix) {
        child.wait()?;
    }
    match complaint.trim().trim_start_matches("tgrepd: ") {
        "" => Ok(()),
        complaint => Err(io::Error::other(complaint)),
    }
}

/// Harnesses end their servers by process group or by parentage, and wait for inherited pipes
/// to close. So the daemon is a grandchild in a session of its own, with no other descriptors.
#[cfg(unix)]
fn detach(command: &mut Command) {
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
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, leave_parent) };
}

#[cfg(windows)]
fn detach(command: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    std::os::windows::process::CommandExt::creation_flags(
        command,
        CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW,
    );
}
