//! `tgrepd search`: ripgrep's flags, output and exit status, in path order.

mod flags;
mod lines;
mod nominate;
mod printer;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use tgrepd_engine::{
    Cancel, Candidate, FileId, FileSummary, Flow, Query, QueryError, Search, Sink,
};

pub use self::flags::Flags;
use self::nominate::Nominator;
use self::printer::{Mode, Printer};
use crate::connect::Client;

const STDIN: &str = "-";
/// The target when none is given. Its prefix is not shown.
const HERE: &str = "./";

/// Exits with 0 if something was found, 1 if not, and 2 if something could not be searched.
pub fn search(client: &Client, flags: &Flags) -> anyhow::Result<ExitCode> {
    let (patterns, mut targets) = flags.operands()?;
    let (mode, is_implicit) = (flags.mode(), targets.is_empty());
    if is_implicit {
        let reads_stdin = mode != Mode::Files
            && !flags.reads_patterns_from_stdin()
            && grep_cli::is_readable_stdin();
        targets.push(PathBuf::from(if reads_stdin { STDIN } else { HERE }));
    }
    let is_one_file = matches!(&targets[..], [only] if is_stdin(only) || !only.is_dir());
    let format =
        flags.format(io::stdout().is_terminal(), is_one_file, is_one_file && is_stdin(&targets[0]));
    let is_quiet = format.quiet;
    let cwd = std::env::current_dir().context("the working folder is gone")?;
    let mut query = Query { target: targets[0].clone(), ..flags.query(patterns, cwd) };
    if query.max_per_file == Some(0) {
        return Ok(ExitCode::FAILURE);
    }

    let mut nominator = Nominator::new(client);
    nominator.ask(&query);
    let mut search =
        Search::new(query.clone(), format.detail(), Cancel::default()).map_err(explain)?;
    search.skip_output_file(output_file());
    search.replace_matches_with(format.replacement.clone());
    let mut printer = Printer::new(format, &search, !flags.no_messages);

    for (number, target) in targets.iter().enumerate() {
        if number > 0 {
            target.clone_into(&mut query.target);
            nominator.ask(&query);
            search.retarget(target).map_err(explain)?;
        }
        let flow = if is_stdin(target) {
            printer.start_target(Path::new("<stdin>"), true);
            search.run_stream(io::stdin(), &mut printer)
        } else {
            printer.start_target(if is_implicit { Path::new("") } else { target }, false);
            let nominated = nominator.answer();
            let candidates = nominate::candidates(nominated.as_deref());
            match mode {
                Mode::Files => list_files(&search, candidates, &mut printer),
                _ => search.run(candidates, &mut printer),
            }
        };
        if flow.is_break() {
            break;
        }
    }
    let _ = printer.flush();
    printer.write_error.map_or(Ok(()), Err)?;
    Ok(ExitCode::from(match (printer.has_found, printer.has_failed) {
        (true, has_failed) if is_quiet || !has_failed => 0,
        (_, true) => 2,
        (_, false) => 1,
    }))
}

fn is_stdin(target: &Path) -> bool {
    target.as_os_str() == STDIN
}

fn list_files(
    search: &Search,
    candidates: impl Iterator<Item = Candidate> + Send,
    printer: &mut Printer,
) -> Flow {
    search.list(candidates).try_for_each(|file| match file {
        Ok(file) => printer.file(&file.path, &FileSummary { count: 1, ..FileSummary::default() }),
        Err(problem) => printer.problem(&problem),
    })
}

fn output_file() -> Option<FileId> {
    #[cfg(unix)]
    let stdout = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let stdout = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    FileId::of_file(&stdout.ok()?.into())
}

fn explain(error: QueryError) -> anyhow::Error {
    let advice = match error {
        QueryError::Pattern(_) => {
            "Escape special characters with \\, or search for plain text with -F."
        }
        QueryError::Newline => "Use -U to match across lines.",
        QueryError::Nul => "Use -a to search binary files as text.",
        QueryError::Glob(_) => "Globs are written as in .gitignore.",
        QueryError::FileType(_) => {
            "Use one of ripgrep's type names, such as rust, py or ts, or a glob with -g."
        }
    };
    anyhow!("{error}\n{advice}")
}
