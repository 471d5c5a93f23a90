//! Which grep would have run, and in which locale.

use tgrepd_proto::Home;

use super::flags::Flags;
use crate::front::real::{Real, numbers_in};
use crate::search::printer::Mode;

/// From here on, a binary file's match is reported on standard error, and `-L` exits as today.
const OLDEST_GNU: (u32, u32) = (3, 5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavour {
    Gnu,
    /// Only where it agrees with GNU's.
    Bsd,
    /// With Claude Code's flags.
    Ugrep,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub(super) flavour: Flavour,
    /// If not, a character is a byte.
    pub(super) is_utf8: bool,
    /// Whether ranges and letter case are, within ASCII, as in the C locale.
    pub(super) has_plain_letters: bool,
}

impl Dialect {
    pub(super) fn of(real: &Real, home: &Home) -> Result<Dialect, &'static str> {
        if real.is_claudes_ugrep() {
            return Ok(Dialect { flavour: Flavour::Ugrep, is_utf8: true, has_plain_letters: true });
        }
        // Its builds there read line endings and paths each in their own way.
        if cfg!(windows) {
            return Err("another kind of grep");
        }
        if ["GREP_OPTIONS", "POSIXLY_CORRECT"].iter().any(|name| std::env::var_os(name).is_some()) {
            return Err("grep's variables");
        }
        let flavour = match real.version(home) {
            version if version.contains("(GNU grep)") && numbers_in(&version) >= OLDEST_GNU => {
                Flavour::Gnu
            }
            version if version.contains("(BSD grep") => Flavour::Bsd,
            _ => return Err("another kind of grep"),
        };
        let (characters, order) = (locale("LC_CTYPE"), locale("LC_COLLATE"));
        let is_plain =
            |name: &str| name == "C" || name.starts_with("C.") || name.starts_with("en_");
        let is_utf8 = characters != "C" && is_utf8().ok_or("the locale")?;
        Ok(Dialect {
            flavour,
            is_utf8,
            has_plain_letters: is_plain(&characters) && is_plain(&order),
        })
    }

    /// What these flags do in this flavour that we do not reproduce.
    pub(super) fn departure(self, flags: &Flags) -> Option<&'static str> {
        let (has_context, is_lines) = (flags.has_context(), flags.mode == Mode::Lines);
        let is_mixed = flags.max_count == Some(0)
            || (has_context && (flags.only_matching || flags.max_count.is_some()))
            || (flags.only_matching && (flags.whole_line || !is_lines))
            || (flags.quiet && flags.mode == Mode::FilesWithoutMatch);
        let is_only_gnus = flags.null
            || flags.has_rival_contexts
            || flags.byte_offset
            || flags.mode == Mode::FilesWithoutMatch
            || (flags.no_filename && !is_lines)
            || (has_context && !is_lines)
            || [flags.before, flags.after].contains(&Some(0));
        // BSD's puts `./` before paths that it was not given, and keeps a doubled slash.
        let has_bare_paths = !flags.paths.is_empty()
            && flags.paths.iter().all(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
        let is_not_bsds =
            has_context || flags.only_matching || flags.max_count.is_some() || !has_bare_paths;
        match self.flavour {
            _ if is_mixed => Some("a mix of flags"),
            Flavour::Bsd | Flavour::Ugrep if is_only_gnus => {
                Some("a flag that differs between greps")
            }
            // With no path, ugrep searches its input as well.
            Flavour::Ugrep
                if flags.paths.is_empty()
                    && (flags.mode == Mode::Count || grep_cli::is_readable_stdin()) =>
            {
                Some("standard input")
            }
            Flavour::Bsd if is_not_bsds || flags.mode == Mode::Count => {
                Some("a flag that differs between greps")
            }
            _ => None,
        }
    }
}

fn locale(category: &str) -> String {
    let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let name = ["LC_ALL", category, "LANG"].into_iter().find_map(set);
    name.filter(|name| name != "POSIX").unwrap_or_else(|| "C".into())
}

/// Asks the C library, as grep does: if any part of the locale is not installed, all of it is C.
/// `None` for another encoding.
#[cfg(unix)]
fn is_utf8() -> Option<bool> {
    // SAFETY: no other thread has started, and the name is read before the locale is set back.
    let encoding = unsafe {
        if libc::setlocale(libc::LC_ALL, c"".as_ptr()).is_null() {
            return Some(false);
        }
        let encoding = std::ffi::CStr::from_ptr(libc::nl_langinfo(libc::CODESET)).to_owned();
        libc::setlocale(libc::LC_ALL, c"C".as_ptr());
        encoding
    };
    (encoding == c"UTF-8").then_some(true)
}

#[cfg(windows)]
fn is_utf8() -> Option<bool> {
    None
}
