//! The login service: its definitions, and launchd and the Task Scheduler as played by a stand-in.
//! The real systemd is in the second suite.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Mcp, Ran, Sandbox, TGREPD, is_running, run};

const AWKWARD: &str = "a b%h&<é>";

struct Managed {
    sandbox: Sandbox,
    manager: &'static str,
    bin: PathBuf,
}

impl Managed {
    fn new(manager: &'static str) -> Managed {
        let sandbox = Sandbox::with(&[("a", "hit\n")]);
        let bin = sandbox.top.join("bin");
        fs::create_dir(&bin).unwrap();
        fs::write(bin.join("program"), TGREPD).unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/stand_in_manager.sh");
        for name in ["launchctl", "schtasks", "systemctl"] {
            symlink(script, bin.join(name)).unwrap();
        }
        Managed { sandbox, manager, bin }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(arguments);
        command.env("PATH", format!("{}:/usr/bin:/bin", self.bin.display()));
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        run(&mut self.command(arguments))
    }

    #[track_caller]
    fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert!(ran.code == 0 && ran.stderr.is_empty(), "{arguments:?}: {ran:?}");
        ran.stdout
    }

    fn install(&self) -> Ran {
        self.run(&["service", "install", "--manager", self.manager])
    }

    fn fail(&self, verb: &str) {
        fs::write(self.bin.join("fail"), verb).unwrap();
    }

    /// The daemon's process, which must be the one that the manager started last.
    #[track_caller]
    fn managed_daemon(&self) -> u64 {
        let (daemon, started) =
            (self.sandbox.daemon_pid(), fs::read_to_string(self.bin.join("pids")));
        assert_eq!(started.unwrap().lines().last().unwrap(), daemon.to_string());
        daemon
    }
}

impl Drop for Managed {
    fn drop(&mut self) {
        self.fail("");
        self.run(&["service", "uninstall"]);
    }
}

#[test]
fn a_service_takes_over_and_every_start_goes_through_it() {
    for manager in ["launchd", "windows"] {
        let managed = Managed::new(manager);
        let mut mcp = Mcp::start(&mut managed.command(&["mcp"]));
        let first = managed.sandbox.daemon_pid();
        assert_eq!(managed.run(&["service", "status"]).code, 1);

        assert_eq!(managed.install().code, 0);
        let second = managed.managed_daemon();
        assert!(second != first && managed.install().stdout.contains("already installed"));
        assert!(managed.ok(&["service", "status"]).contains(&format!("running (pid {second},")));
        assert!(managed.ok(&["doctor"]).contains("starts at each login"));

        assert_eq!(managed.ok(&["stop"]), format!("The daemon stopped (pid {second}).\n"));
        assert!(managed.run(&["run"]).stderr.contains("a login service runs the daemon"));
        assert_eq!(mcp.find("hit"), ["a:1"]);
        assert_ne!(managed.managed_daemon(), second);

        managed.ok(&["stop", "--hold"]);
        assert!(managed.run(&["search", "hit"]).stderr.contains("on hold"));
        managed.ok(&["start"]);
        let last = managed.managed_daemon();

        assert!(managed.ok(&["service", "uninstall", "--print"]).starts_with("Would remove"));
        assert!(is_running(last));
        assert!(managed.ok(&["service", "uninstall"]).starts_with("Removed"));
        assert!(!managed.bin.join("loaded").exists());
        assert_eq!(managed.sandbox.status()["status"], "stopped");
        assert_eq!(managed.ok(&["service", "uninstall"]), "No login service is installed.\n");
        assert_eq!(managed.ok(&["search", "hit"]), "a:hit\n");
    }
}

#[test]
fn a_disabled_service_is_reported_and_install_enables_it() {
    let task = "<Settings><Enabled>false</Enabled></Settings>";
    let in_utf16: String = task.chars().flat_map(|letter| [letter, '\0']).collect();
    for (manager, report) in [
        ("launchd", "\t\"NAME\" => disabled\n"),
        ("launchd", "\t\"NAME\" => true\n"),
        ("windows", task),
        ("windows", &in_utf16),
    ] {
        let managed = Managed::new(manager);
        let installed = managed.install().stdout;
        let name = installed.split(" is running").next().unwrap().rsplit(' ').next().unwrap();
        let say = |report: &str| {
            fs::write(managed.bin.join("report"), report.replace("NAME", name)).unwrap();
        };
        say("\"NAME\" => enabled\n\"NAME-2\" => disabled\n<Enabled>true</Enabled>");
        managed.ok(&["service", "status"]);

        say(report);
        let ran = managed.run(&["service", "status"]);
        assert!(ran.code == 1 && ran.stdout.contains("it has been disabled"), "{ran:?}");
        assert!(managed.install().stdout.contains("starts at each login"));
        managed.ok(&["service", "status"]);

        say(report);
        managed.ok(&["service", "uninstall"]);
        assert!(!managed.bin.join("loaded").exists());
    }
}

