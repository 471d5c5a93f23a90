//! Starts a child that cannot outlive the daemon, and whose complaints go to the log.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tgrepd_proto::printable;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, Command};

const MAX_LOG_LINE: u64 = 4096;
/// A child that complains without end must not push all else out of the log.
const MAX_LOG_LINES: usize = 1000;
const RUN_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_OUTPUT: u64 = 256 << 10;

/// Dropping it ends a child's own children. Windows ends those with the daemon.
#[derive(Default)]
pub(super) struct Family(#[cfg(unix)] super::guard::Guard);

pub(super) fn spawn(
    mut command: Command,
    kind: &'static str,
    is_worth_logging: fn(&str) -> bool,
    #[cfg_attr(windows, expect(unused_variables))] family: Option<&mut Family>,
) -> io::Result<Child> {
    command.stderr(Stdio::piped()).kill_on_drop(true);
    command.env_remove("NOTIFY_SOCKET");
    // Each gets a group apart from ours, since Ctrl-C at `tgrepd run` is for the daemon alone.
    #[cfg(windows)]
    command.creation_flags(windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP);
    #[cfg(all(unix, not(target_os = "linux")))]
    {
        use std::sync::LazyLock;
        static GUARD: LazyLock<parking_lot::Mutex<super::guard::Guard>> =
            LazyLock::new(Default::default);
        command.process_group(GUARD.lock().group()?);
    }
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
        command.process_group(0);
        let daemon = getpid();
        let die_with_daemon = move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            if getppid() == Some(daemon) { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(die_with_daemon) };
    }
    #[cfg(unix)]
    if let Some(Family(guard)) = family {
        command.process_group(guard.group()?);
    }
    let mut child = command.spawn()?;
    if let Some(stderr) = child.stderr.take() {
        tokio::spawn(copy_to_log(stderr, kind, child.id(), is_worth_logging));
    }
    Ok(child)
}

/// Always drains the pipe, since a child that cannot write to it would hang.
async fn copy_to_log(
    stderr: ChildStderr,
    kind: &'static str,
    pid: Option<u32>,
    is_worth_logging: fn(&str) -> bool,
) {
    let (mut stderr, mut line, mut is_line_start) = (BufReader::new(stderr), Vec::new(), true);
    let mut logged = 0;
    while let Ok(1..) = (&mut stderr).take(MAX_LOG_LINE).read_until(b'\n', &mut line).await {
        let text = String::from_utf8_lossy(&line);
        if is_line_start && logged < MAX_LOG_LINES && is_worth_logging(&text) {
            logged += 1;
            tracing::info!(kind, pid, "child: {}", printable(text.trim()));
        }
        is_line_start = line.ends_with(b"\n");
        line.clear();
    }
}

/// What a program prints in answer to something like `--version`.
pub(crate) async fn output_of(program: &Path, arguments: &[&str]) -> Result<String, String> {
    // A program that only has the same name may take the arguments as work on its folder.
    let empty = tempfile::tempdir().map_err(|error| format!("could not be tried: {error}"))?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(empty.path()).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| format!("could not be run: {error}"))?;
    let mut bytes = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        let mut stdout = stdout.take(MAX_OUTPUT);
        let reading = tokio::time::timeout(RUN_TIMEOUT, stdout.read_to_end(&mut bytes));
        let _ = reading.await.map_err(|_| format!("did not answer within {RUN_TIMEOUT:?}"))?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
