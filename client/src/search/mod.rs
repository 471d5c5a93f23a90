//! `tgrepd search`: ripgrep's flags, output and exit status, in path order. The `rg` and `grep`
//! front ends are made of the same parts.

mod flags;
mod json;
mod lines;
pub(crate) mod nominate;
pub(crate) mod output;
pub mod plugin;
pub(crate) mod printer;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, anyhow};
use bstr::ByteSlice;
use tgrepd_engine::{
    Cancel, Candidate, Census, Counting, Extent, FileSummary, Flow, Query, QueryError, Search, Sink,
};
use tgrepd_proto::usage::{self, Event};

pub use self::flags::Flags;
use self::nominate::{Nominated, Nominator, Reason};
use self::output::{Output, output_file};
use self::printer::{Format, Mode, Printer};
use crate::connect::Client;

const STDIN: &str = "-";
/// The target when none is given. Its prefix is not shown.
pub(crate) const HERE: &str = "./";
const NO_FOLDER: &Reason = &Reason::Borrowed("no folder");
const NOTHING_SEARCHED: &str = "No files were searched, which means ripgrep probably applied a \
    filter you didn't expect.\nRunning with --debug will show why files are being skipped.";

/// Exits with 0 if something was found, 1 if not, and 2 if something could not be searched.
pub fn search(client: &Client, flags: &Flags) -> anyhow::Result<ExitCode> {
    // Its connection stays open, so that a first build waits for the scan.
    let mut nominator = Nominator::new(client);
    Run::new(flags, false)?.nominate(&mut nominator).map_err(explain)?.print(client, "search")
}

/// A search that has printed nothing yet.
pub(crate) struct Run<'a> {
    flags: &'a Flags,
    query: Query,
    format: Format,
    pub(crate) targets: Vec<PathBuf>,
    is_implicit: bool,
    /// Whether even the messages are to be ripgrep's.
    is_as_ripgrep: bool,
    started: Instant,
}

/// The same, once it is known where to look.
pub(crate) struct NominatedRun<'a> {
    run: Run<'a>,
    search: Search,
    nominated: Vec<Nominated>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(flags: &'a Flags, is_as_ripgrep: bool) -> anyhow::Result<Run<'a>> {
        let started = Instant::now();
        let (patterns, mut targets) = flags.operands()?;
        let (mode, is_implicit) = (flags.mode(), targets.is_empty());
        if is_implicit {
            let reads_stdin = mode != Mode::Files
                && !flags.reads_patterns_from_stdin()
                && grep_cli::is_readable_stdin();
            targets.push(PathBuf::from(if reads_stdin { STDIN } else { HERE }));
        }
        let is_one_file = matches!(&targets[..], [only] if is_stdin(only) || !only.is_dir());
        let is_only_stdin = is_one_file && is_stdin(&targets[0]);
        let mut format = flags.format(io::stdout().is_terminal(), is_one_file, is_only_stdin);
        format.escapes_controls &= !is_as_ripgrep;
        let counting = match mode {
            Mode::Json => Counting::All,
            Mode::Files => Counting::None,
            _ if is_implicit && !is_only_stdin => Counting::Any,
            _ => Counting::None,
        };
        let cwd = std::env::current_dir().context("the working folder is gone")?;
        let query = Query { target: targets[0].clone(), counting, ..flags.query(patterns, cwd) };
        Ok(Run { flags, query, format, targets, is_implicit, is_as_ripgrep, started })
    }

    pub(crate) fn nominate(
        self,
        nominator: &mut Nominator,
    ) -> Result<NominatedRun<'a>, QueryError> {
        let compile = || Search::new(self.query.clone(), self.format.detail(), Cancel::default());
        let (nominated, search) = nominator.nominate_all(&self.query, &self.targets, compile);
        Ok(NominatedRun { run: self, search: search?, nominated })
    }
}

