//! The one spelling of a path, so that paths can be compared as bytes.

use std::io;
use std::path::{Path, PathBuf};

/// Resolves links, letter case, short names and firmlinks. Whatever lies in a folder has that
/// folder's real path as a prefix.
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let real = path.as_ref().canonicalize()?;
    if cfg!(target_os = "macos") {
        return Ok(without_firmlink(real));
    }
    let Some(plain) = real.to_str().filter(|_| cfg!(windows)).and_then(without_verbatim_prefix)
    else {
        return Ok(real);
    };
    // Without the prefix, Windows takes a name like `nul` or `a.` to mean another file.
    match std::path::absolute(&plain)?.as_os_str() == &*plain {
        true => Ok(plain.into()),
        false => Err(io::ErrorKind::InvalidFilename.into()),
    }
}

/// `/Users` and its like are also found on the data volume, and neither way is a link.
fn without_firmlink(real: PathBuf) -> PathBuf {
    let id = |path: &Path| crate::FileId::of(&path.symlink_metadata().ok()?);
    let short = real.strip_prefix("/System/Volumes/Data").map(|rest| Path::new("/").join(rest));
    let short = short.ok().and_then(|short| short.canonicalize().ok());
    short.filter(|short| id(short).is_some_and(|short| Some(short) == id(&real))).unwrap_or(real)
}

/// Long paths lose it too, or they would not start with their root. The standard library puts it
/// back where it is needed.
fn without_verbatim_prefix(path: &str) -> Option<String> {
    let path = path.strip_prefix(r"\\?\")?;
    if let Some(remote) = path.strip_prefix(r"UNC\") {
        // The server and the share come back as they were typed.
        let end = remote.match_indices('\\').nth(1).map_or(remote.len(), |(at, _)| at);
        return Some(format!(r"\\{}{}", remote[..end].to_ascii_lowercase(), &remote[end..]));
    }
    let (drive, rest) = path.split_at_checked(1).filter(|(_, rest)| rest.starts_with(':'))?;
    Some(drive.to_ascii_uppercase() + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drives_and_shares_have_one_spelling() {
        let plain = |path| without_verbatim_prefix(path).unwrap_or_default();
        assert_eq!(plain(r"\\?\c:\Repo"), r"C:\Repo");
        assert_eq!(plain(r"\\?\UNC\Server\Share\Repo"), r"\\server\share\Repo");
        assert_eq!(plain(r"\\?\UNC\Server\Share"), r"\\server\share");
        assert_eq!(plain(r"\\?\Volume{0}\Repo"), "");
    }

    #[test]
    fn a_long_path_starts_with_its_root() {
        let root = tempfile::tempdir().unwrap();
        let long = root.path().join("a".repeat(150)).join("b".repeat(150));
        std::fs::create_dir_all(&long).unwrap();
        assert!(real_path(long).unwrap().starts_with(real_path(root.path()).unwrap()));
    }
}
