//! Another build of the binary, for upgrades.

use std::fs;
use std::path::Path;

use crate::support::{Sandbox, TGREPD, run};

/// This binary, with a later build time in it.
pub fn install_newer_build(sandbox: &Sandbox, path: &Path) {
    let (stamp, staged) = (env!("TGREPD_BUILT_AT").as_bytes(), sandbox.top.join("staged"));
    let mut program = fs::read(TGREPD).unwrap();
    let at = program.windows(stamp.len()).position(|bytes| bytes == stamp).unwrap();
    program[at] = b'9';
    fs::write(&staged, program).unwrap();
    // Copied by another process: a file that this one has open for writing cannot be run.
    assert_eq!(run(sandbox.program("install").arg(staged).arg(path)).code, 0);
}
