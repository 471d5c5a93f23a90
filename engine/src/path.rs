//! Paths relative to a root, and the one order in which files are listed, indexed and reported.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{ByteSlice, ByteVec};

/// A `/`-separated path below a root. The empty path is the root itself.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct RelPath(Arc<[u8]>);

impl RelPath {
    pub fn new(bytes: &[u8]) -> RelPath {
        RelPath(bytes.into())
    }

    pub fn from_path(path: &Path) -> RelPath {
        RelPath::new(&slashed(path))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn to_path(&self) -> Cow<'_, Path> {
        self.0.to_path_lossy()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(&self, name: &[u8]) -> RelPath {
        if self.is_root() || name.is_empty() {
            return RelPath([&self.0, name].concat().into());
        }
        RelPath([&self.0, &b"/"[..], name].concat().into())
    }

    pub(crate) fn parent(&self) -> RelPath {
        RelPath::new(split_name(&self.0).0)
    }

    /// The folders above this path, from the nearest up to the root.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = RelPath> + use<> {
        let up = |path: &RelPath| (!path.is_root()).then(|| path.parent());
        std::iter::successors(up(self), up)
    }

    pub(crate) fn name(&self) -> &[u8] {
        split_name(&self.0).1
    }

    /// Whether this is `folder` or lies below it.
    pub(crate) fn is_within(&self, folder: &RelPath) -> bool {
        below(&self.0, &folder.0).is_some()
    }
}

impl Ord for RelPath {
    fn cmp(&self, other: &RelPath) -> Ordering {
        path_order(&self.0, &other.0)
    }
}

impl PartialOrd for RelPath {
    fn partial_cmp(&self, other: &RelPath) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_bstr().fmt(f)
    }
}

/// Compares name by name, as `rg --sort path` does. A folder's contents follow it without a gap.
pub fn path_order(a: &[u8], b: &[u8]) -> Ordering {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let equal = 8 * words.take_while(|(a, b)| a == b).count();
    let rank = |&byte: &u8| if byte == b'/' { 0 } else { byte };
    a[equal..].iter().map(rank).cmp(b[equal..].iter().map(rank))
}

/// The part of `path` below `folder`, if it is that folder or lies below it.
pub(crate) fn below<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix(b"/"),
    }
}

/// The entries of a map for `folder` and for everything below it.
pub(crate) fn entries_within<'m, V>(
    map: &'m BTreeMap<RelPath, V>,
    folder: &RelPath,
) -> impl Iterator<Item = (&'m RelPath, &'m V)> {
    map.range(folder..).take_while(|(path, _)| path.is_within(folder))
}

/// Splits a path into its folder and its last name.
#[inline]
pub(crate) fn split_name(path: &[u8]) -> (&[u8], &[u8]) {
    memchr::memrchr(b'/', path).map_or((b"", path), |slash| (&path[..slash], &path[slash + 1..]))
}

/// `base` joined with a relative path, with no trailing separator when that is empty.
pub(crate) fn under(base: &Path, relative: &[u8]) -> PathBuf {
    if relative.is_empty() { base.to_owned() } else { base.join(relative.to_path_lossy()) }
}

/// The bytes of a path, with `/` between names on every system.
pub(crate) fn slashed(path: &Path) -> Cow<'_, [u8]> {
    let bytes = Vec::from_path_lossy(path);
    if cfg!(windows) { bytes.replace("\\", "/").into() } else { bytes }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_agrees_with_comparing_name_by_name() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut path = || -> Vec<u8> {
            let tail = (0..random.usize(0..12)).map(|_| b"a-./0"[random.usize(..5)]);
            b"shared/prefix".iter().copied().chain(tail).collect()
        };
        for _ in 0..5000 {
            let (a, b) = (path(), path());
            assert_eq!(path_order(&a, &b), a.split_str("/").cmp(b.split_str("/")));
        }
    }

    #[test]
    fn a_sibling_with_the_same_prefix_is_not_below() {
        assert_eq!(below(b"src/a", b"src"), Some(&b"a"[..]));
        assert_eq!(below(b"src", b"src"), Some(&b""[..]));
        assert_eq!(below(b"src2/a", b"src"), None);
    }
}
