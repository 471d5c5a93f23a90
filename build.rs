//! Stamps the binary with the time of its build, so that a newer one can replace a running daemon,
//! and lists the plugins' files for it to embed.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs};

fn main() {
    for source in [
        "Cargo.lock",
        "src",
        "client",
        "daemon",
        "engine",
        "proto",
        "ranking",
        "providers",
        "roslyn",
        "setup",
        "shell",
        "symbols",
        "web",
        "worker",
    ] {
        println!("cargo::rerun-if-changed={source}");
    }
    println!("cargo::rerun-if-env-changed=SOURCE_DATE_EPOCH");
    embed_plugins();
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let seconds = env::var("SOURCE_DATE_EPOCH").ok().and_then(|text| text.parse().ok());
    println!("cargo::rustc-env=TGREPD_BUILT_AT={}", seconds.unwrap_or(now));
}

fn embed_plugins() {
    let mut rows = Vec::new();
    for agent in ["opencode", "pi"] {
        let folder =
            Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("plugins").join(agent);
        println!("cargo::rerun-if-changed=plugins/{agent}");
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
            if name.ends_with(".ts") {
                rows.push(format!("({agent:?}, {name:?}, include_str!({path:?}))"));
            }
        }
    }
    rows.sort();
    let list = Path::new(&env::var_os("OUT_DIR").unwrap()).join("plugin_files.rs");
    fs::write(list, format!("&[{}]", rows.join(", "))).unwrap();
}
