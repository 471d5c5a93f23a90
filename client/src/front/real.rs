//! The program that would have run.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::Context;
use bstr::ByteSlice;
use tgrepd_proto::{Home, make_private_folder};

use super::Program;

/// Names the program that was handed over to. If that is a script that calls us, the next one
/// along `PATH` is the real one.
const HANDED_TO: &str = "TGREPD_HANDED_TO";

/// What Claude Code's `grep` function puts before the user's arguments.
const CLAUDE_FLAGS: [&str; 4] = ["-G", "--ignore-files", "--hidden", "-I"];
pub(super) const CLAUDE_EXCLUDED_FOLDERS: [&str; 6] = [".git", ".svn", ".hg", ".bzr", ".jj", ".sl"];

pub(super) struct Real {
    path: PathBuf,
    /// Claude Code's executable decides by this which program it is.
    name: &'static str,
    first_arguments: Vec<String>,
}

impl Real {
    pub(super) fn find(program: Program, arguments: &[OsString]) -> Option<Real> {
        let real = |name, path| Real { path, name, first_arguments: Vec::new() };
        let named = |name| on_path(name).map(|path| real(name, path));
        match program {
            Program::Rg => named("rg").or_else(|| Some(real("rg", claude_executable()?))),
            // These flags mean something else to ugrep, so the function passes them to grep.
            Program::ClaudeGrep if !arguments.iter().any(is_for_system_grep) => {
                let built_in = claude_executable().map(|path| {
                    let anchors = |word: &OsString| {
                        let word = word.as_encoded_bytes();
                        word.find_byte(b'^').is_some_and(|at| word[at..].contains(&b'$'))
                    };
                    let empty_lines = arguments.iter().any(anchors).then_some("-Y");
                    let first = empty_lines.into_iter().chain(["--encoding=UTF-8"]);
                    Real {
                        first_arguments: first.map(String::from).collect(),
                        ..real("ugrep", path)
                    }
                });
                let Some(mut ugrep) = built_in.or_else(|| named("ugrep")) else {
                    return named("grep");
                };
                let folders = CLAUDE_EXCLUDED_FOLDERS.map(|name| format!("--exclude-dir={name}"));
                ugrep
                    .first_arguments
                    .extend(CLAUDE_FLAGS.map(String::from).into_iter().chain(folders));
                Some(ugrep)
            }
            _ => named(program.name()),
        }
    }

    pub(super) fn is_claudes_ugrep(&self) -> bool {
        self.name == "ugrep"
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, self.name);
        #[cfg(windows)]
        command.env("ARGV0", self.name);
        command.env(HANDED_TO, &self.path).args(&self.first_arguments);
        command
    }

    /// The first line that `--version` prints. It is remembered until the program changes.
    pub(super) fn version(&self, home: &Home) -> String {
        let mut key = DefaultHasher::new();
        (&self.path, self.name).hash(&mut key);
        let file = home.run_folder().join(format!("flavour-{:016x}", key.finish()));
        let stamp = self.path.metadata().map(|program| (program.len(), program.modified().ok()));
        let stamp = format!("{stamp:?}\n");
        let known = fs::read_to_string(&file).unwrap_or_default();
        if let Some(version) = known.strip_prefix(&stamp).and_then(|rest| rest.strip_suffix('\n')) {
            return version.into();
        }
        let asked =
            self.command().arg("--version").env("LC_ALL", "C").stdin(Stdio::null()).output();
        let Ok(output) = asked else { return String::new() };
        let version = output.stdout.lines().next().unwrap_or_default().to_str_lossy().into_owned();
        let _ = make_private_folder(&home.run_folder())
            .and_then(|()| fs::write(file, format!("{stamp}{version}\n")));
        version
    }

    /// Becomes the real program, where the system can do that.
    pub(super) fn take_over(&self, arguments: &[OsString]) -> anyhow::Result<ExitCode> {
        let mut command = self.command();
        command.args(arguments);
        #[cfg(unix)]
        let ended = Err(std::os::unix::process::CommandExt::exec(&mut command));
        #[cfg(windows)]
        let ended = command.status().map(|status| ExitCode::from(status.code().unwrap_or(2) as u8));
        ended.with_context(|| format!("cannot run {}", self.path.display()))
    }
}

fn is_for_system_grep(word: &OsString) -> bool {
    match word.as_encoded_bytes() {
        b"--null" | b"--null-data" => true,
        [b'-', letters @ ..] => !letters.starts_with(b"-") && letters.find_byteset(b"zZ").is_some(),
        _ => false,
    }
}

/// Only a native build holds ugrep and ripgrep.
fn claude_executable() -> Option<PathBuf> {
    let path = PathBuf::from(std::env::var_os("CLAUDE_CODE_EXECPATH")?);
    let is_native = path.file_stem().is_some_and(|name| name != "node" && name != "bun");
    (is_native && is_executable(&path)).then_some(path)
}

fn on_path(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let mut files: Vec<PathBuf> =
        std::env::split_paths(&folders).map(|folder| folder.join(&name)).collect();
    let handed_to = std::env::var_os(HANDED_TO).unwrap_or_default();
    if let Some(caller) = files.iter().position(|file| *file == handed_to) {
        files.drain(..=caller);
        files.retain(|file| *file != handed_to);
    }
    files.into_iter().find(|file| is_executable(file))
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    if rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_err() {
        return false;
    }
    path.is_file()
}

/// The first two numbers in a line such as `grep (GNU grep) 3.8`.
pub(super) fn numbers_in(version: &str) -> (u32, u32) {
    let mut numbers =
        version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}
