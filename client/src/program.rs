//! The path by which others are to run this program, now and after an upgrade.
//!
//! Windows cannot overwrite a running program. There, whatever runs for long is started from a copy
//! of our own, which leaves the installed file free for a package manager to replace.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tgrepd_proto::{Build, Home, Install, make_private_folder};

const NAME: &str = if cfg!(windows) { "tgrepd.exe" } else { "tgrepd" };

/// For a service or an agent's configuration. [`place_program`] makes sure that it exists.
pub fn stable_program(install: &Install) -> PathBuf {
    if cfg!(windows) { install.home.program_folder().join(NAME) } else { installed_path(install) }
}

/// Package managers link a lasting name to a versioned folder, so a link outranks its target.
pub(crate) fn installed_path(install: &Install) -> PathBuf {
    let real =
        tgrepd_engine::real_path(&install.program).unwrap_or_else(|_| install.program.clone());
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&folders).map(|folder| folder.join(NAME));
    let invoked = std::env::args_os().next().and_then(|name| std::path::absolute(name).ok());
    let is_link_to_it = |path: &PathBuf| {
        path.is_absolute()
            && *path != real
            && tgrepd_engine::real_path(path).is_ok_and(|to| to == real)
    };
    let is_plain = |path: &PathBuf| !path.components().any(|part| part.as_os_str() == "..");
    on_path.chain(invoked).filter(is_plain).find(is_link_to_it).unwrap_or(real)
}

/// What the copy is, and where it came from.
#[derive(Serialize, Deserialize)]
struct Placed {
    build: Build,
    source: PathBuf,
}

fn record_file(home: &Home) -> PathBuf {
    home.program_folder().join("placed.json")
}

/// Lets any build take the copy's place.
pub(crate) fn forget_placed(home: &Home) {
    let _ = fs::remove_file(record_file(home));
}

/// Brings the copy up to this build, where there is a copy. A service's follows only the path
/// that it was installed from.
pub fn place_program(install: &Install) -> io::Result<()> {
    let copy = stable_program(install);
    if cfg!(not(windows)) {
        return Ok(());
    }
    let (home, source) = (&install.home, installed_path(install));
    make_private_folder(&home.program_folder())?;
    let turn = fs::File::create(home.program_folder().join("lock"))?;
    turn.lock()?;
    let placed = fs::read(record_file(home)).ok();
    let stays = |placed: Placed| {
        !install.build.is_newer_than(&placed.build)
            || (placed.source != source && crate::service::is_installed(home))
    };
    if copy.exists()
        && placed.and_then(|json| serde_json::from_slice(&json).ok()).is_some_and(stays)
    {
        return Ok(());
    }
    replace_running(&install.program, &copy)?;
    fs::write(
        record_file(home),
        serde_json::to_vec(&Placed { build: install.build.clone(), source })?,
    )
}

/// A running program can be moved aside, though not deleted until it has ended.
fn replace_running(source: &Path, target: &Path) -> io::Result<()> {
    let (fresh, aside) = (target.with_extension("new"), target.with_file_name("replaced"));
    fs::copy(source, &fresh)?;
    fs::create_dir_all(&aside)?;
    if target.exists() {
        fs::rename(target, tempfile::tempdir_in(&aside)?.keep().join(NAME))?;
    }
    fs::rename(fresh, target)?;
    fs::read_dir(aside)?.flatten().for_each(|old| drop(fs::remove_dir_all(old.path())));
    Ok(())
}
