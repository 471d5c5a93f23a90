//! The language servers that work with no configuration, and how each is kept from running a
//! repository's code, downloading, or writing in the tree.

use serde_json::{Value, json};

/// How to tell that a server has loaded its project. Before that, its answers are partial.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Readiness {
    /// It holds a request until it can answer in full.
    Blocks,
    ListedSources,
    Quiescent,
    /// It reports one task at least, and has no task open.
    Indexed,
    /// All that is known of it is the tasks that it reports.
    NoOpenTask,
}

/// Which code of ours a server needs beside its entry here.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flavor {
    Plain,
    Clangd,
    Pyright,
    Roslyn,
    RustAnalyzer,
}

/// What a program must print to count as installed, since other things go by the same names.
#[derive(Clone, Copy)]
pub(super) struct Proof {
    pub(super) argument: &'static str,
    pub(super) holds: fn(&str) -> bool,
}

#[derive(Clone)]
pub(crate) struct Server {
    pub(crate) name: String,
    pub(super) languages: Vec<String>,
    /// The first that is installed is run.
    pub(super) programs: Vec<String>,
    pub(super) arguments: Vec<String>,
    pub(super) proof: Option<Proof>,
    pub(super) variables: &'static [(&'static str, &'static str)],
    /// Its `initializationOptions`.
    pub(super) options: Value,
    /// What `workspace/configuration` is answered from.
    pub(super) settings: Value,
    /// Names, which may have a `*`. A change to such a file starts the server afresh.
    pub(super) project_files: &'static [&'static str],
    /// The same for paths from the root that Git usually ignores, so no watcher reports them.
    pub(super) ignored_inputs: &'static [&'static str],
    pub(super) readiness: Readiness,
    /// It knows only the projects of the files that it has been shown.
    pub(super) loads_lazily: bool,
    pub(super) flavor: Flavor,
    pub(super) how_to_install: &'static str,
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

/// The number that a line such as `Version 7.0.1` or `10.0.100 [/sdk]` first has.
fn major_version(line: &str) -> u32 {
    line.split(|c: char| !c.is_ascii_digit()).find_map(|part| part.parse().ok()).unwrap_or(0)
}

impl Server {
    pub(super) fn new(name: &str, languages: &str, programs: &str, arguments: &str) -> Server {
        Server {
            name: name.into(),
            languages: words(languages),
            programs: words(programs),
            arguments: words(arguments),
            proof: None,
            variables: &[],
            options: Value::Null,
            settings: Value::Null,
            project_files: &[],
            ignored_inputs: &[],
            readiness: Readiness::NoOpenTask,
            loads_lazily: false,
            flavor: Flavor::Plain,
            how_to_install: "mend its `command` in config.toml",
        }
    }

    pub(super) fn serves(&self, language: &str) -> bool {
        self.languages.iter().any(|it| it == language)
    }

    /// In all that the config can change.
    pub(super) fn is_same(&self, other: &Server) -> bool {
        fn configured(it: &Server) -> impl PartialEq {
            (&it.name, &it.languages, &it.programs, &it.arguments, &it.options, &it.settings)
        }
        configured(self) == configured(other)
    }

    pub(super) fn is_project_file(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.project_files.iter().any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == *pattern,
        })
    }
}

fn for_typescript(name: &str, program: &str, arguments: &str) -> Server {
    let no_typings = json!({"disableAutomaticTypeAcquisition": true});
    Server {
        variables: &[("npm_config_offline", "true")],
        settings: json!({"typescript": no_typings, "js/ts": no_typings}),
        project_files: &["package.json", "tsconfig*.json", "jsconfig*.json"],
        ignored_inputs: &["node_modules"],
        readiness: Readiness::Blocks,
        loads_lazily: true,
        how_to_install: "run `npm install -g typescript@7`",
        ..Server::new(name, "typescript tsx javascript", program, arguments)
    }
}

