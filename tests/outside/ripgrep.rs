//! Ripgrep 15 is the reference for every answer.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::mcp::places;
use crate::support::random::{Random, seeds};
use crate::support::{Ran, Sandbox, assert_same_output, run};

fn ripgrep(sandbox: &Sandbox, folder: &Path, arguments: &[String]) -> Ran {
    run(sandbox.program("rg").arg("--sort=path").args(arguments).current_dir(folder))
}

fn unlimited() -> Sandbox {
    let sandbox = Sandbox::new();
    let version = run(sandbox.program("rg").arg("--version")).stdout;
    assert!(version.starts_with("ripgrep 15."), "these tests need ripgrep 15, not {version}");
    sandbox.configure("max_calls_per_minute = 0");
    sandbox
}

fn compare_command(sandbox: &Sandbox, folder: &Path, arguments: &[String], what: &str) {
    let ours = run(sandbox.command(&["search"]).args(arguments).current_dir(folder));
    assert_same_output(
        &ours,
        &ripgrep(sandbox, folder, arguments),
        &format!("{what}: {arguments:?}"),
    );
}

#[test]
fn the_command_prints_what_ripgrep_prints() {
    for seed in seeds(0..4) {
        let sandbox = unlimited();
        let mut random = Random::new(seed, &sandbox.repo);
        random.fill(40);
        sandbox.ok(&["index"]);
        for round in 0..150 {
            if round % 6 == 5 {
                random.edit();
            }
            let mut arguments = random.command_line();
            arguments.push(random.folder().into());
            compare_command(
                &sandbox,
                &sandbox.repo,
                &arguments,
                &format!("seed {seed}, round {round}"),
            );
        }
    }
}

/// Files whose first NUL comes late. How much of one ripgrep searches depends on the size that its
/// buffer has grown to, and so on the files before it.
fn late_binaries(sandbox: &Sandbox, tree: &Path) -> Vec<String> {
    let binaries = ripgrep(sandbox, tree, &["-al", "--hidden", r"\x00"].map(String::from)).stdout;
    let is_late = |path: &&str| {
        fs::read(tree.join(path)).is_ok_and(|bytes| !bytes[..bytes.len().min(60_000)].contains(&0))
    };
    binaries.lines().filter(is_late).map(String::from).collect()
}

/// Runs on this repository, or on each tree in `TGREPD_TREES`, which is written like `PATH`.
#[test]
fn the_command_and_the_tool_find_what_ripgrep_finds_in_real_trees() {
    let trees =
        std::env::var_os("TGREPD_TREES").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    for tree in std::env::split_paths(&trees) {
        let sandbox = unlimited();
        let mut random = Random::new(seeds(0..1).start, &tree);
        let listing = ripgrep(&sandbox, &tree, &["--files".into()]).stdout;
        let files: Vec<&str> = listing.lines().collect();
        for _ in 0..200 {
            let file = tree.join(random.pick(&files));
            random.learn(&fs::read_to_string(file).unwrap_or_default());
        }
        sandbox.ok(&["index", tree.to_str().unwrap()]);
        compare_command(&sandbox, &tree, &["--files".into()], "the listing");
        let late = late_binaries(&sandbox, &tree);
        let skip_late: Vec<String> = late.iter().map(|path| format!("--glob=!/{path}")).collect();
        let mut mcp = sandbox.mcp_with(&[("TGREP_DEFAULT_ROOT", tree.to_str().unwrap())]);
        for _ in 0..40 {
            let multiline = random.one_in(8);
            let (pattern, case) = (random.pattern(multiline), random.pick(&["-s", "-s", "-i"]));
            let flags = |more: &[&str]| {
                let lines = if multiline { "-U" } else { case };
                let flags =
                    [&[case, lines, "-e", &pattern], more].concat().into_iter().map(String::from);
                flags.chain(skip_late.clone()).collect::<Vec<_>>()
            };
            compare_command(&sandbox, &tree, &flags(&["-c"]), &tree.to_string_lossy());

            let arguments = json!({"pattern": pattern, "ignoreCase": case == "-i", "multiline": multiline, "maxResults": 5000});
            let page = mcp.search(arguments);
            assert_eq!(page["engine"], "index");
            if page["truncated"] == false {
                compare_command(&sandbox, &tree, &flags(&["-n", "-C1"]), &tree.to_string_lossy());
                let lines =
                    ripgrep(&sandbox, &tree, &flags(&["-n0", "--hidden", "--crlf", "-g!.git"]))
                        .stdout;
                let place = |(path, rest): (&str, &str)| {
                    format!("{path}:{}", rest.split(':').next().unwrap())
                };
                let expected: Vec<String> =
                    lines.lines().filter_map(|line| line.split_once('\0')).map(place).collect();
                let mut found = places(&page);
                found.retain(|place| !late.iter().any(|path| place.starts_with(path)));
                assert_eq!(found, expected, "{tree:?}: {case} {pattern}");
            }
        }
    }
}
