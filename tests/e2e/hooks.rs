//! `tgrepd hook`, with the payloads that the harnesses send.

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use crate::rewrite::prefix;
use crate::support::{Sandbox, TGREPD, run};

fn project() -> Sandbox {
    let sandbox = Sandbox::with(&[("src/a.rs", ""), ("keys/old/k", ""), ("../outside/f", "")]);
    std::os::unix::fs::symlink(sandbox.top.join("outside"), sandbox.repo.join("link")).unwrap();
    sandbox
}

/// Null for no reply.
fn send(sandbox: &Sandbox, hook: &mut Command, payload: impl AsRef<[u8]>) -> Value {
    sandbox.write("../payload", payload);
    let ran = run(hook.stdin(File::open(sandbox.top.join("payload")).unwrap()));
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    if ran.stdout.is_empty() { Value::Null } else { serde_json::from_str(&ran.stdout).unwrap() }
}

fn ask(sandbox: &Sandbox, harness: &str, payload: &Value) -> Value {
    send(sandbox, &mut sandbox.command(&["hook", harness]), payload.to_string())
}

fn from_claude(sandbox: &Sandbox, command: &str) -> Value {
    json!({
        "session_id": "d91afa41", "cwd": sandbox.repo, "permission_mode": "default",
        "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": "t1",
        "tool_input": {"command": command, "description": "Search", "timeout": 9000},
    })
}

fn claude(sandbox: &Sandbox, command: &str) -> Value {
    ask(sandbox, "claude", &from_claude(sandbox, command))["hookSpecificOutput"].take()
}

#[test]
fn claude_gets_the_whole_input_back_with_its_own_grep() {
    let sandbox = project();
    let payload = format!("\u{FEFF}{}\r\n", from_claude(&sandbox, "grep -rn x src"));
    let command = format!("{}--claude grep -rn x src", prefix(&sandbox));
    assert_eq!(
        send(&sandbox, &mut sandbox.command(&["hook", "claude"]), payload),
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse", "permissionDecision": "allow",
            "updatedInput": {"command": command, "description": "Search", "timeout": 9000},
        }})
    );
}

#[test]
fn claude_is_given_approval_only_for_a_search_of_the_project() {
    let sandbox = project();
    for command in [
        "rg /api/users",
        "grep -rn 'a$' --include=*.rs . 2>/dev/null | grep -v test | sort -u | head -n 20",
        "cd src && rg \"fn .*\\(\" a.rs | cut -d: -f1 | wc -l",
        "rg x src/*.rs",
    ] {
        assert_eq!(claude(&sandbox, command)["permissionDecision"], "allow", "{command}");
    }
    for command in [
        "rg x && rm -rf src",
        "rg x | sh",
        "rg x > out",
        "rg x | sort -o out",
        "rg x | sort -k1 -t:",
        "rg x | uniq - out",
        "rg x | head /etc/passwd",
        "rg x | grep y /etc/passwd -",
        "rg x | grep -f /etc/passwd",
        "rg \"$(id)\"",
        "rg x $HOME",
        "rg x ~",
        "rg x &",
        "LD_PRELOAD=a.so rg x",
        "rg x /etc",
        "rg x ../outside",
        "rg x link",
        "rg x l*",
        "rg x {src,/etc}",
        "rg -L x",
        "rg -nf../outside/f",
        "rg --file=/etc/passwd",
        "cd .. && rg x",
        "cd link; rg x",
        "grep x src/a.rs",
    ] {
        assert_eq!(claude(&sandbox, command), Value::Null, "{command}");
    }
    let mut unsandboxed = from_claude(&sandbox, "rg x");
    unsandboxed["tool_input"]["dangerouslyDisableSandbox"] = true.into();
    assert_eq!(ask(&sandbox, "claude", &unsandboxed), Value::Null);
}

#[test]
fn where_claude_asks_nothing_any_command_is_rewritten_without_approval() {
    let sandbox = project();
    let marked =
        "@--claude grep -r x /etc; env A=1 @grep -r x .; command @grep y f; @egrep z f; grep w f";
    let mut payload = from_claude(&sandbox, &marked.replace("--claude ", "").replace('@', ""));
    payload["permission_mode"] = "bypassPermissions".into();
    let reply = ask(&sandbox, "claude", &payload)["hookSpecificOutput"].take();
    assert_eq!(reply["updatedInput"]["command"], marked.replace('@', &prefix(&sandbox)));
    assert_eq!(reply["permissionDecision"], Value::Null);
}

#[test]
fn a_rule_of_claudes_that_may_apply_keeps_the_command() {
    for (file, list, rule, command, is_rewritten) in [
        ("../home/.claude/settings.json", "deny", "Bash(grep:*)", "grep -r x .", false),
        (".claude/settings.json", "ask", "Bash(rg *)", "rg x", false),
        (".claude/settings.local.json", "deny", "Bash", "rg x", false),
        (".claude/settings.json", "deny", "Bash(* keys*)", "rg x 'ke'ys", false),
        (".claude/settings.json", "deny", "Bash(rm:*)", "rg format", true),
        (".claude/settings.json", "deny", "Read(./keys/**)", "rg x keys/old", false),
        (".claude/settings.json", "deny", "Read(./keys/old/**)", "rg x", false),
        (".claude/settings.json", "deny", "Read(./keys/old/**)", "rg x src", true),
        (".claude/settings.json", "deny", "Read(**/*.pem)", "rg x src", false),
        (".claude/settings.json", "deny", "Read(~/.ssh/**)", "rg x", true),
    ] {
        let sandbox = project();
        sandbox.write(file, json!({"permissions": {list: [rule]}}).to_string());
        assert_eq!(!claude(&sandbox, command).is_null(), is_rewritten, "{rule}: {command}");
        sandbox.write(file, "{\"permissions\": ");
        assert_eq!(claude(&sandbox, command), Value::Null, "{file} is broken");
    }
}

