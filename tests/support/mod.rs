//! Runs the real binary in a private home, as a user would.

// Each test suite uses its own part of this.
#![allow(dead_code)]

pub mod mcp;
pub mod provider;
#[cfg(unix)]
pub mod random;
#[cfg(unix)]
mod random_grep;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

#[cfg(unix)]
use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;

pub use self::mcp::Mcp;

pub const TGREPD: &str = env!("CARGO_BIN_EXE_tgrepd");
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Where the scripts in `.ci` install things.
pub fn ci_tools() -> PathBuf {
    let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci-tools");
    std::env::var_os("TGREPD_CI_TOOLS").map_or_else(usual, PathBuf::from)
}

/// A home, a state folder and a Git repository. Dropping it stops its daemon.
pub struct Sandbox {
    _folder: TempDir,
    pub top: PathBuf,
    pub repo: PathBuf,
    pub state: PathBuf,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        let folder = tempfile::Builder::new().prefix("tgrepd-").tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        // A working folder cannot have the prefix that this adds.
        #[cfg(windows)]
        let top = PathBuf::from(top.to_str().unwrap().trim_start_matches(r"\\?\"));
        let (repo, state) = (top.join("repo"), top.join("state"));
        for folder in [&repo.join(".git"), &state, &top.join("home")] {
            fs::create_dir_all(folder).unwrap();
        }
        Sandbox { _folder: folder, top, repo, state }
    }

    pub fn with(files: &[(&str, &str)]) -> Sandbox {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    /// The path is relative to the repository.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn configure(&self, toml: impl AsRef<[u8]>) {
        fs::write(self.state.join("config.toml"), toml).unwrap();
    }

    /// Any program, run in the repository with nothing of the real user's environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.top.join("home")).env("TGREPD_HOME", &self.state);
        #[cfg(windows)]
        {
            let needed = ["SYSTEMROOT", "TEMP", "TMP"];
            command.envs(needed.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
            command.env("USERPROFILE", self.top.join("home"));
        }
        command.current_dir(&self.repo).stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(TGREPD);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        run(&mut self.command(arguments))
    }

    /// The output of a command that must succeed without complaint.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert!(ran.code == 0 && ran.stderr.is_empty(), "{arguments:?}: {ran:?}");
        ran.stdout
    }

    pub fn indexed(self) -> Sandbox {
        self.ok(&["index"]);
        self
    }

    pub fn mcp(&self) -> Mcp {
        self.mcp_with(&[])
    }

    pub fn mcp_with(&self, variables: &[(&str, &str)]) -> Mcp {
        Mcp::start(self.command(&["mcp"]).envs(variables.iter().copied()))
    }

    pub fn status(&self) -> Value {
        serde_json::from_str(&self.ok(&["status", "--json"])).unwrap()
    }

    pub fn daemon_pid(&self) -> u64 {
        self.status()["daemon"]["pid"].as_u64().expect("a daemon")
    }

    /// The first root's worker, once it is running.
    pub fn worker_pid(&self) -> u64 {
        wait_for("a worker", || {
            let worker = self.status()["roots"][0]["children"][0].take();
            worker["pid"].as_u64().filter(|_| worker["health"] == "healthy")
        })
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.state.join("logs/daemon.log")).unwrap_or_default()
    }

    /// The one saved index.
    pub fn index_file(&self) -> PathBuf {
        fs::read_dir(self.state.join("index"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path()
            .join("base.idx")
    }

    pub fn git(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        let ran = run(self.program("git").args(identity).args(arguments));
        assert_eq!(ran.code, 0, "{ran:?}");
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = self.command(&["stop"]).current_dir("/").output();
    }
}

/// Bytes that are not UTF-8 appear in the output as `\xNN`, so that comparisons stay exact.
pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = |bytes: &[u8]| -> String {
        bytes
            .utf8_chunks()
            .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
            .collect()
    };
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Only for processes that the test itself caused to start.
#[cfg(unix)]
pub fn signal(pid: u64, signal: Signal) {
    let _ = rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
    // Threads stop one by one, and the last could still answer a call.
    let is_still = |task: fs::DirEntry| {
        let stat = fs::read_to_string(task.path().join("stat")).unwrap_or_default();
        stat.is_empty() || stat.contains(") T ") || stat.contains(") Z ")
    };
    let tasks = || fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    wait_until("the process to freeze", || signal != Signal::STOP || tasks().all(is_still));
}

/// A zombie counts as ended.
#[cfg(unix)]
pub fn is_running(pid: u64) -> bool {
    match fs::read_to_string(format!("/proc/{pid}/stat")) {
        Ok(stat) => !stat.contains(") Z "),
        Err(_) => rustix::process::test_kill_process(Pid::from_raw(pid as i32).unwrap()).is_ok(),
    }
}

#[cfg(windows)]
pub fn is_running(pid: u64) -> bool {
    use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
    const SYNCHRONIZE: u32 = 0x10_0000;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn OpenProcess(access: u32, inherit: i32, pid: u32) -> HandleOrNull;
        safe fn WaitForSingleObject(handle: RawHandle, milliseconds: u32) -> u32;
    }
    OwnedHandle::try_from(OpenProcess(SYNCHRONIZE, 0, pid as u32))
        .is_ok_and(|process| WaitForSingleObject(process.as_raw_handle(), 0) != 0)
}

/// Panics with the first line that differs, since the whole may be huge.
#[track_caller]
pub fn assert_same_output(ours: &Ran, reference: &Ran, what: &str) {
    let lines = |ran: &Ran| {
        ran.stdout
            .split_inclusive('\n')
            .map(String::from)
            .chain([String::new()])
            .collect::<Vec<_>>()
    };
    if let Some((ours, reference)) =
        lines(ours).into_iter().zip(lines(reference)).find(|(a, b)| a != b)
    {
        panic!(
            "{what}\n     ours: {:?}\nreference: {:?}",
            format!("{ours:.400}"),
            format!("{reference:.400}")
        );
    }
    assert_eq!(ours.code, reference.code, "{what}\n{}\n{}", ours.stderr, reference.stderr);
}