/// Of those for one language, the first is preferred.
pub(super) fn servers() -> Vec<Server> {
    let rust = json!({
        "cargo": {"buildScripts": {"enable": false}, "metadataExtraArgs": ["--locked"]},
        "procMacro": {"enable": false},
        "cachePriming": {"enable": false},
        "checkOnSave": false,
        "diagnostics": {"enable": false},
    });
    vec![
        Server {
            proof: Some(Proof { argument: "--version", holds: |said| major_version(said) >= 7 }),
            options: json!({"disablePushDiagnostics": true}),
            ..for_typescript("tsc", "tsc", "--lsp --stdio")
        },
        Server {
            // Its second tsserver would answer from one file while the project loads.
            options: json!({
                "disableAutomaticTypingAcquisition": true,
                "tsserver": {"useSyntaxServer": "never"},
            }),
            ..for_typescript("typescript-language-server", "typescript-language-server", "--stdio")
        },
        Server {
            variables: &[("PYTHONDONTWRITEBYTECODE", "1")],
            settings: json!({"python": {"analysis": {"typeCheckingMode": "off", "autoSearchPaths": true}}}),
            project_files: &["pyproject.toml", "pyrightconfig.json"],
            ignored_inputs: &[".venv"],
            readiness: Readiness::ListedSources,
            flavor: Flavor::Pyright,
            how_to_install: "run `npm install -g pyright`",
            ..Server::new(
                "pyright",
                "python",
                "pyright-langserver basedpyright-langserver",
                "--stdio",
            )
        },
        Server {
            variables: &[("GOPROXY", "off"), ("GOTOOLCHAIN", "local")],
            settings: json!({"gopls": {"diagnosticsTrigger": "Save"}}),
            project_files: &["go.mod", "go.sum", "go.work"],
            readiness: Readiness::Blocks,
            how_to_install: "run `go install golang.org/x/tools/gopls@latest`",
            ..Server::new("gopls", "go", "gopls", "")
        },
        Server {
            // rustup leaves a stub of this name whether or not the component is there.
            proof: Some(Proof {
                argument: "--version",
                holds: |said| said.starts_with("rust-analyzer"),
            }),
            variables: &[("CARGO_NET_OFFLINE", "true"), ("RUSTUP_AUTO_INSTALL", "0")],
            options: rust,
            project_files: &["Cargo.toml", "Cargo.lock", "rust-project.json"],
            readiness: Readiness::Quiescent,
            flavor: Flavor::RustAnalyzer,
            how_to_install: "run `rustup component add rust-analyzer rust-src`",
            ..Server::new("rust-analyzer", "rust", "rust-analyzer", "")
        },
        Server {
            programs: ["clangd".into()]
                .into_iter()
                .chain((14..=24).rev().map(|it| format!("clangd-{it}")))
                .collect(),
            project_files: &["compile_flags.txt", ".clangd"],
            ignored_inputs: &super::clangd::DATABASES,
            readiness: Readiness::Indexed,
            flavor: Flavor::Clangd,
            how_to_install: "install your system's clangd package",
            ..Server::new(
                "clangd",
                "c cpp",
                "",
                "--background-index --clang-tidy=false --limit-references=0 --log=error",
            )
        },
        Server {
            proof: Some(Proof {
                argument: "--list-sdks",
                holds: |said| said.lines().any(|it| major_version(it) >= 8),
            }),
            variables: &[
                ("DOTNET_gcServer", "0"),
                ("DOTNET_gcConcurrent", "0"),
                ("DOTNET_GCConserveMemory", "7"),
                ("DOTNET_TieredPGO", "0"),
                ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
                ("DOTNET_EnableDiagnostics", "0"),
            ],
            project_files: &["*.csproj", "*.sln", "*.slnx", "*.props", "*.targets"],
            readiness: Readiness::Blocks,
            flavor: Flavor::Roslyn,
            how_to_install: "install the .NET SDK, version 8 or later",
            ..Server::new("roslyn", "csharp", "dotnet", "")
        },
    ]
}
