//! Whatever the tree, its history and the query, the index gives what a scan gives.

use serde_json::{Value, json};

use crate::support::random::{Random, seeds};
use crate::support::{Mcp, Sandbox, assert_same_output, run};

fn filled(seed: u64) -> (Sandbox, Random) {
    let sandbox = Sandbox::new();
    sandbox.configure("max_calls_per_minute = 0");
    let mut random = Random::new(seed, &sandbox.repo);
    random.fill(50);
    random.write_late_binary();
    (sandbox.indexed(), random)
}

fn arguments(random: &mut Random) -> Value {
    let multiline = random.one_in(6);
    json!({
        "pattern": random.pattern(multiline),
        "multiline": multiline,
        "ignoreCase": random.one_in(3),
        "wholeWord": random.one_in(8),
        "includeHidden": !random.one_in(4),
        "path": random.one_in(4).then(|| random.folder()),
        "glob": random.one_in(5).then(|| random.glob()),
        "type": random.one_in(10).then_some("rust"),
        "context": random.one_in(4).then(|| random.pick(&[1, 3, 60])),
        "maxPerFile": random.one_in(6).then_some(2),
        "output": random.pick(&["matches", "matches", "matches", "files", "count"]),
    })
}

/// The result without the name of the engine, and that name.
fn answer(mcp: &mut Mcp, arguments: &Value) -> (Value, Value) {
    let mut result = mcp.call("tgrep_search", arguments.clone());
    let engine = result["structuredContent"].as_object_mut().unwrap().remove("engine");
    (result, engine.unwrap_or_default())
}

#[test]
fn the_tool_answers_alike_from_the_index_and_from_a_scan() {
    for seed in seeds(0..4) {
        let (sandbox, mut random) = filled(seed);
        let (mut indexed, mut scanning) =
            (sandbox.mcp(), sandbox.mcp_with(&[("TGREP_DIRECT", "off")]));
        let (mut from_index, mut with_matches) = (0, 0);
        for round in 0..300 {
            if round % 8 == 7 {
                (0..random.pick(&[1, 1, 2, 12])).for_each(|_| random.edit());
            }
            if round == 200 {
                sandbox.ok(&["stop"]);
                (0..10).for_each(|_| random.edit());
            }
            let arguments = arguments(&mut random);
            let ((ours, engine), (scanned, _)) =
                (answer(&mut indexed, &arguments), answer(&mut scanning, &arguments));
            assert!(
                ours == scanned,
                "seed {seed}, round {round}: {arguments}\n{:.900}\n{:.900}",
                ours.to_string(),
                scanned.to_string()
            );
            from_index += u32::from(engine == "index");
            with_matches += u32::from(ours["structuredContent"]["returned"].as_u64() > Some(0));
        }
        assert!(
            from_index > 200 && with_matches > 30,
            "seed {seed} tested little: {from_index}, {with_matches}"
        );
    }
}

#[test]
fn the_command_answers_alike_from_the_index_and_from_a_scan() {
    for seed in seeds(10..12) {
        let (sandbox, mut random) = filled(seed);
        for round in 0..120 {
            if round % 6 == 5 {
                random.edit();
            }
            let (flags, folder) = (random.command_line(), random.folder());
            let search = |direct| {
                run(sandbox
                    .command(&["search"])
                    .args(&flags)
                    .arg(folder)
                    .env("TGREP_DIRECT", direct))
            };
            assert_same_output(
                &search("auto"),
                &search("off"),
                &format!("seed {seed}, round {round}: {flags:?} {folder}"),
            );
        }
        assert!(sandbox.status()["counters"]["fallbacks"].as_u64() < Some(60));
    }
}

#[test]
fn pages_of_any_size_add_up_to_the_whole() {
    for seed in seeds(20..22) {
        let (sandbox, mut random) = filled(seed);
        let mut whole = sandbox
            .mcp_with(&[("TGREP_MAX_RESULTS", "100000"), ("TGREP_MAX_OUTPUT_BYTES", "60000000")]);
        let mut paged = sandbox.mcp_with(&[("TGREP_MAX_OUTPUT_BYTES", "6000")]);
        let rows = |page: &Value| {
            let rows = page.get("files").unwrap_or(&page["matches"]).as_array().unwrap().iter();
            rows.map(|row| {
                format!("{} {} {} {}", row["path"], row["line"], row["text"], row["count"])
            })
            .collect::<Vec<_>>()
        };
        for _ in 0..60 {
            let mut arguments = arguments(&mut random);
            arguments["maxResults"] = 100_000.into();
            let all = whole.call("tgrep_search", arguments.clone())["structuredContent"].take();
            if all["returned"].as_u64().is_none_or(|returned| returned > 500) {
                continue;
            }
            arguments["maxResults"] = random.pick(&[1, 7, 50]).into();
            let pages = paged.pages(arguments.clone());
            assert_eq!(
                pages.iter().flat_map(rows).collect::<Vec<_>>(),
                rows(&all),
                "seed {seed}: {arguments}"
            );
            assert!(
                pages.iter().all(|page| page["totalMatches"] == all["totalMatches"]),
                "seed {seed}: {arguments}"
            );
        }
    }
}
