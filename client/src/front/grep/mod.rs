//! `tgrepd grep`, with egrep and fgrep.
//!
//! Ordinary text is matched here. The few files on which greps and locales disagree are set aside,
//! and the real grep searches those at the end.

mod dialect;
mod files;
mod flags;
mod pattern;
mod sink;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Instant;

use regex_automata::{MatchKind, meta, util::syntax};
use tgrepd_engine::{
    Binary, Cancel, Detail, FileRules, IgnoreFiles, PatternSpec, Query, Search, Spans, real_path,
};
use tgrepd_proto::usage::{self, Event};

use self::dialect::{Dialect, Flavour};
use self::files::Chooser;
use self::flags::Flags;
use self::pattern::{Converted, Doubts};
use self::sink::{GrepSink, Held, Longest};
use super::real::Real;
use super::{Intent, Program, Stop, check_targets, hand_over};
use crate::connect::Client;
use crate::search::nominate::{Nominated, Nominator};
use crate::search::output::{Output, output_file};
use crate::search::printer::{Format, Mode, Printer};
use crate::search::{HERE, exit_code, is_stdin};

/// Well within every system's limit on a command line.
const FILES_PER_COMMAND: usize = if cfg!(windows) { 100 } else { 1000 };

/// ugrep can run filters, pagers and editors, and can be told to by a config file. It is also
/// some people's `grep`.
pub(super) fn refused_flag(program: Program, arguments: &[OsString]) -> Option<String> {
    const LONG: [&str; 8] =
        ["filter", "pager", "view", "format-open", "config", "save-config", "query", "-"];
    let refused = |word: &OsString| {
        let word = word.to_string_lossy();
        let is_refused = match word.strip_prefix("--") {
            Some(long) => LONG.iter().any(|name| long.starts_with(name)),
            None => word.starts_with('-') && word.contains('Q'),
        };
        is_refused.then(|| word.split('=').next().unwrap_or_default().to_owned())
    };
    // With only flags that we know, such a word is a pattern or a path.
    arguments
        .iter()
        .find_map(refused)
        .filter(|_| Flags::parse(program, arguments).unsupported.is_some())
}

pub(super) fn intent(program: Program, arguments: &[OsString]) -> Intent {
    let flags = Flags::parse(program, arguments);
    let has_paths = !flags.paths.is_empty();
    match refused_flag(program, arguments) {
        Some(flag) => Intent::Refused(flag),
        None if flags.is_no_search => Intent::NoSearch,
        None if (!has_paths && !flags.recursive)
            || flags.paths.iter().any(|path| is_stdin(path)) =>
        {
            Intent::Stdin
        }
        None => Intent::Search {
            has_paths,
            is_tree_search: flags.recursive && flags.unsupported.is_none(),
        },
    }
}

pub(super) fn serve(
    client: &Client,
    program: Program,
    arguments: &[OsString],
    real: Option<&Real>,
) -> Result<ExitCode, Stop> {
    let (started, flags) = (Instant::now(), Flags::parse(program, arguments));
    let targets = targets(&flags)?;
    let Some(real) = real else { return hand_over("files that only it can judge") };
    let dialect = Dialect::of(real, &client.install.home).or_else(hand_over)?;
    dialect.departure(&flags).map_or(Ok(()), hand_over)?;
    let Some(pattern) = pattern::convert(&flags, dialect) else { return hand_over("the pattern") };
    let choosers = targets.iter().map(|target| Chooser::new(&flags, dialect.flavour, target));
    let choosers = choosers.collect::<Result<Vec<_>, _>>()?;

    let (nominated, compiled) = Nominator::for_front_end(client).nominate_all(
        &query(&flags, dialect, &pattern.for_index),
        &targets,
        || compile(&flags, dialect, &pattern),
    );
    let Some((mut search, longest)) = compiled else { return hand_over("the pattern") };
    nominated.iter().find_map(Nominated::fallback).cloned().map_or(Ok(()), hand_over)?;
    let mut chosen = Vec::new();
    for ((target, nominated), chooser) in targets.iter().zip(&nominated).zip(choosers) {
        search.retarget(target).or_else(|_| hand_over("the pattern"))?;
        chosen.push(match nominated {
            Nominated::NoFolder => Vec::new(),
            _ => chooser.choose(&mut search, nominated.candidates())?,
        });
    }

    let mut sink = GrepSink {
        flags: &flags,
        dialect,
        doubts: pattern.doubts,
        longest,
        printer: Printer::new(format(&flags, dialect), &search, Output::new(Some("grep"))),
        held: Held::default(),
        set_aside: Vec::new(),
        first_match: None,
        has_matched: false,
    };
    for (target, files) in targets.iter().zip(chosen) {
        let is_here = target.as_os_str() == "." || target.as_os_str() == HERE;
        let is_unnamed = flags.paths.is_empty() || (is_here && dialect.flavour == Flavour::Ugrep);
        sink.printer.output.start_target(if is_unnamed { Path::new("") } else { target }, false);
        if search.retarget(target).is_err() || search.run(files.into_iter(), &mut sink).is_break() {
            break;
        }
    }
    let finished = finish(&mut sink, real);
    let event = Event::searched(None, !sink.has_matched, started.elapsed());
    usage::record(&client.install.home, program.name(), event);
    match finished {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(end_as_on_closed_pipe()),
        finished => finished.map_err(|error| Stop::Failed(error.into())),
    }
}

