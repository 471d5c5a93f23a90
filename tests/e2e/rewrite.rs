//! `tgrepd rewrite`. In the tables, `@` stands where our prefix must go.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, TGREPD, run};

const COMMANDS: &[&str] = &[
    "@grep -rn needle .",
    "@rg 'a|b' src/*.rs 2>/dev/null | head -5",
    "cd src && @egrep -r x . || @fgrep -r y .; @rg z &",
    "if @grep -rq x .; then @rg y; elif ! @rg z; then :; else time @rg w; fi",
    "for f in $(@rg -l x); do @grep -c y \"$f\"; done",
    "case $(@rg -c x) in 1) @rg y ;; esac",
    "[[ -n $(@rg x) ]] && ( @rg y ) && { @rg z; }",
    "echo \"é☃ $(echo `@rg -l ü` \"$(@grep -r ö .)\")\" && @rg ß",
    "diff <(@rg a) <(@rg b)",
    "LC_ALL=C @grep -r x .; env A=1 B=2 @rg x; command @rg y; timeout 5 @rg z",
    "# rg x\n@rg y # grep z\ntrue && \\\n  @rg w",
    "cat <<EOF | grep x\ngrep -r a .\n$(rg b)\nEOF\n@rg c",
    "@rg -l x | grep -v y | rg z",
    "ls | while read f; do @grep x \"$f\"; rg y; done",
    "git commit -m \"$(cat <<'EOF'\n1) use `rg x`\nEOF\n)\"",
    "ls | { rg x; }; (rg x) < f; rg x <f; rg x 0<f; rg x <<< y; ls > >(rg x)",
    "exec < f; rg x",
    "f() { rg x; }; ls | f",
    "grep x; grep x -",
    "git grep x; zgrep x f; sudo grep -r x /; xargs grep x; git log --grep x",
    "echo grep -r x . 'rg x' '$(rg x)'; which rg; command -v rg",
    "/bin/grep -r x .; \\grep -r x .; 'rg' x; env -i rg x",
    "rg --version; grep --help; rg --type-list",
    "rg --pre cat x; rg -z x; rg --hostname-bin=id x",
    "grep() { :; }; grep -r x .; @rg x",
    "alias rg='rg -i'\nrg x",
    "PATH=/opt rg x; env RIPGREP_CONFIG_PATH=c rg x",
    "TGREPD_DISABLED=1 rg x",
    "export TGREPD_DISABLED=1; rg x",
    "echo `rg \\\\d`",
    "rg 'unclosed",
    "rg x; fi",
    "ag x; ack y; pt z",
    "",
];

pub(crate) fn prefix(sandbox: &Sandbox) -> String {
    format!("{TGREPD} --home {} ", sandbox.state.display())
}

fn rewrite(sandbox: &Sandbox, command: &str) -> String {
    sandbox.ok(&["rewrite", "--", command]).strip_suffix('\n').unwrap().into()
}

#[track_caller]
fn check(sandbox: &Sandbox, marked: &str) {
    let expected = marked.replace('@', &prefix(sandbox));
    assert_eq!(rewrite(sandbox, &marked.replace('@', "")), expected);
    assert_eq!(rewrite(sandbox, &expected), expected, "a second rewrite changed it");
}

#[test]
fn only_the_command_words_of_searches_get_the_prefix() {
    let sandbox = Sandbox::new();
    COMMANDS.iter().for_each(|marked| check(&sandbox, marked));
}

#[test]
fn random_commands_gain_the_prefix_and_nothing_else() {
    fn command(random: &mut fastrand::Rng, depth: u8) -> String {
        const SIMPLE: [&str; 7] = [
            "@rg 'é ; rg x' src",
            "@grep -rn \"a|☃\" . 2>&1",
            "A=ü @egrep -r x .",
            "echo rg x",
            "ls | grep -v 𝄞",
            "git grep x",
            "@rg \\\n  -l x .",
        ];
        const SHAPES: [&str; 9] = [
            "1 && 2",
            "1\n2",
            "1 | wc -l; 2",
            "( 1 ) || 2",
            "{ 1; }; 2",
            "if 1; then 2; fi",
            "while 1; do 2; done",
            "echo \"ñ $( 1 )\"; 2",
            "x=$( 1 ); 2",
        ];
        if depth == 0 || random.u8(..4) == 0 {
            return random.choice(SIMPLE).unwrap().into();
        }
        let parts = random.choice(SHAPES).unwrap().chars();
        parts
            .map(|c| if c.is_ascii_digit() { command(random, depth - 1) } else { c.into() })
            .collect()
    }
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(6));
    for _ in 0..150 {
        let marked = command(&mut random, 3);
        check(&sandbox, &marked);

        let mut damaged: Vec<char> = marked.replace('@', "").chars().collect();
        damaged.insert(
            random.usize(..damaged.len()),
            random.choice(b"'\"`()\\<#{$\n").copied().unwrap().into(),
        );
        let damaged = String::from_iter(damaged);
        let once = rewrite(&sandbox, &damaged);
        assert_eq!(once.replace(&prefix(&sandbox), ""), damaged);
        assert_eq!(rewrite(&sandbox, &once), once);
    }
}

