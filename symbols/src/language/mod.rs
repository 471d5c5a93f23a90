//! The languages.

pub(crate) struct Language {
    pub(crate) name: &'static str,
    /// A file such as `go.mod`, which is read only for resolving imports.
    pub(crate) is_manifest: bool,
}

impl Language {
    pub(crate) fn of_path(_path: &str) -> Option<&'static Language> {
        None
    }

    /// Does the slow part of the first parse, so that it can overlap other work.
    pub(crate) fn prepare(&'static self) {}
}
