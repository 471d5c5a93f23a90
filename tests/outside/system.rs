//! Faults that take Git, a namespace or another user to arrange. They need root.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::mcp::{assert_mentions, places};
use crate::support::{Sandbox, TGREPD, run, wait_until};

const NOBODY: u32 = 65534;

/// Ends a process that the test started, however the test ends.
struct Ended(Child);

impl Drop for Ended {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs the daemon in namespaces of its own, after a line of shell has set them up.
fn daemon_after(sandbox: &Sandbox, namespaces: &[&str], setup: &str) -> Ended {
    let mut command = sandbox.program("unshare");
    command.args(namespaces).args(["sh", "-c", &format!("{setup} && exec \"$0\" run"), TGREPD]);
    let daemon = Ended(command.stderr(Stdio::null()).spawn().unwrap());
    wait_until("the daemon", || sandbox.status()["daemon"]["pid"] == daemon.0.id());
    daemon
}

#[test]
fn no_search_is_stale_after_a_branch_switch() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "--quiet", "--initial-branch=base"]);
    for branch in ["one", "two"] {
        sandbox.git(&["switch", "--quiet", "--orphan", branch]);
        (0..400)
            .for_each(|number| sandbox.write(format!("shared/{number}"), format!("on {branch}\n")));
        (0..200).for_each(|number| {
            sandbox.write(format!("{branch}/{number}/file"), format!("on {branch}\n"))
        });
        sandbox.git(&["add", "."]);
        sandbox.git(&["commit", "--quiet", "--message", branch]);
    }
    let sandbox = sandbox.indexed();
    let mut mcp = sandbox.mcp();
    for (now, before) in [("one", "two"), ("two", "one")].repeat(10) {
        sandbox.git(&["switch", "--quiet", now]);
        let counts =
            [now, before].map(|branch| mcp.search(json!({"pattern": format!("on {branch}")})));
        assert_eq!(
            json!([counts[0]["engine"], counts[0]["totalMatches"], counts[1]["totalMatches"]]),
            json!(["index", 600, 0])
        );
    }
}

#[test]
fn with_no_inotify_watches_left_answers_stay_right() {
    let sandbox = Sandbox::with(&[("a/b/c/file", "old\n")]);
    let _daemon =
        daemon_after(&sandbox, &["--map-root-user"], "echo 2 > /proc/sys/user/max_inotify_watches");
    sandbox.ok(&["index"]);
    sandbox.write("a/b/c/file", "new\n");
    assert_eq!(sandbox.ok(&["search", "new"]), "a/b/c/file:new\n");
    assert_mentions(&sandbox.status()["checks"], "raise fs.inotify.max_user_watches");
}

#[test]
fn a_full_or_read_only_disk_gives_no_wrong_answer() {
    for (options, cause) in [("size=16k", "No space left"), ("ro", "Read-only")] {
        let sandbox = Sandbox::with(&[("a", "hit\n")]);
        let setup = format!(
            "cd ../state && mkdir index logs && mount -t tmpfs -o {options} none index && mount -t tmpfs -o {options} none logs"
        );
        let _daemon = daemon_after(&sandbox, &["--mount"], &setup);
        let mut mcp = sandbox.mcp();
        assert_mentions(&mcp.succeed("tgrep_index", json!({}))["warnings"], cause);
        for _ in 0..300 {
            let result = mcp.search(json!({"pattern": "hit"}));
            assert_eq!((places(&result), &result["engine"]), (vec!["a:1".into()], &json!("index")));
        }
    }
}

