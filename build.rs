//! Stamps the binary with the time of its build, so that a newer one can replace a running daemon.

use std::time::{SystemTime, UNIX_EPOCH};

fn main() {
    for source in ["Cargo.lock", "src", "client", "daemon", "engine", "proto", "setup", "worker"] {
        println!("cargo::rerun-if-changed={source}");
    }
    println!("cargo::rerun-if-env-changed=SOURCE_DATE_EPOCH");
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let seconds = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|text| text.parse().ok());
    println!("cargo::rustc-env=TGREPD_BUILT_AT={}", seconds.unwrap_or(now));
}