impl NominatedRun<'_> {
    /// Why the index does not serve every folder.
    pub(crate) fn fallback(&self) -> Option<&Reason> {
        let has_folder = self.nominated.iter().any(|it| !matches!(it, Nominated::NoFolder));
        if has_folder {
            self.nominated.iter().find_map(Nominated::fallback)
        } else {
            Some(NO_FOLDER)
        }
    }

    /// `source` is the name under which it is counted.
    pub(crate) fn print(self, client: &Client, source: &str) -> anyhow::Result<ExitCode> {
        let fallback = self.fallback().cloned();
        let NominatedRun { run, mut search, nominated } = self;
        let Run { flags, query, format, targets, is_implicit, is_as_ripgrep, started } = run;
        if query.max_per_file == Some(0) {
            return Ok(ExitCode::FAILURE);
        }
        let (mode, is_quiet, program) =
            (format.mode, format.quiet, if is_as_ripgrep { "rg" } else { "tgrepd" });
        search.skip_output_file(output_file());
        search.replace_matches_with(format.replacement.clone());
        search.show_binary_lines(mode == Mode::Json);
        let output = Output::new((!flags.no_messages).then_some(program));
        let (mut printer, mut searched) =
            (Printer::new(format, &search, output), Census::default());

        for (target, nominated) in targets.iter().zip(&nominated) {
            search.retarget(target).map_err(explain)?;
            let flow = if is_stdin(target) {
                printer.output.start_target(Path::new("<stdin>"), true);
                search.run_stream(io::stdin(), &mut printer)
            } else {
                printer
                    .output
                    .start_target(if is_implicit { Path::new("") } else { target }, false);
                match mode {
                    Mode::Files => list_files(&search, nominated.candidates(), &mut printer),
                    _ => search.run(nominated.candidates(), &mut printer),
                }
            };
            if flow.is_break() {
                break;
            }
            if query.counting == Counting::All
                || (query.counting == Counting::Any && !printer.has_found)
            {
                searched += census(&search, target, nominated, query.counting);
            }
        }
        if is_implicit
            && query.counting != Counting::None
            && !printer.has_found
            && searched.files == 0
        {
            printer.output.has_failed = true;
            match is_as_ripgrep {
                _ if flags.no_messages => {}
                true => eprintln!("rg: {NOTHING_SEARCHED}"),
                false => eprintln!(
                    "tgrepd: no file was searched; ignore files, globs or types left none"
                ),
            }
        }
        printer.finish(searched, started.elapsed());
        let written = printer.output.finish();
        let event = Event::searched(fallback.as_deref(), !printer.has_found, started.elapsed());
        usage::record(&client.install.home, source, event);
        written?;
        Ok(exit_code(printer.has_found, printer.output.has_failed, is_quiet))
    }
}

pub(crate) fn exit_code(has_found: bool, has_failed: bool, is_quiet: bool) -> ExitCode {
    ExitCode::from(match (has_found, has_failed) {
        (true, has_failed) if is_quiet || !has_failed => 0,
        (_, true) => 2,
        (_, false) => 1,
    })
}

/// The files that a walk would have searched, or with [`Counting::Any`] at least one of them.
fn census(search: &Search, target: &Path, nominated: &Nominated, counting: Counting) -> Census {
    let mut total = match nominated {
        Nominated::Indexed { census, .. } => *census,
        Nominated::Scan(_) => Census::default(),
        Nominated::NoFolder => {
            return Census { files: 1, bytes: target.metadata().map_or(0, |file| file.len()) };
        }
    };
    let unindexed =
        nominated.candidates().filter(|candidate| matches!(candidate.extent, Extent::Walk));
    let wanted = if counting == Counting::All { usize::MAX } else { usize::from(total.files == 0) };
    for file in search.list(unindexed).flatten().take(wanted) {
        let bytes = target.join(file.path.to_path_lossy()).metadata().map_or(0, |file| file.len());
        total += Census { files: 1, bytes };
    }
    total
}

pub(crate) fn is_stdin(target: &Path) -> bool {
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

pub(crate) fn explain(error: QueryError) -> anyhow::Error {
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