#[test]
fn a_root_that_only_the_client_may_read_is_scanned_by_the_client() {
    let sandbox = Sandbox::with(&[("a", "hit\n")]);
    chown(&sandbox.repo, Some(NOBODY), Some(NOBODY)).unwrap();
    fs::set_permissions(&sandbox.repo, fs::Permissions::from_mode(0o700)).unwrap();
    // In a namespace of its own, root has no say over another user's folder.
    let _daemon = daemon_after(&sandbox, &["--map-root-user"], "cd /");
    let (ran, mut mcp) = (sandbox.run(&["search", "hit"]), sandbox.mcp());
    assert!(ran.stdout == "a:hit\n" && ran.stderr.contains("to have it indexed"), "{ran:?}");
    let called = sandbox.ok(&["call", "tgrep_search", r#"{"pattern": "hit"}"#]);
    assert!(called.contains("hit") && called.contains("to have it indexed"), "{called}");
    for arguments in [json!({"pattern": "hit"}), json!({"pattern": "hit", "path": "a"})] {
        let result = mcp.search(arguments);
        assert_eq!(places(&result), ["a:1"]);
        assert_mentions(&result["warnings"], "the daemon may not read");
    }
}

#[test]
fn a_hung_mount_fails_only_the_calls_that_lead_onto_it() {
    let sandbox = Sandbox::with(&[("a", "hit\n"), ("../far off/b", "hit\n")]);
    let far = sandbox.top.join("far off");
    symlink("../far off", sandbox.repo.join("link")).unwrap();
    sandbox.configure(format!("[roots.{far:?}]\nengine = 'index'"));
    let daemon = daemon_after(&sandbox, &["--mount"], "cd /");
    sandbox.ok(&["open", "../far off"]);
    let mut mcp = sandbox.mcp_with(&[("TGREP_ALLOWED_ROOTS", sandbox.top.to_str().unwrap())]);
    let afar = json!({"pattern": "hit", "path": far});
    assert_eq!(mcp.places(afar.clone()), ["far off/b:1"]);

    let beside_daemon = |script: &str| {
        let mut command = sandbox.program("nsenter");
        command.args(["--mount", "--target", &daemon.0.id().to_string(), "sh", "-c", script]);
        command.arg(&far);
        command
    };
    // A FUSE mount whose server never reads a request.
    let mount = r#"exec 3<> /dev/fuse && mount -ci -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 none "$0" && echo && exec sleep 600"#;
    let mut server = Ended(beside_daemon(mount).stdout(Stdio::piped()).spawn().unwrap());
    server.0.stdout.take().unwrap().read_exact(&mut [0]).unwrap();

    for arguments in [json!({"pattern": "hit", "path": far.join("b")}), afar.clone()] {
        assert_mentions(&mcp.refused("TIMEOUT", arguments), "does not answer");
    }
    mcp.refused("TIMEOUT", json!({"pattern": "hit", "path": "link/b"}));
    sandbox.ok(&["index"]);
    let near = mcp.search(json!({"pattern": "hit"}));
    assert_eq!((places(&near), &near["engine"]), (vec!["repo/a:1".into()], &json!("index")));
    assert_mentions(&mcp.request("resources/list", json!({})), "far-off");
    assert_eq!(sandbox.daemon_pid(), u64::from(daemon.0.id()));

    assert_eq!(run(&mut beside_daemon(r#"umount -cil "$0""#)).code, 0);
    assert_eq!(mcp.places(afar), ["far off/b:1"]);
}

#[test]
fn a_full_disk_loses_no_settings() {
    let sandbox = Sandbox::new();
    let script = r#"cd ../state && mount -t tmpfs -o size=4k none . && cd "$PWD" && echo 'max_results = 7' > config.toml
        "$0" config set max_results 8; cat config.toml"#;
    let ran = run(sandbox.program("unshare").args(["--mount", "sh", "-c", script, TGREPD]));
    assert!(ran.stdout == "max_results = 7\n" && ran.stderr.contains("No space left"), "{ran:?}");
}

fn as_nobody(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = sandbox.program("/usr/bin/perl");
    command
        .args(["-MIO::Socket::UNIX", "-e", script])
        .current_dir(&sandbox.state)
        .uid(NOBODY)
        .gid(NOBODY);
    command
}

fn open_to_all(sandbox: &Sandbox) {
    for folder in [&sandbox.top, &sandbox.state] {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn another_user_can_neither_connect_nor_read() {
    let sandbox = Sandbox::with(&[("a", "secret\n")]).indexed();
    open_to_all(&sandbox);
    for file in [sandbox.index_file(), sandbox.state.join("logs/daemon.log")] {
        assert_eq!(
            run(as_nobody(&sandbox, "open F, $ARGV[0] or print $!").arg(file)).stdout,
            "Permission denied"
        );
    }
    let connect =
        r#"$s = IO::Socket::UNIX->new("run/daemon.sock") or print($!), exit; print scalar <$s>"#;
    assert_eq!(run(&mut as_nobody(&sandbox, connect)).stdout, "Permission denied");
    // Even if the owner opens the way, the daemon says nothing to them.
    for path in ["run", "run/daemon.sock"] {
        fs::set_permissions(sandbox.state.join(path), fs::Permissions::from_mode(0o777)).unwrap();
    }
    assert_eq!(run(&mut as_nobody(&sandbox, connect)).stdout, "");
    // The daemon hangs up before it writes the record.
    wait_until("the record", || sandbox.log().contains("refused a connection from another user"));
}

#[test]
fn a_socket_that_another_user_planted_is_told_nothing() {
    let sandbox = Sandbox::with(&[("a", "secret\n")]);
    open_to_all(&sandbox);
    let folder = sandbox.state.join("run");
    fs::create_dir(&folder).unwrap();
    chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
    let listen = r#"$l = IO::Socket::UNIX->new(Local => "run/daemon.sock", Listen => 1); mkdir "run/ready"; $s = $l->accept; print <$s>"#;
    let impostor = as_nobody(&sandbox, listen).stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the impostor", || folder.join("ready").exists());
    let ran = sandbox.run(&["search", "secret"]);
    assert_eq!(impostor.wait_with_output().unwrap().stdout, b"");
    assert!(
        ran.stdout == "a:secret\n" && ran.stderr.contains("belongs to another user"),
        "{ran:?}"
    );
    assert!(sandbox.run(&["start"]).stderr.contains("belongs to another user"));
}

#[test]
fn control_characters_never_reach_a_terminal() {
    let sandbox = Sandbox::with(&[("a\x1b[2J", "hit \x1b]0;title\x07\n")]);
    let command = format!("'{TGREPD}' search --color=never hit .");
    let shown =
        run(sandbox.program("script").args(["--quiet", "--command", &command, "/dev/null"])).stdout;
    assert_eq!(shown, "./a\\u{1b}[2J\r\n1:hit \\u{1b}]0;title\\u{7}\r\n");
}
