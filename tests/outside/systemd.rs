//! The service under a real `systemd --user`, as a user with no rights. Arranging that takes root.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;

use crate::builds::install_newer_build;
use crate::support::{Mcp, Ran, Sandbox, TGREPD, is_running, run, signal, wait_for, wait_until};

const NOBODY: u32 = 65534;

/// The manager wants a cgroup tree of its own, and to believe that systemd booted the machine.
const START_MANAGER: &str = r#"
    echo $$ > "$0/cgroup.procs" && exec unshare --mount --cgroup sh -c '
        mount -t tmpfs none /run && mkdir -p /run/systemd/system &&
        mount -t cgroup2 none /sys/fs/cgroup && cd /sys/fs/cgroup &&
        chown 65534 . cgroup.procs cgroup.subtree_control &&
        exec setpriv --reuid=65534 --regid=65534 --clear-groups /lib/systemd/systemd --user'"#;

struct Login {
    sandbox: Sandbox,
    program: PathBuf,
    cgroup: PathBuf,
    manager: Option<Child>,
}

impl Login {
    fn new(program_folder: &str) -> Login {
        let mut sandbox = Sandbox::with(&[("a", "hit\n")]);
        sandbox.state = sandbox.top.join("st ate%h&é");
        let program = sandbox.top.join(program_folder).join("tgrepd");
        assert_eq!(run(sandbox.program("install").args(["-D", TGREPD]).arg(&program)).code, 0);
        let own = r#"mkdir -m 700 "$0/runtime" && chown -R 65534:65534 "$0""#;
        assert_eq!(run(sandbox.program("sh").args(["-c", own]).arg(&sandbox.top)).code, 0);

        let mounted = run(sandbox.program("findmnt").args(["-nfo", "TARGET", "-t", "cgroup2"]));
        let cgroup = Path::new(mounted.stdout.trim()).join(sandbox.top.file_name().unwrap());
        fs::create_dir(&cgroup).expect("a cgroup2 hierarchy that root may write");
        let mut login = Login { sandbox, program, cgroup, manager: None };
        login.log_in();
        login
    }

    fn log_in(&mut self) {
        let mut command = self.sandbox.program("sh");
        command.args(["-c", START_MANAGER]).arg(&self.cgroup).env_remove("TGREPD_HOME");
        command.env("XDG_RUNTIME_DIR", self.sandbox.top.join("runtime"));
        self.manager = Some(command.stdout(Stdio::null()).spawn().unwrap());
        wait_until("systemd", || self.systemctl(&["is-active", "default.target"]).code == 0);
    }

    fn log_out(&mut self) {
        self.systemctl(&["exit"]);
        if let Some(mut manager) = self.manager.take() {
            wait_until("systemd to end", || manager.try_wait().unwrap().is_some());
        }
        remove_cgroups(&self.cgroup);
    }

    fn command(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.program(program);
        command.args(arguments).uid(NOBODY).gid(NOBODY).env("PATH", "/usr/bin:/bin:/a b%h");
        command.env("XDG_RUNTIME_DIR", self.sandbox.top.join("runtime"));
        command
    }

    fn systemctl(&self, arguments: &[&str]) -> Ran {
        run(self.command(Path::new("systemctl"), &["--user"]).args(arguments))
    }

    #[track_caller]
    fn ok(&self, arguments: &[&str]) -> String {
        let ran = run(&mut self.command(&self.program, arguments));
        assert!(ran.code == 0 && ran.stderr.is_empty(), "{arguments:?}: {ran:?}");
        ran.stdout
    }

    /// The service's process according to systemd, once it has reported ready.
    fn main_pid(&self) -> Option<u64> {
        let shown =
            self.systemctl(&["show", "--value", "-pMainPID", "--state=active", "tgrepd-*.service"]);
        shown.stdout.trim().parse().ok().filter(|pid| *pid != 0)
    }

    fn daemon(&self) -> serde_json::Value {
        serde_json::from_str::<serde_json::Value>(&self.ok(&["status", "--json"])).unwrap()["daemon"].take()
    }

    /// The daemon's process, which must be systemd's.
    #[track_caller]
    fn service_pid(&self) -> u64 {
        let pid = wait_for("the service", || self.main_pid());
        assert_eq!(self.daemon()["pid"], pid);
        pid
    }

    /// With what an MCP client leaves of the environment.
    fn shim(&self) -> Mcp {
        Mcp::start(self.command(&self.program, &["mcp"]).env_remove("XDG_RUNTIME_DIR"))
    }
}