#[test]
fn a_failed_step_is_named_and_leaves_no_service() {
    let steps = [
        ("systemd", "--user"),
        ("launchd", "print"),
        ("launchd", "bootstrap"),
        ("windows", "/Create"),
        ("windows", "/Run"),
    ];
    for (manager, verb) in steps {
        let managed = Managed::new(manager);
        managed.fail(verb);
        let ran = managed.install();
        assert!(ran.code == 2 && ran.stdout.is_empty(), "{ran:?}");
        assert!(ran.stderr.contains(verb) && ran.stderr.contains("Access is denied"), "{ran:?}");
        assert_eq!(managed.run(&["service", "status"]).code, 1);
        assert_eq!(managed.ok(&["search", "hit"]), "a:hit\n");
    }
}

#[test]
fn when_the_service_will_not_start_clients_scan_and_start_no_daemon() {
    let managed = Managed::new("launchd");
    managed.install();
    managed.ok(&["stop"]);
    managed.fail("bootstrap");
    let ran = managed.run(&["search", "hit"]);
    assert!(ran.stdout == "a:hit\n" && ran.stderr.contains("`tgrepd service install`"), "{ran:?}");
    assert_eq!(managed.run(&["start"]).code, 2);
    assert_eq!(managed.sandbox.status()["status"], "stopped");
}

/// Prints the definition of a program that is linked from an awkward folder on `PATH`.
fn printed(manager: &str, folder: &str) -> (Ran, String) {
    let sandbox = Sandbox::new();
    let folder = sandbox.top.join(folder);
    fs::create_dir(&folder).unwrap();
    symlink(TGREPD, folder.join("tgrepd")).unwrap();
    let mut command = sandbox.command(&["service", "install", "--print", "--manager", manager]);
    let ran = run(command.env("PATH", format!(".:{}", folder.display())));
    assert_eq!(fs::read_dir(sandbox.top.join("home")).unwrap().count(), 0);
    assert_eq!(fs::read_dir(&sandbox.state).unwrap().count(), 0);
    (ran, sandbox.top.display().to_string())
}

#[test]
fn definitions_escape_paths_and_record_the_search_path() {
    let expected = [
        ("systemd", r#"ExecStart=:"TOP/a b%%h&<é>/tgrepd" "run" "--service""#),
        ("systemd", r#"Environment="PATH=TOP/a b%%h&<é>" "TGREPD_HOME=TOP/state""#),
        ("launchd", "<string>TOP/a b%h&amp;&lt;é&gt;/tgrepd</string>"),
        ("launchd", "<key>PATH</key><string>TOP/a b%h&amp;&lt;é&gt;</string>"),
        ("windows", r#"--headless "TOP/a b%h&amp;&lt;é&gt;/tgrepd" "run""#),
        ("windows", r#""--env=PATH=TOP/a b%h&amp;&lt;é&gt;" "--env=TGREPD_HOME=TOP/state""#),
    ];
    for (manager, part) in expected {
        let (ran, top) = printed(manager, AWKWARD);
        assert!(ran.code == 0 && ran.stdout.contains(&part.replace("TOP", &top)), "{ran:?}");
    }
}

#[test]
fn the_usual_home_outranks_one_in_the_managers_environment() {
    let sandbox = Sandbox::new();
    for (manager, part) in [
        ("systemd", r#" "TGREPD_HOME=""#),
        ("launchd", "<key>TGREPD_HOME</key><string></string>"),
        ("windows", r#" "--env=TGREPD_HOME=""#),
    ] {
        let mut command = sandbox.command(&["service", "install", "--print", "--manager", manager]);
        let ran = run(command.env_remove("TGREPD_HOME"));
        assert!(ran.code == 0 && ran.stdout.contains(part), "{ran:?}");
    }
}

#[test]
fn a_path_that_no_definition_can_carry_is_refused() {
    assert!(printed("systemd", "a\nb").0.stderr.contains("control character"));
    assert!(printed("windows", "%HOME%").0.stderr.contains("in place of %HOME%"));
}

#[test]
fn completions_and_the_man_page_cover_commands_and_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = sandbox.ok(&["completions", shell]);
        assert!(script.contains("service") && script.contains("ignore-case"), "{shell}");
    }
    let page = sandbox.ok(&["man"]);
    assert!(page.contains(".SH \"TGREPD SERVICE INSTALL\"") && page.contains(r"ignore\-case"));
    assert!(!page.contains("TGREPD WORKER") && !page.contains("detached"));
}
