//! `tgrepd rg`, which is `tgrepd search` wherever that is known to equal ripgrep.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::{ContextKind, ErrorKind};
use clap::{Args, Command, FromArgMatches};

use super::real::{Real, numbers_in};
use super::{Intent, Stop, hand_over, unknown_flag};
use crate::connect::Client;
use crate::search::nominate::Nominator;
use crate::search::{Flags, Run, explain, is_stdin};

/// Earlier releases word their notices differently, and read `-C` with `-A` differently.
const OLDEST_VERSION: u32 = 14;
const SHORT_FLAGS_WITH_VALUES: &str = "ABCEMTdefgjmrt";
const NOT_SEARCHES: [&str; 7] =
    ["-h", "--help", "-V", "--version", "--pcre2-version", "--type-list", "--generate"];

fn parse(arguments: &[OsString]) -> Result<Flags, clap::Error> {
    let command = Flags::augment_args(Command::new("tgrepd rg").no_binary_name(true));
    Flags::from_arg_matches_mut(&mut command.try_get_matches_from(arguments)?)
}

/// Looks at every word, even after `--`, unless our own flag table accounts for all of them:
/// a flag that we do not know could take that `--` as its value.
pub(super) fn refused_flag(arguments: &[OsString]) -> Option<String> {
    let refused = |word: &OsString| {
        let word = word.to_string_lossy();
        let Some(long) = word.strip_prefix("--") else {
            let mut letters = word.strip_prefix('-')?.chars();
            let first =
                letters.find(|letter| *letter == 'z' || SHORT_FLAGS_WITH_VALUES.contains(*letter));
            return (first == Some('z')).then(|| "-z".to_owned());
        };
        let name = long.split('=').next()?;
        ["pre", "hostname-bin", "search-zip"].contains(&name).then(|| format!("--{name}"))
    };
    arguments.iter().find_map(refused).filter(|_| parse(arguments).is_err())
}

pub(super) fn intent(arguments: &[OsString]) -> Intent {
    if let Some(flag) = refused_flag(arguments) {
        return Intent::Refused(flag);
    }
    let is_no_search = |word: &OsString| {
        NOT_SEARCHES.contains(&word.to_string_lossy().split('=').next().unwrap_or_default())
    };
    match parse(arguments) {
        Ok(flags) if flags.paths().iter().any(|path| path == "-") => Intent::Stdin,
        Ok(flags) => Intent::Search { has_paths: !flags.paths().is_empty(), is_tree_search: true },
        Err(_) if arguments.iter().any(is_no_search) => Intent::NoSearch,
        Err(_) => Intent::Search { has_paths: false, is_tree_search: false },
    }
}

/// With no ripgrep to hand over to, this answers whatever `tgrepd search` can.
pub(super) fn serve(
    client: &Client,
    arguments: &[OsString],
    real: Option<&Real>,
) -> Result<ExitCode, Stop> {
    let flags = parse(arguments).or_else(|error| match error.get(ContextKind::InvalidArg) {
        Some(flag) if error.kind() == ErrorKind::UnknownArgument => {
            hand_over(unknown_flag(&flag.to_string()))
        }
        _ => hand_over("other arguments"),
    })?;
    if let Some(reason) = flags.departure_from_ripgrep() {
        return hand_over(reason);
    }
    if !flags.no_config
        && std::env::var_os("RIPGREP_CONFIG_PATH").is_some_and(|path| !path.is_empty())
    {
        return hand_over("a ripgrep config file");
    }
    let mut nominator = Nominator::for_front_end(client);
    let Some(real) = real else {
        let run =
            Run::new(&flags, true).and_then(|run| run.nominate(&mut nominator).map_err(explain));
        return run.and_then(|run| run.print(client, "rg")).map_err(Stop::Failed);
    };

    // A pipe can be read only once.
    if !flags.file.iter().all(|file| !is_stdin(file) && file.is_file()) {
        return hand_over("standard input");
    }
    let run = Run::new(&flags, true).or_else(|_| hand_over("other arguments"))?;
    if run.targets.iter().any(|target| is_stdin(target)) {
        return hand_over("standard input");
    }
    super::check_targets(&run.targets)?;
    let version = real.version(&client.install.home);
    if !version.starts_with("ripgrep ") || numbers_in(&version).0 < OLDEST_VERSION {
        return hand_over("an old ripgrep");
    }
    let run = run.nominate(&mut nominator).or_else(|_| hand_over("the pattern"))?;
    match run.fallback() {
        Some(reason) => hand_over(reason.clone()),
        None => run.print(client, "rg").map_err(Stop::Failed),
    }
}