fn remove_cgroups(parent: &Path) {
    for child in fs::read_dir(parent).unwrap().flatten().filter(|entry| entry.path().is_dir()) {
        remove_cgroups(&child.path());
        fs::remove_dir(child.path()).unwrap();
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        run(&mut self.command(&self.program, &["stop"]));
        self.log_out();
        let _ = fs::remove_dir(&self.cgroup);
    }
}

#[test]
fn the_service_is_installed_activated_restarted_and_removed() {
    let mut login = Login::new("b in%h&é$HOME");
    let mut shim = login.shim();
    let first = login.daemon()["pid"].as_u64().unwrap();

    login.ok(&["service", "install"]);
    let installed = login.service_pid();
    assert!(!is_running(first) && shim.find("hit") == ["a:1"]);
    let environment = fs::read_to_string(format!("/proc/{installed}/environ")).unwrap();
    assert!(environment.split('\0').any(|variable| variable == "PATH=/usr/bin:/bin:/a b%h"));
    assert!(login.ok(&["service", "install"]).contains("already installed"));
    assert!(login.ok(&["service", "status"]).contains(&format!("pid {installed},")));

    signal(installed, Signal::KILL);
    wait_until("a restart", || login.main_pid().is_some_and(|pid| pid != installed));
    assert_eq!(login.ok(&["search", "hit"]), "a:hit\n");

    login.ok(&["stop"]);
    assert!(login.daemon().is_null() && login.main_pid().is_none());
    assert_eq!(shim.find("hit"), ["a:1"]);
    let activated = login.service_pid();

    signal(activated, Signal::STOP);
    assert!(login.ok(&["restart"]).contains("was killed"));
    assert_ne!(login.service_pid(), activated);

    login.ok(&["stop", "--hold"]);
    login.log_out();
    login.log_in();
    assert!(shim.find("hit") == ["a:1"] && login.main_pid().is_none());
    login.ok(&["start"]);
    drop(shim);
    login.log_out();
    login.log_in();
    let at_login = login.service_pid();

    login.ok(&["service", "uninstall"]);
    assert!(!is_running(at_login));
    let units = login.sandbox.top.join("home/.config/systemd");
    assert_eq!(run(login.sandbox.program("find").arg(units).args(["!", "-type", "d"])).stdout, "");
    assert_eq!(login.ok(&["search", "hit"]), "a:hit\n");
    assert!(login.daemon()["pid"].is_u64() && login.main_pid().is_none());
}

#[test]
fn only_an_upgrade_at_its_own_path_replaces_the_service() {
    let login = Login::new("o'brien \"x\"");
    login.ok(&["service", "install"]);
    let (mut shim, old) = (login.shim(), login.service_pid());

    let elsewhere = login.sandbox.top.join("elsewhere");
    install_newer_build(&login.sandbox, &elsewhere);
    assert_eq!(run(&mut login.command(&elsewhere, &["search", "hit"])).stdout, "a:hit\n");
    assert_eq!(login.service_pid(), old);

    install_newer_build(&login.sandbox, &login.program);
    assert_eq!(login.ok(&["search", "hit"]), "a:hit\n");
    assert_ne!(login.service_pid(), old);
    assert!(shim.find("hit") == ["a:1"] && !login.ok(&["doctor"]).contains("FIX"));
}

#[test]
fn a_deleted_socket_is_replaced_even_after_a_crash() {
    let login = Login::new("bin");
    login.ok(&["service", "install"]);
    let (socket, first) = (login.sandbox.state.join("run/daemon.sock"), login.service_pid());
    fs::remove_file(&socket).unwrap();
    wait_until("a new socket", || socket.exists());
    signal(first, Signal::KILL);
    wait_until("a restart", || login.main_pid().is_some_and(|pid| pid != first));
    assert_eq!(login.ok(&["search", "hit"]), "a:hit\n");
    assert_ne!(login.service_pid(), first);
}

#[test]
fn a_disabled_service_is_reported_and_install_enables_it() {
    let login = Login::new("bin");
    let installed = login.ok(&["service", "install"]);
    let unit = installed.lines().next().unwrap().rsplit('/').next().unwrap();
    assert!(unit.ends_with(".service") && login.systemctl(&["disable", unit]).code == 0);
    let ran = run(&mut login.command(&login.program, &["service", "status"]));
    assert!(ran.code == 1 && ran.stdout.contains("failed: disabled"), "{ran:?}");
    login.ok(&["service", "install"]);
    assert!(login.ok(&["service", "status"]).contains("starts at each login"));
}
