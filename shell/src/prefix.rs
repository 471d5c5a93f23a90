//! The words that run this installation from a shell.

use std::fmt;
use std::path::PathBuf;

use tgrepd_proto::Install;

/// A custom home is a flag, since a variable in front would keep permission rules from matching.
pub struct Prefix {
    program: String,
    custom_home: Option<String>,
}

impl Prefix {
    pub fn new(program: &str, custom_home: Option<&str>) -> Prefix {
        // Git Bash takes either separator, and this one needs no quoting.
        let portable =
            |path: &str| if cfg!(windows) { path.replace('\\', "/") } else { path.into() };
        Prefix { program: portable(program), custom_home: custom_home.map(portable) }
    }

    /// Spells the program as its caller did, which is how setup spelled it in any rule.
    pub(crate) fn of(install: &Install) -> Option<Prefix> {
        let invoked = std::env::args_os().next().map(PathBuf::from);
        let program = invoked.filter(|path| path.is_absolute() && path.is_file());
        let custom_home = match &install.home.custom {
            Some(folder) => Some(folder.to_str()?),
            None => None,
        };
        Some(Prefix::new(program.as_ref().unwrap_or(&install.program).to_str()?, custom_home))
    }

    pub(crate) fn program(&self) -> &str {
        &self.program
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, output: &mut fmt::Formatter) -> fmt::Result {
        output.write_str(&quoted(&self.program))?;
        self.custom_home.iter().try_for_each(|home| write!(output, " --home {}", quoted(home)))
    }
}

fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+:@".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
