//! Gives rust-analyzer the standard library with no download.
//!
//! It runs `cargo metadata` on the library's manifest, which fails offline unless the library's own
//! dependencies happen to be cached, and then goes on without `core`. Where it finds no manifest,
//! it puts the crates together by itself. So it is shown links to them, in a folder that has none.

use std::fs;
use std::path::{Path, PathBuf};

use crate::children::output_of;

/// The folder of links, unless the library's source is not installed or links cannot be made.
pub(super) async fn prepare(folder: &Path) -> Option<PathBuf> {
    let links = folder.join("library");
    let _ = fs::remove_dir_all(&links);
    let library = match std::env::var_os("RUST_SRC_PATH") {
        Some(library) => PathBuf::from(library),
        None => {
            let sysroot = output_of(Path::new("rustc"), &["--print", "sysroot"]).await;
            Path::new(sysroot.unwrap_or_default().trim()).join("lib/rustlib/src/rust/library")
        }
    };
    let entries = fs::read_dir(library).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.path().is_dir()) {
        #[cfg(unix)]
        use std::os::unix::fs::symlink;
        #[cfg(windows)]
        use std::os::windows::fs::symlink_dir as symlink;
        let _ = fs::create_dir_all(&links)
            .and_then(|()| symlink(entry.path(), links.join(entry.file_name())));
    }
    Some(links).filter(|links| links.join("core").is_dir())
}

/// Whether a program is one of rustup's stubs, in a home that rustup would first write to.
pub(super) fn is_orphaned_stub(program: &Path) -> bool {
    let rustup = program.with_file_name("rustup").with_extension(std::env::consts::EXE_EXTENSION);
    rustup.exists()
        && std::env::var_os("RUSTUP_HOME").is_none()
        && !std::env::home_dir().is_some_and(|home| home.join(".rustup").exists())
}