#[test]
fn a_shell_gets_the_same_from_both_commands_wherever_the_program_is() {
    let sandbox = Sandbox::with(&[("src/a b.txt", "one needle\ntwo\n"), ("c.md", "needle's\n")]);
    let program = sandbox.top.join("it's $a dir");
    std::os::unix::fs::symlink(TGREPD, &program).unwrap();
    for command in [
        "grep -rn needle . | sort",
        "cd src && grep -r \"one n\" *.txt; echo $?",
        "grep -rq absent . || echo \"none: $(grep -rl \"needle's\" .)\"",
        "echo `grep -rc two src`; printf 'x\\ny\\n' | grep -v x",
        "grep -r needle missing 2>/dev/null",
    ] {
        let rewritten = run(sandbox.program(&program).args(["rewrite", command])).stdout;
        assert!(
            rewritten.contains(r"it'\''s $a dir' --home") || command.contains('`'),
            "{rewritten}"
        );
        let through_shell =
            |text| run(sandbox.program("sh").env_remove("TGREPD_HOME").args(["-c", text]));
        assert_eq!(through_shell(&rewritten), through_shell(command), "{rewritten}");
    }
    assert_eq!(fs::read_dir(sandbox.top.join("home")).unwrap().count(), 0, "the home was lost");
}

#[test]
fn absurd_commands_are_left_alone() {
    let sandbox = Sandbox::new();
    let nested = |open: &str, close: &str, n| format!("{}rg x{}", open.repeat(n), close.repeat(n));
    for command in [
        nested("( ", " )", 20_000),
        nested("echo $(", ")", 200),
        nested("if true; then ", "; fi", 5000),
        nested("echo \")\" $(", "", 300),
        nested("((", "", 7),
        format!("[[ {} x ]]; rg x", "! ".repeat(30_000)),
    ] {
        assert!(rewrite(&sandbox, &command) == command, "{command:.40}");
    }
}

#[test]
fn the_policy_comes_from_the_flag_the_variable_or_the_config() {
    let sandbox = Sandbox::new();
    let reply = |variables: &[(&str, &str)], arguments: &[&str]| -> Value {
        let mut command = sandbox.command(&["rewrite", "--json"]);
        let ran = run(command.args(arguments).envs(variables.iter().copied()));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
        serde_json::from_str(&ran.stdout).unwrap()
    };
    let command = format!("{}rg x", prefix(&sandbox));
    assert_eq!(
        reply(&[], &["rg x"]),
        json!({"action": "rewrite", "command": command, "reason": null})
    );
    assert_eq!(reply(&[], &["ls"]), json!({"action": "keep", "command": "ls", "reason": null}));

    sandbox.ok(&["config", "set", "shell_policy", "block"]);
    let warn = [("TGREPD_POLICY", "warn")];
    for (variables, arguments, action) in [
        (&[][..], &["rg x"][..], "block"),
        (&[], &["cd a; ag x"], "block"),
        (&[], &["ls | grep x; ls | ack y"], "keep"),
        (&[], &[&command], "keep"),
        (&[("TGREPD_DISABLED", "1")], &["rg x"], "keep"),
        (&[("TGREPD_POLICY", "nonsense")], &["rg x"], "block"),
        (&warn, &["rg x"], "warn"),
        (&warn, &["--policy", "off", "rg x"], "keep"),
    ] {
        let reply = reply(variables, arguments);
        assert_eq!(reply["action"], action, "{variables:?} {arguments:?}");
        assert_eq!(reply["command"], *arguments.last().unwrap());
    }
    let blocked = sandbox.run(&["rewrite", "rg x"]);
    assert_eq!((blocked.code, blocked.stdout.as_str()), (1, ""));
    assert!(blocked.stderr.contains("bypasses the tgrep index"), "{blocked:?}");
}
