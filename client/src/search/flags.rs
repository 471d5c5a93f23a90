//! The flags of `tgrepd search`, which are ripgrep's, and what they ask for.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::{ArgAction, Args, ValueEnum};
use tgrepd_engine::{
    Binary, Boundary, Case, Detail, FileRules, Glob, IgnoreFiles, PatternSpec, Query, Spans,
};

use super::printer::{Format, Mode};

#[derive(Args)]
#[command(args_override_self = true, disable_help_flag = true)]
pub struct Flags {
    /// A regex, and then the files and folders to search
    #[arg(value_name = "PATTERN [PATH]")]
    operands: Vec<OsString>,
    /// Print help
    #[arg(short, long, action = ArgAction::Help)]
    help: (),

    /// A pattern; may be repeated, and may start with a dash
    #[arg(
        short = 'e',
        long,
        value_name = "PATTERN",
        allow_hyphen_values = true,
        help_heading = "Matching"
    )]
    regexp: Vec<String>,
    /// Read patterns from a file, one a line
    #[arg(short, long, value_name = "FILE", help_heading = "Matching")]
    pub(crate) file: Vec<PathBuf>,
    /// Take patterns as plain text
    #[arg(short = 'F', long, help_heading = "Matching")]
    fixed_strings: bool,
    /// Ignore case
    #[arg(short, long, overrides_with_all = ["case_sensitive", "smart_case"], help_heading = "Matching")]
    ignore_case: bool,
    /// Match case (the default)
    #[arg(short = 's', long, overrides_with = "smart_case", help_heading = "Matching")]
    case_sensitive: bool,
    /// Ignore case unless the pattern has a capital
    #[arg(short = 'S', long, help_heading = "Matching")]
    smart_case: bool,
    /// Match whole words
    #[arg(short, long, overrides_with = "line_regexp", help_heading = "Matching")]
    word_regexp: bool,
    /// Match whole lines
    #[arg(short = 'x', long, help_heading = "Matching")]
    line_regexp: bool,
    /// Show the lines that do not match
    #[arg(short = 'v', long, help_heading = "Matching")]
    invert_match: bool,
    /// Let a match span lines
    #[arg(short = 'U', long, help_heading = "Matching")]
    multiline: bool,
    /// With -U, let . match a line break
    #[arg(long, help_heading = "Matching")]
    multiline_dotall: bool,
    /// Let $ match before CRLF
    #[arg(long, help_heading = "Matching")]
    crlf: bool,
    /// Stop each file after this many matching lines
    #[arg(short, long, value_name = "N", help_heading = "Matching")]
    max_count: Option<u64>,
    /// Search binary files as text
    #[arg(short = 'a', long, overrides_with = "binary", help_heading = "Matching")]
    text: bool,
    /// Say which binary files match
    #[arg(long, help_heading = "Matching")]
    binary: bool,

    /// Include files, or with ! exclude them; outranks ignore files
    #[arg(short, long, help_heading = "Files")]
    glob: Vec<String>,
    /// The same, ignoring case
    #[arg(long, value_name = "GLOB", help_heading = "Files")]
    iglob: Vec<String>,
    /// Only files of this type, such as rust or py
    #[arg(short = 't', long = "type", value_name = "TYPE", help_heading = "Files")]
    types: Vec<String>,
    /// No files of this type
    #[arg(short = 'T', long, value_name = "TYPE", help_heading = "Files")]
    type_not: Vec<String>,
    /// Search hidden files too
    #[arg(short = '.', long, overrides_with = "no_hidden", help_heading = "Files")]
    hidden: bool,
    #[arg(long, hide = true)]
    no_hidden: bool,
    /// -u is --no-ignore; -uu adds --hidden; -uuu adds --binary
    #[arg(short, long, action = ArgAction::Count, help_heading = "Files")]
    unrestricted: u8,
    /// Disregard all ignore files
    #[arg(long, help_heading = "Files")]
    no_ignore: bool,
    /// Disregard Git's ignore files
    #[arg(long, help_heading = "Files")]
    no_ignore_vcs: bool,
    /// Disregard .ignore and .rgignore
    #[arg(long, help_heading = "Files")]
    no_ignore_dot: bool,
    /// Disregard ignore files above the path
    #[arg(long, help_heading = "Files")]
    no_ignore_parent: bool,
    /// Apply .gitignore outside repositories too
    #[arg(long, help_heading = "Files")]
    no_require_git: bool,
    /// Follow symbolic links
    #[arg(short = 'L', long, help_heading = "Files")]
    follow: bool,
    /// Go at most this many folders deep
    #[arg(short = 'd', long, alias = "maxdepth", value_name = "N", help_heading = "Files")]
    max_depth: Option<usize>,
    /// Skip larger files, such as 50K or 2M
    #[arg(long, value_name = "SIZE", value_parser = grep_cli::parse_human_readable_size, help_heading = "Files")]
    max_filesize: Option<u64>,

    /// List the files that would be searched
    #[arg(long, help_heading = "Output")]
    files: bool,
    /// List the files that match
    #[arg(short = 'l', long, overrides_with_all = ["files_without_match", "count", "count_matches"], help_heading = "Output")]
    files_with_matches: bool,
    /// List the files that do not match
    #[arg(long, overrides_with_all = ["count", "count_matches"], help_heading = "Output")]
    files_without_match: bool,
    /// Count matching lines in each file
    #[arg(short, long, overrides_with = "count_matches", help_heading = "Output")]
    count: bool,
    /// Count matches in each file
    #[arg(long, help_heading = "Output")]
    count_matches: bool,
    /// Print ripgrep's JSON events
    #[arg(long, conflicts_with_all = ["files", "files_with_matches", "files_without_match", "count", "count_matches", "quiet", "replace"], help_heading = "Output")]
    json: bool,
    /// Print nothing; the exit status tells
    #[arg(short, long, help_heading = "Output")]
    quiet: bool,
    /// Print each match alone
    #[arg(short, long, help_heading = "Output")]
    only_matching: bool,
    /// Print this in place of each match; $1 is a group
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Output")]
    replace: Option<OsString>,
    /// Lines after each match
    #[arg(short = 'A', long, value_name = "N", help_heading = "Output")]
    after_context: Option<usize>,
    /// Lines before each match
    #[arg(short = 'B', long, value_name = "N", help_heading = "Output")]
    before_context: Option<usize>,
    /// Lines before and after each match
    #[arg(short = 'C', long, value_name = "N", help_heading = "Output")]
    context: Option<usize>,
    /// Show line numbers (the default on a terminal)
    #[arg(short = 'n', long, overrides_with = "no_line_number", help_heading = "Output")]
    line_number: bool,
    /// Show no line numbers
    #[arg(short = 'N', long, help_heading = "Output")]
    no_line_number: bool,
    /// Show the column of the first match
    #[arg(long, help_heading = "Output")]
    column: bool,
    /// Show byte offsets
    #[arg(short, long, help_heading = "Output")]
    byte_offset: bool,
    /// Show paths, even for one file
    #[arg(short = 'H', long, overrides_with = "no_filename", help_heading = "Output")]
    with_filename: bool,
    /// Show no paths
    #[arg(short = 'I', long, help_heading = "Output")]
    no_filename: bool,
    /// Show each path once, above its lines (the default on a terminal)
    #[arg(long, overrides_with = "no_heading", help_heading = "Output")]
    heading: bool,
    /// Show the path on each line
    #[arg(long, help_heading = "Output")]
    no_heading: bool,
    /// A line for each match, with its line and column
    #[arg(long, help_heading = "Output")]
    vimgrep: bool,
    /// Colours, headings and line numbers, even into a pipe
    #[arg(short, long, help_heading = "Output")]
    pretty: bool,
    /// When to use colours
    #[arg(long, value_name = "WHEN", help_heading = "Output")]
    color: Option<Color>,
    /// Leave out lines longer than this many bytes
    #[arg(short = 'M', long, value_name = "N", help_heading = "Output")]
    max_columns: Option<usize>,
    /// With -M, show the start of such lines
    #[arg(long, help_heading = "Output")]
    max_columns_preview: bool,
    /// Leave out leading white space
    #[arg(long, help_heading = "Output")]
    trim: bool,
    /// End each path with a NUL
    #[arg(short = '0', long, help_heading = "Output")]
    null: bool,
    /// Say nothing of unreadable files
    #[arg(long, help_heading = "Output")]
    pub(super) no_messages: bool,

    /// These change nothing: output is always in path order and no config file is read.
    #[arg(long, hide = true, value_parser = ["path", "none"])]
    sort: Option<String>,
    #[arg(long, hide = true)]
    pub(crate) no_config: bool,
    #[arg(long, hide = true)]
    line_buffered: bool,
    #[arg(long, hide = true)]
    sort_files: bool,
    #[arg(short = 'j', long, hide = true)]
    threads: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Color {
    Never,
    Auto,
    Always,
    #[value(hide = true)]
    Ansi,
}

