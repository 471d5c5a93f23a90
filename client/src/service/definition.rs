//! Fills in a service's definition.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use tgrepd_proto::Install;

use crate::program;

/// The files of `systemd/`, `launchd/` and `windows/`, which the binary's own package embeds.
pub struct Templates {
    pub systemd_service: &'static str,
    pub systemd_socket: &'static str,
    pub launchd_agent: &'static str,
    pub windows_task: &'static str,
}

/// How the manager is to run the daemon.
pub(crate) struct Invocation {
    pub(super) command: Vec<String>,
    pub(super) environment: Vec<(&'static str, String)>,
}

impl Invocation {
    pub(super) fn of(install: &Install) -> io::Result<Invocation> {
        let (runs, source) = (program::stable_program(install), program::installed_path(install));
        let command = vec![text(runs)?, "run".into(), "--service".into(), text(source)?];
        // A relative folder would be looked up from wherever a child happens to run.
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
        let path = std::env::join_paths(folders).map_err(io::Error::other)?;
        // Empty for the usual home, since a service inherits its manager's variables.
        let home = install.home.custom.clone().unwrap_or_default();
        let environment = vec![("PATH", text(path)?), ("TGREPD_HOME", text(home)?)];
        Ok(Invocation { command, environment })
    }
}

/// No manager's format can carry control characters, or bytes that are not text.
pub(super) fn text(value: impl AsRef<OsStr>) -> io::Result<String> {
    let value = value.as_ref();
    let text = value.to_str().filter(|text| !text.contains(char::is_control));
    text.map(String::from).ok_or_else(|| {
        let why = "it is not UTF-8, or holds a control character";
        io::Error::other(format!("{value:?} cannot be written into a service's definition: {why}"))
    })
}

/// Replaces each `{{key}}` in one pass, so that a value is never taken for a key.
pub(super) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut parts = template.split("{{");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (key, rest) = part.split_once("}}").expect("the template closes its braces");
        let value = values.iter().find(|(name, _)| *name == key).expect("each key has a value");
        text.extend([value.1, rest]);
    }
    text
}

pub(super) fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(crate) struct Definition {
    pub(super) path: PathBuf,
    pub(super) text: String,
    pub(super) is_utf16: bool,
}

impl Definition {
    pub(super) fn new(path: PathBuf, text: String) -> Definition {
        Definition { path, text, is_utf16: false }
    }

    fn bytes(&self) -> Vec<u8> {
        if !self.is_utf16 {
            return self.text.clone().into_bytes();
        }
        [0xFEFF].into_iter().chain(self.text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
    }

    pub(super) fn is_on_disk(&self) -> bool {
        fs::read(&self.path).is_ok_and(|bytes| bytes == self.bytes())
    }

    /// Atomically, and not writable by others, which launchd would refuse.
    pub(super) fn write(&self) -> anyhow::Result<()> {
        let write = || {
            let folder = self.path.parent().unwrap_or(&self.path);
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&self.bytes())?;
            #[cfg(unix)]
            file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
            file.persist(&self.path).map_err(io::Error::from)
        };
        write().map(drop).with_context(|| format!("cannot write {}", self.path.display()))
    }
}