fn targets(flags: &Flags) -> Result<Vec<PathBuf>, Stop> {
    flags.unsupported.clone().map_or(Ok(()), hand_over)?;
    if flags.paths.iter().any(|path| is_stdin(path)) || (flags.paths.is_empty() && !flags.recursive)
    {
        return hand_over("standard input");
    }
    if !flags.recursive {
        return hand_over("no folder");
    }
    if flags.colors_terminal && io::stdout().is_terminal() {
        return hand_over("colours");
    }
    let targets = if flags.paths.is_empty() { vec![HERE.into()] } else { flags.paths.clone() };
    check_targets(&targets)?;
    // grep complains when it meets its own output.
    let written = std::fs::read_link("/proc/self/fd/1").ok().filter(|file| file.is_absolute());
    let holds =
        |file: &Path| targets.iter().flat_map(real_path).any(|target| file.starts_with(target));
    if written.is_some_and(|file| holds(&file)) {
        hand_over("output into the tree")
    } else {
        Ok(targets)
    }
}

fn query(flags: &Flags, dialect: Dialect, regex: &str) -> Query {
    let skips_binary = match dialect.flavour {
        Flavour::Gnu => flags.skips_binary,
        Flavour::Bsd => false,
        Flavour::Ugrep => true,
    };
    let lines = |count: Option<usize>| count.filter(|_| flags.mode == Mode::Lines).unwrap_or(0);
    Query {
        pattern: PatternSpec {
            alternatives: vec![regex.to_owned()],
            binary: if skips_binary { Binary::Skip } else { Binary::Report },
            is_for_grep: true,
            keeps_byte_order_mark: dialect.flavour != Flavour::Ugrep,
            ..PatternSpec::default()
        },
        files: FileRules {
            hidden: true,
            ignore: IgnoreFiles::NONE,
            lists_links: flags.follows_links,
            ..FileRules::default()
        },
        before: lines(flags.before),
        after: lines(flags.after),
        max_per_file: flags.max_count,
        every_file: !flags.quiet && matches!(flags.mode, Mode::Count | Mode::FilesWithoutMatch),
        ..Query::default()
    }
}

fn compile(
    flags: &Flags,
    dialect: Dialect,
    pattern: &Converted,
) -> Option<(Search, Option<Longest>)> {
    let detail = match flags.mode {
        _ if pattern.doubts != Doubts::default() => {
            Detail::Lines { numbered: flags.line_number, spans: Spans::None }
        }
        _ if flags.quiet => Detail::Existence,
        Mode::Lines => Detail::Lines { numbered: flags.line_number, spans: Spans::None },
        Mode::Count => Detail::Count,
        _ => Detail::Existence,
    };
    let mut search =
        Search::new(query(flags, dialect, &pattern.for_matching), detail, Cancel::default())
            .ok()?;
    search.skip_output_file(output_file());
    let regex = |kind| {
        let mut builder = meta::Builder::new();
        builder.configure(meta::Config::new().match_kind(kind).utf8_empty(false));
        builder.syntax(syntax::Config::new().utf8(false)).build(&pattern.for_matching).ok()
    };
    let longest = match flags.only_matching {
        true => Some(Longest {
            leftmost: regex(MatchKind::LeftmostFirst)?,
            longest: regex(MatchKind::All)?,
        }),
        false => None,
    };
    Some((search, longest))
}

fn format(flags: &Flags, dialect: Dialect) -> Format {
    Format {
        mode: flags.mode,
        quiet: flags.quiet,
        path: !flags.no_filename,
        line_number: flags.line_number,
        byte_offset: flags.byte_offset,
        only_matching: flags.only_matching,
        separates_lines: flags.has_context(),
        separates_files: flags.has_context() && dialect.flavour == Flavour::Gnu,
        counts_zero: flags.mode == Mode::Count && !flags.quiet,
        null: flags.null,
        ..Format::default()
    }
}

/// Has the real grep search what was set aside.
fn finish(sink: &mut GrepSink, real: &Real) -> io::Result<ExitCode> {
    sink.printer.output.finish()?;
    let (flags, mut has_failed) = (sink.flags, false);
    // Given a match to print first, grep puts its separators as if it had printed ours.
    let primer = sink
        .first_match
        .as_ref()
        .filter(|_| flags.has_context() && sink.dialect.flavour == Flavour::Gnu);
    for files in sink.set_aside.chunks(FILES_PER_COMMAND) {
        if flags.quiet && sink.has_matched {
            break;
        }
        let mut command = real.command();
        command.args(flags.for_chosen_files()).args(primer.map(|_| "-")).args(files);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        child.stdin.take().expect("it is piped").write_all(primer.map_or(&[], Vec::as_slice))?;
        let mut found = BufReader::new(child.stdout.take().expect("it is piped"));
        if primer.is_some() {
            found.skip_until(b'\n')?;
        }
        let copied = io::copy(&mut found, &mut io::stdout()).and_then(|_| io::stdout().flush());
        drop(found);
        let code = child.wait()?.code();
        copied?;
        sink.has_matched |= code == Some(0);
        has_failed |= !matches!(code, Some(0 | 1));
    }
    Ok(exit_code(sink.has_matched, has_failed, flags.quiet))
}

/// grep dies of the signal, which a shell with `pipefail` reports.
fn end_as_on_closed_pipe() -> ExitCode {
    #[cfg(unix)]
    // SAFETY: it restores a signal's default action, and raises that signal.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::raise(libc::SIGPIPE);
    }
    ExitCode::from(2)
}