impl Flags {
    /// The patterns, and the paths after them.
    pub(super) fn operands(&self) -> anyhow::Result<(Vec<String>, Vec<PathBuf>)> {
        let mut patterns = self.regexp.clone();
        for file in &self.file {
            patterns.extend(match file.as_os_str() == "-" {
                true => grep_cli::patterns_from_stdin()?,
                false => grep_cli::patterns_from_path(file)?,
            });
        }
        if self.starts_with_pattern() {
            let Some(pattern) = self.operands.first() else {
                bail!("a pattern is needed; see `tgrepd search --help`")
            };
            patterns.push(pattern.to_str().context("the pattern is not valid UTF-8")?.to_owned());
        }
        Ok((patterns, self.paths().iter().map(PathBuf::from).collect()))
    }

    fn starts_with_pattern(&self) -> bool {
        self.regexp.is_empty() && self.file.is_empty() && !self.files
    }

    pub(crate) fn paths(&self) -> &[OsString] {
        self.operands.get(usize::from(self.starts_with_pattern())..).unwrap_or_default()
    }

    /// Where ripgrep goes by the order of flags, which is not kept here, or is known to differ.
    pub(crate) fn departure_from_ripgrep(&self) -> Option<&'static str> {
        let lists =
            self.files_with_matches || self.files_without_match || self.count || self.count_matches;
        let is_ordered = (self.pretty
            && (self.color.is_some() || self.no_heading || self.no_line_number))
            || (!self.types.is_empty() && !self.type_not.is_empty())
            || (self.no_hidden && self.unrestricted >= 2)
            || (self.files && lists);
        let differs = (self.multiline && self.replace.is_some())
            || self.unrestricted > 3
            || (self.max_filesize.is_some() && self.json)
            // Left to itself, ripgrep parts binary notices from other output differently.
            || ((self.binary || self.unrestricted == 3) && (self.heading || self.pretty || self.context_lines() != (0, 0)));
        (is_ordered || differs).then_some("a mix of flags")
    }

    pub(super) fn reads_patterns_from_stdin(&self) -> bool {
        self.file.iter().any(|file| file.as_os_str() == "-")
    }

    pub(super) fn mode(&self) -> Mode {
        let counts_matches =
            (self.count_matches || (self.count && self.only_matching)) && !self.invert_match;
        let modes = [
            (self.files, Mode::Files),
            (self.json, Mode::Json),
            (self.files_with_matches, Mode::FilesWithMatches),
            (self.files_without_match, Mode::FilesWithoutMatch),
            (counts_matches, Mode::CountMatches),
            (self.count || self.count_matches, Mode::Count),
        ];
        first_set(modes).unwrap_or(Mode::Lines)
    }

    pub(super) fn query(&self, alternatives: Vec<String>, cwd: PathBuf) -> Query {
        let binary =
            [(self.text, Binary::AsText), (self.binary || self.unrestricted >= 3, Binary::Report)];
        let pattern = PatternSpec {
            alternatives,
            literal: self.fixed_strings,
            case: first_set([
                (self.ignore_case, Case::Insensitive),
                (self.smart_case, Case::Smart),
            ])
            .unwrap_or_default(),
            boundary: first_set([
                (self.word_regexp, Boundary::Word),
                (self.line_regexp, Boundary::Line),
            ]),
            multiline: self.multiline,
            dot_matches_newline: self.multiline_dotall,
            crlf: self.crlf,
            binary: first_set(binary).unwrap_or_default(),
            ..PatternSpec::default()
        };
        let glob = |ignore_case| move |text: &String| Glob { text: text.clone(), ignore_case };
        let ignores = !self.no_ignore && self.unrestricted == 0;
        let files = FileRules {
            base: cwd,
            globs: self
                .glob
                .iter()
                .map(glob(false))
                .chain(self.iglob.iter().map(glob(true)))
                .collect(),
            globs_only_narrow: false,
            types: self.types.clone(),
            types_not: self.type_not.clone(),
            hidden: self.hidden || (self.unrestricted >= 2 && !self.no_hidden),
            skip_git_folder: false,
            ignore: IgnoreFiles {
                dot: ignores && !self.no_ignore_dot,
                git: ignores && !self.no_ignore_vcs,
                parents: ignores && !self.no_ignore_parent,
                require_git: !self.no_require_git,
            },
            follow_links: self.follow,
            max_depth: self.max_depth,
            max_size: self.max_filesize,
            ..FileRules::default()
        };
        let (before, after) = self.context_lines();
        let every_file = matches!(self.mode(), Mode::Files | Mode::FilesWithoutMatch);
        let (invert, max_per_file) = (self.invert_match, self.max_count);
        Query {
            pattern,
            files,
            invert,
            before,
            after,
            max_per_file,
            every_file,
            ..Query::default()
        }
    }

    fn context_lines(&self) -> (usize, usize) {
        // With -m, ripgrep's counts include the matches in the last one's context.
        let matters = matches!(self.mode(), Mode::Lines | Mode::Json) || self.max_count.is_some();
        let lines = |own: Option<usize>| own.or(self.context).filter(|_| matters).unwrap_or(0);
        (lines(self.before_context), lines(self.after_context))
    }

    pub(super) fn format(
        &self,
        is_terminal: bool,
        is_one_file: bool,
        is_only_stdin: bool,
    ) -> Format {
        let wants_color = || {
            let term = std::env::var_os("TERM");
            is_terminal
                && std::env::var_os("NO_COLOR").is_none()
                && term.map_or(cfg!(windows), |term| term != "dumb")
        };
        let has_context = self.context_lines() != (0, 0);
        let column = self.column || self.vimgrep;
        let numbered_anyway = self.pretty || self.json || column || (is_terminal && !is_only_stdin);
        Format {
            mode: self.mode(),
            quiet: self.quiet,
            color: match self.color {
                None if self.pretty => true,
                None | Some(Color::Auto) => wants_color(),
                Some(choice) => choice != Color::Never,
            },
            heading: !self.vimgrep
                && !self.no_heading
                && (self.heading || self.pretty || is_terminal),
            path: !self.no_filename && (self.with_filename || self.vimgrep || !is_one_file),
            line_number: !self.no_line_number && (self.line_number || numbered_anyway),
            column,
            byte_offset: self.byte_offset,
            only_matching: self.only_matching,
            per_match: self.vimgrep,
            separates_lines: has_context,
            separates_files: has_context,
            counts_zero: false,
            replacement: self.replace.clone().map(OsString::into_encoded_bytes),
            max_columns: self.max_columns.filter(|&columns| columns > 0),
            preview: self.max_columns_preview,
            trim: self.trim,
            null: self.null,
            crlf: self.crlf,
            escapes_controls: is_terminal,
            quota: None,
        }
    }
}

impl Format {
    /// What the search must find out for this format.
    pub(super) fn detail(&self) -> Detail {
        let needs_spans =
            self.color || self.column || self.only_matching || self.replacement.is_some();
        match self.mode {
            _ if self.quiet => Detail::Existence,
            Mode::Files | Mode::FilesWithMatches | Mode::FilesWithoutMatch => Detail::Existence,
            Mode::Json => Detail::Lines { numbered: self.line_number, spans: Spans::All },
            Mode::Count => Detail::Count,
            Mode::CountMatches => Detail::CountMatches,
            Mode::Lines => Detail::Lines {
                numbered: self.line_number,
                spans: if needs_spans { Spans::All } else { Spans::None },
            },
        }
    }
}

fn first_set<T, const N: usize>(choices: [(bool, T); N]) -> Option<T> {
    choices.into_iter().find(|(is_set, _)| *is_set).map(|(_, choice)| choice)
}