#[test]
fn rules_on_claudes_command_line_count() {
    let sandbox = project();
    let under = |flag, rules| {
        // The shell stands in for the harness.
        let mut harness = sandbox.program("sh");
        harness.args(["-c", "\"$0\" hook claude; true", TGREPD, flag, rules]);
        send(&sandbox, &mut harness, from_claude(&sandbox, "rg x").to_string())
    };
    assert_ne!(under("--disallowedTools", "Edit,Bash(git push:*)"), Value::Null);
    assert_eq!(under("--disallowedTools", "Edit,Bash(rg:*)"), Value::Null);
    assert_eq!(under("--settings", r#"{"permissions": {"ask": ["Bash(rg:*)"]}}"#), Value::Null);
}

#[test]
fn a_hook_that_cannot_help_says_nothing() {
    let sandbox = project();
    let good = from_claude(&sandbox, "rg x").to_string();
    for payload in [
        String::new(),
        "[".repeat(100_000),
        good.replace("Bash", "run_in_terminal"),
        good.replace("PreToolUse", "PostToolUse"),
        good.replace("\"rg x\"", "7"),
        good.replace("rg x", "cargo test"),
    ] {
        assert_eq!(send(&sandbox, &mut sandbox.command(&["hook", "claude"]), payload), Value::Null);
    }
    for arguments in [&["hook"][..], &["hook", "nobody"], &["hook", "claude", "--new"]] {
        assert_eq!(send(&sandbox, &mut sandbox.command(arguments), &good), Value::Null);
    }
}

#[test]
fn warn_and_block_reach_the_model() {
    let sandbox = project();
    sandbox.configure("shell_policy = 'warn'");
    let warning = claude(&sandbox, "rg x");
    assert!(warning["additionalContext"].is_string() && warning["updatedInput"].is_null());
    sandbox.configure("shell_policy = 'block'");
    assert_eq!(claude(&sandbox, "ag x")["permissionDecision"], "deny");
    assert_eq!(gemini(&sandbox, "rg x")["decision"], "deny");
}

fn gemini(sandbox: &Sandbox, command: &str) -> Value {
    let payload = json!({
        "cwd": sandbox.repo, "hook_event_name": "BeforeTool",
        "tool_name": "run_shell_command", "tool_input": {"command": command},
    });
    ask(sandbox, "gemini", &payload)
}

#[test]
fn gemini_is_rewritten_under_our_policy_and_no_other_rule() {
    let sandbox = project();
    assert_eq!(gemini(&sandbox, "grep -r x ."), Value::Null, "without the policy it would ask");
    sandbox.ok(&["setup", "gemini", "--hooks"]);
    let allowed = std::fs::read_to_string(sandbox.top.join("home/.gemini/policies/tgrepd.toml"));
    assert!(allowed.unwrap().contains(&format!("commandPrefix = \"{}grep\"\n", prefix(&sandbox))));
    let ours = format!("{}grep -r x .", prefix(&sandbox));
    assert_eq!(
        gemini(&sandbox, "grep -r x .")["hookSpecificOutput"]["tool_input"]["command"],
        ours
    );
    assert_eq!(gemini(&sandbox, "grep -r x /etc"), Value::Null);
    assert_eq!(gemini(&sandbox, &ours), Value::Null);
    assert_eq!(gemini(&sandbox, &format!("{ours} /etc"))["decision"], "ask");

    sandbox.write(".gemini/settings.json", r#"{"excludeTools": ["run_shell_command(grep)"]}"#);
    assert_eq!(gemini(&sandbox, "grep -r x ."), Value::Null);
    assert_eq!(gemini(&sandbox, &ours)["decision"], "ask");
    assert_ne!(gemini(&sandbox, "rg x"), Value::Null);
    let policy =
        "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = ['rg']\ndecision = 'deny'";
    sandbox.write("../home/.gemini/policies/mine.toml", policy);
    assert_eq!(gemini(&sandbox, "rg x"), Value::Null);
}

#[test]
fn opencode_is_rewritten_unless_a_pattern_may_match() {
    let sandbox = project();
    let under = |rules: Value| {
        let payload = json!({
            "tool_name": "bash", "tool_input": {"command": "rg x"},
            "permissions": [{"bash": "allow"}, null, {"bash": rules}],
        });
        ask(&sandbox, "opencode", &payload)
    };
    let rewritten = json!({"command": format!("{}rg x", prefix(&sandbox))});
    assert_eq!(under(json!({"*": "ask", "git *": "allow"})), rewritten);
    assert_eq!(under(json!({"*": "ask", "rg *": "allow"})), Value::Null);
    assert_eq!(under(json!({"rg *": "deny"})), Value::Null);
}
