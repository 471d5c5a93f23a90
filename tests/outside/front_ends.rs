//! `tgrepd rg` and `tgrepd grep` against ripgrep, GNU grep and ugrep.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::Value;

use crate::support::random::{Random, seeds};
use crate::support::{Ran, Sandbox, TGREPD, assert_same_output, run};

const CLAUDES_UGREP: &str = "ugrep -G --ignore-files --hidden -I --exclude-dir=.git \
    --exclude-dir=.svn --exclude-dir=.hg --exclude-dir=.bzr --exclude-dir=.jj --exclude-dir=.sl";

fn unlimited() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("max_calls_per_minute = 0");
    sandbox
}

/// Takes out what may differ: the order of files, and in JSON the times and the total of bytes.
fn comparable(mut ran: Ran) -> Ran {
    let timeless = |line: &str| {
        let mut line = line.to_owned();
        let total = line.contains(r#""type":"summary""#).then_some((r#""bytes_searched":"#, ','));
        for (key, end) in
            [(r#""elapsed":"#, '}'), (r#""elapsed_total":"#, '}')].into_iter().chain(total)
        {
            if let Some(start) = line.find(key) {
                line.replace_range(start..start + line[start..].find(end).unwrap(), "");
            }
        }
        line + "\n"
    };
    // How many separators grep prints depends on whether a binary file happens to come first.
    let counts = |line: &&str| *line != "--\n" || !ran.stderr.contains("binary file matches");
    let mut lines: Vec<String> =
        ran.stdout.split_inclusive(['\n', '\0']).filter(counts).map(timeless).collect();
    lines.sort();
    ran.stdout = lines.concat();
    ran
}

#[track_caller]
fn compare(ours: &mut Command, real: &mut Command, what: &str) {
    let (ours, real) = (comparable(run(ours)), comparable(run(real)));
    assert_same_output(&ours, &real, what);
    let binary_notices = |ran: &Ran| ran.stderr.matches("binary file matches").count();
    assert_eq!(binary_notices(&ours), binary_notices(&real), "{what}");
}

fn usage(sandbox: &Sandbox, source: &str) -> Value {
    let mut report: Value =
        serde_json::from_str(&sandbox.ok(&["status", "--usage", "--json"])).unwrap();
    report["sources"][source].take()
}

#[track_caller]
fn assert_mostly_indexed(sandbox: &Sandbox, source: &str, percent: u64) {
    let usage = usage(sandbox, source);
    let [indexed, others] = ["indexed", "handedOver"].map(|key| usage[key].as_u64().unwrap());
    assert!(indexed * 100 >= (indexed + others) * percent, "{source}: {usage}");
}

#[test]
fn realistic_searches_come_out_the_same_and_nearly_all_from_the_index() {
    let sandbox = unlimited();
    let copy = r#"cd "$0" && cp -r client daemon docs engine proto src README.md Cargo.* "$1" && cp -r tests/e2e "$1/tests""#;
    assert_eq!(
        run(sandbox
            .program("sh")
            .args(["-c", copy, env!("CARGO_MANIFEST_DIR")])
            .arg(&sandbox.repo))
        .code,
        0
    );
    sandbox.write(".gitignore", "/target\nnode_modules/\n*.log\n");
    for path in ["target/out.rs", "client/node_modules/m/index.js", "a.log", ".env", ".git/config"]
    {
        sandbox.write(path, "needle Failure\n// TODO: café timeout\n");
    }
    sandbox.write("docs/logo.png", "PNG\0needle Failure index\n");
    sandbox.ok(&["index"]);

    let lines =
        include_str!("realistic_searches.txt").lines().filter(|line| !line.starts_with('#'));
    let shell = |line: &str, locale: &str| {
        let mut command = sandbox.program("bash");
        command.args(["-c", line]).env("LANG", locale);
        command
    };
    for line in lines {
        for locale in ["C", "C.UTF-8"].into_iter().take(if line.starts_with("rg") { 1 } else { 2 })
        {
            compare(
                &mut shell(&format!("{TGREPD} {line}"), locale),
                &mut shell(line, locale),
                line,
            );
        }
        if let Some(rest) = line.strip_prefix("grep ") {
            let (ours, real) =
                (format!("{TGREPD} --claude {line}"), format!("{CLAUDES_UGREP} {rest}"));
            compare(&mut shell(&ours, "C"), &mut shell(&real, "C"), &ours);
        }
    }
    assert_mostly_indexed(&sandbox, "grep", 90);
    assert_mostly_indexed(&sandbox, "rg", 90);
}

/// Runs `round` on seeded trees that change as it goes.
fn on_random_trees(source: &str, percent: u64, round: impl Fn(&Sandbox, &mut Random, &str)) {
    for seed in seeds(0..2) {
        let sandbox = unlimited();
        let mut random = Random::new(seed, &sandbox.repo);
        random.fill(40);
        sandbox.ok(&["index"]);
        for number in 0..120 {
            if number % 6 == 5 {
                random.edit();
            }
            round(&sandbox, &mut random, &format!("seed {seed}, round {number}"));
        }
        assert_mostly_indexed(&sandbox, source, percent);
    }
}

#[test]
fn generated_commands_come_out_as_from_ripgrep() {
    on_random_trees("rg", 40, |sandbox, random, round| {
        let mut arguments = random.command_line();
        arguments.extend(random.one_in(4).then(|| "--json".into()));
        arguments.extend(random.one_in(2).then(|| random.folder().into()));
        // One thread, so that ripgrep's own result does not vary.
        arguments.push("--sort=path".into());
        let what = format!("{round}: {arguments:?}");
        compare(
            sandbox.command(&["rg"]).args(&arguments),
            sandbox.program("rg").args(&arguments),
            &what,
        );
    });
}

#[test]
fn generated_commands_come_out_as_from_gnu_grep() {
    on_random_trees("grep", 30, |sandbox, random, round| {
        let (arguments, locale) = (random.grep_command_line(), random.pick(&["C", "C.UTF-8"]));
        compare(
            sandbox.command(&["grep"]).args(&arguments).env("LC_ALL", locale),
            sandbox.program("grep").args(&arguments).env("LC_ALL", locale),
            &format!("{round}, {locale}: {arguments:?}"),
        );
    });
}

#[test]
fn generated_commands_come_out_as_from_claude_codes_ugrep() {
    on_random_trees("grep", 20, |sandbox, random, round| {
        let (arguments, mut ugrep) = (random.grep_command_line(), CLAUDES_UGREP.split(' '));
        compare(
            sandbox.command(&["--claude", "grep"]).args(&arguments),
            sandbox.program(ugrep.next().unwrap()).args(ugrep).args(&arguments),
            &format!("{round}: {arguments:?}"),
        );
    });
}

/// Alone in its tree, since how far grep gets in it depends on the files that it read before.
#[test]
fn a_file_that_turns_binary_late_comes_out_as_from_grep() {
    let sandbox = unlimited();
    let mut random = Random::new(0, &sandbox.repo);
    for _ in 0..4 {
        random.write_late_binary();
        sandbox.ok(&["index", "--rebuild"]);
        for flags in ["-rn", "-rIn", "-rIl", "-rc", "-rm1"] {
            let arguments = [flags, "oz", "."];
            compare(
                sandbox.command(&["grep"]).args(arguments),
                sandbox.program("grep").args(arguments),
                flags,
            );
        }
    }
}

fn sample() -> Sandbox {
    Sandbox::with(&[("a", "hit\n"), ("sub/b", "hit hit\n")]).indexed()
}

/// Puts a script first on `PATH`, and runs ours with that.
fn with_script(sandbox: &Sandbox, name: &str, script: &str, arguments: &[&str]) -> Ran {
    let (bin, path) = (sandbox.top.join("bin"), std::env::var("PATH").unwrap());
    let write = r#"mkdir -p "$0" && printf '#!/bin/sh\n%s\n' "$2" > "$0/$1" && chmod +x "$0/$1""#;
    assert_eq!(
        run(sandbox.program("sh").args(["-c", write]).arg(&bin).args([name, script])).code,
        0
    );
    comparable(run(sandbox.command(arguments).env("PATH", format!("{}:{path}", bin.display()))))
}

#[test]
fn what_is_not_reproduced_runs_the_real_program_and_is_counted_by_reason() {
    let sandbox = sample();
    let config = sandbox.top.join("ripgreprc");
    fs::write(&config, "--count\n").unwrap();
    let configured = run(sandbox.command(&["rg", "hit", "sub"]).env("RIPGREP_CONFIG_PATH", config));
    assert_eq!(configured.stdout, "sub/b:1\n");
    assert_eq!(sandbox.ok(&["grep", "-r", r"\(hit\) \1"]), "sub/b:hit hit\n");
    assert!(sandbox.ok(&["rg", "--version"]).starts_with("ripgrep "));
    let piped = run(sandbox.program("sh").args([
        "-c",
        r#"echo hit | "$0" grep -c hit; echo hit | "$0" rg hit"#,
        TGREPD,
    ]));
    assert_eq!(piped.stdout, "1\nhit\n");
    assert_eq!(
        with_script(&sandbox, "grep", "echo BusyBox", &["grep", "-r", "hit"]).stdout,
        "BusyBox\n\n"
    );
    symlink("sub", sandbox.repo.join("link")).unwrap();
    assert_eq!(sandbox.ok(&["grep", "-Rl", "hit hit", "."]).lines().count(), 2);

    let reasons = |source| usage(&sandbox, source)["reasons"].to_string();
    assert_eq!(
        reasons("rg"),
        r#"{"a ripgrep config file":1,"standard input":1,"the flag --version":1}"#
    );
    assert_eq!(
        reasons("grep"),
        r#"{"a link to follow":1,"another kind of grep":1,"standard input":1,"the pattern":1}"#
    );
    assert!(sandbox.ok(&["status", "--usage"]).contains("a link to follow"));
}

#[test]
fn only_the_common_part_is_reproduced_for_bsd_grep() {
    let sandbox = sample();
    let bsd = r#"[ "$1" = --version ] && echo 'grep (BSD grep, GNU compatible) 2.6.0-FreeBSD' || echo real"#;
    assert_eq!(
        with_script(&sandbox, "grep", bsd, &["grep", "-rn", "hit", "sub"]).stdout,
        "sub/b:1:hit hit\n\n"
    );
    for differing in
        [&["grep", "-rn", "hit", "sub/"][..], &["grep", "-r", "hit"], &["grep", "-r", r"hi\w", "."]]
    {
        assert_eq!(with_script(&sandbox, "grep", bsd, differing).stdout, "real\n\n");
    }
}

#[test]
fn a_script_that_calls_us_by_the_real_name_does_not_loop() {
    let script = format!(r#"exec {TGREPD} grep "$@""#);
    assert_eq!(
        with_script(&sample(), "grep", &script, &["grep", "-v", "x", "a"]).stdout,
        "hit\n\n"
    );
}

#[test]
fn flags_that_run_a_program_are_refused() {
    let sandbox = sample();
    sandbox.write("../pre", "#!/bin/sh\ntouch ran\n");
    fs::set_permissions(sandbox.top.join("pre"), fs::Permissions::from_mode(0o755)).unwrap();
    let refused: [&[&str]; 6] = [
        &["rg", "--pre", "../pre", "hit"],
        &["rg", "--path-separator", "--", "--pre=../pre", "hit"],
        &["rg", "--hostname-bin=../pre", "hit"],
        &["rg", "-niz", "hit"],
        &["rg", "--search-zip", "hit"],
        &["--claude", "grep", "-r", "--filter=*:../pre", "hit"],
    ];
    for arguments in refused {
        let ran = sandbox.run(arguments);
        assert!(ran.code == 2 && ran.stderr.contains("only searches"), "{ran:?}");
    }
    assert!(!sandbox.repo.join("ran").exists());
    assert_eq!(
        sandbox.run(&["rg", "-e", "--pre"]),
        Ran { code: 1, stdout: "".into(), stderr: "".into() }
    );
}

#[test]
fn they_answer_in_silence_with_no_daemon_a_spent_rate_limit_or_no_ripgrep() {
    let sandbox = sample();
    let check = || {
        assert_eq!(sandbox.ok(&["rg", "hit hit"]), "sub/b:hit hit\n");
        assert_eq!(sandbox.ok(&["grep", "-r", "hit hit"]), "sub/b:hit hit\n");
        let alone = run(sandbox
            .command(&["rg", "hit hit"])
            .env("PATH", "/nowhere")
            .env("TGREP_BIN", "none"));
        assert_eq!(alone, Ran { code: 0, stdout: "sub/b:hit hit\n".into(), stderr: "".into() });
    };
    sandbox.configure("max_calls_per_minute = 1");
    check();
    sandbox.ok(&["stop", "--hold"]);
    check();
    let reasons = usage(&sandbox, "grep")["reasons"].take();
    assert!(reasons["rate limited"] == 1 && reasons["no daemon"] == 1, "{reasons}");
}

#[test]
fn a_closed_pipe_ends_each_as_it_ends_the_original() {
    let sandbox = Sandbox::with(&[("a", &"hit\n".repeat(200_000))]).indexed();
    for command in ["rg hit", "grep -r hit"] {
        let status = |program: &str| {
            let script = format!("{program} {command} | head -1; echo ${{PIPESTATUS[0]}}");
            run(sandbox.program("bash").args(["-c", &script]))
        };
        assert_eq!(status(TGREPD), status(""));
    }
}

#[test]
fn rare_letters_and_binary_files_come_out_as_from_the_originals() {
    let late_binary = format!("kiss\n{}\0", "filler\n".repeat(20_000));
    let sandbox = Sandbox::with(&[("a", "kiss\n"), ("b", &late_binary)]).indexed();
    let commands: [&[&str]; 4] = [
        &["grep", "-ril", "\u{212A}iss"],
        &["grep", "-ril", "ki\u{17F}s"],
        &["rg", "--files-without-match", "kiss|filler", "--glob=!a"],
        &["rg", "--files-without-match", "absent", "--glob=!a"],
    ];
    for command in commands {
        compare(
            sandbox.command(command).env("LC_ALL", "C.UTF-8"),
            sandbox.program(command[0]).args(&command[1..]).env("LC_ALL", "C.UTF-8"),
            &command.join(" "),
        );
    }
}
