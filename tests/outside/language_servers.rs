//! Each real language server, on the same small program in its language, from `fixtures/`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::{Mcp, Sandbox, is_running, run, wait_until};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside");
/// What toolchains need to find themselves from a private home.
const TOOLCHAIN_VARIABLES: [&str; 4] =
    ["DOTNET_ROOT", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "RUST_SRC_PATH"];
/// Caller and callee, in every fixture.
const CALLS: [(&str, &str); 8] = [
    ("toStore", "Store.save"),
    ("toCache", "Cache.save"),
    ("throughInterface", "Saver.save"),
    ("afterEmoji", "Store.save"),
    ("afterBom", "Store.save"),
    ("afterCrlf", "Store.save"),
    ("picked", "Store.save"),
    ("aliased", "flush"),
];

struct Case {
    /// As status names it.
    server: &'static str,
    fixture: &'static str,
    /// The npm project that installs the server. The others are on PATH.
    packages: &'static str,
    /// What `putsNumber` and `putsText` call.
    overloads: &'static [&'static str],
    /// A new file, whose function `added` calls `Store.save`.
    added: (&'static str, &'static str),
    /// The file that decides which type `picked` gets.
    pick: &'static str,
}

const TYPESCRIPT: Case = Case {
    server: "tsc",
    fixture: "typescript",
    packages: "servers",
    overloads: &["put", "put"],
    added: (
        "src/added.ts",
        "import { second, Store } from './store';\n\
        export function added() { second(0, new Store()).save(); }\n",
    ),
    pick: "src/pick.ts",
};

#[test]
fn typescript_7() {
    check(TYPESCRIPT);
}

#[test]
fn typescript_5() {
    let (server, packages) = ("typescript-language-server", "servers/typescript-5");
    check(Case { server, packages, ..TYPESCRIPT });
}

#[test]
fn typescript_definitions_that_are_not_one_name_still_give_one_edge() {
    let mut project = Project::open("typescript", "servers");
    let lines = [
        "class Base { constructor(size: number) {} }",
        "class Part extends Base { static create = (size: number) => new Part(size); }",
        "interface Maker { size: number }",
        "declare const Maker: { new (): Maker };",
        "export function viaArrow() { Part.create(1); }",
        "export function viaInheritedConstructor() { new Part(1); }",
        "export function viaMergedName() { new Maker(); }",
    ];
    project.write("src/shapes.ts", &lines.join("\n"));
    let calls = [
        ("viaArrow", "Part.create"),
        ("viaInheritedConstructor", "Part"),
        ("viaMergedName", "Maker"),
    ];
    for (caller, callee) in calls {
        let reply = project.ask("find_callees", caller, "compiler");
        let edges = reply["edges"].as_array().unwrap().iter();
        let ids: Vec<_> = edges.map(|edge| edge["targetId"].as_str().unwrap()).collect();
        if !ids.iter().map(|id| id.split(['#', '~']).nth(1)).eq([Some(callee)]) {
            project.mistakes.push(format!("callees of {caller}: {ids:?}"));
        }
    }
    project.finish();
}

#[test]
fn pyright() {
    check(Case {
        server: "pyright",
        fixture: "python",
        packages: "servers",
        overloads: &["put", "put"],
        added: (
            "added.py",
            "from store import Store, second\ndef added():\n    second(0, Store()).save()\n",
        ),
        pick: "pick.py",
    });
}

#[test]
fn gopls() {
    check(Case {
        server: "gopls",
        fixture: "go",
        packages: "servers",
        overloads: &[],
        added: (
            "added.go",
            "package shop\nimport \"example.test/shop/store\"\n\
            func added() { store.Second(0, store.Store{}).Save() }\n",
        ),
        pick: "pick.go",
    });
}

#[test]
fn rust_analyzer() {
    check(Case {
        server: "rust-analyzer",
        fixture: "rust",
        packages: "servers",
        overloads: &[],
        added: ("src/added.rs", "use crate::store::*;\nfn added() { second(0, Store).save(); }\n"),
        pick: "src/pick.rs",
    });
}

#[test]
fn clangd() {
    check(Case {
        server: "clangd",
        fixture: "cpp",
        packages: "servers",
        overloads: &["store.hpp:21", "store.hpp:22"],
        added: (
            "added.cpp",
            "#include \"store.hpp\"\nvoid added() { second(0, Store()).save(); }\n",
        ),
        pick: "pick.hpp",
    });
}

#[test]
fn roslyn() {
    check(Case {
        server: "roslyn",
        fixture: "csharp-project",
        packages: "servers",
        overloads: &["Store.cs:24", "Store.cs:26"],
        added: (
            "Added.cs",
            "namespace Shop;\nclass Added { void added() => Disk.second(0, new Store()).save(); }\n",
        ),
        pick: "Pick.cs",
    });
}

#[test]
fn roslyn_follows_the_projects_of_the_chosen_solution() {
    let mut project = Project::open("csharp", "servers");
    let (text, number) = (project.id("Core/Stores.cs:14"), project.id("Core/Stores.cs:16"));
    let in_core = ("Save", text.clone());
    let mut calls = Calls::from([
        in_core.clone(),
        ("SavesText", text.clone()),
        ("SavesThroughAlias", text.clone()),
        ("SavesAfterEmoji", text.clone()),
        ("SavesNumber", number.clone()),
        ("SavesLedger", project.id("Ledger.Save")),
        ("SavesThroughExtension", project.id("SaveTwice")),
    ]);
    let precise_callers = |project: &mut Project, callee: &str| -> BTreeSet<_> {
        let found = project.calls("find_callers", callee).into_iter();
        found.filter(|[_, target, way]| target == callee && way == "compiler").collect()
    };
    let expect = |project: &mut Project, when: &str, calls: &Calls| {
        let found = calls.values().flat_map(|callee| precise_callers(project, callee)).collect();
        project.compare(when.into(), found, calls.iter().map(by_compiler).collect());
    };
    expect(&mut project, "in the solution that was found", &calls);

    project.edit("App/Program.cs", |text| text.replace("Save(\"text\")", "Save(2)"));
    calls.insert("SavesText", number);
    expect(&mut project, "after an edit in another project", &calls);

    project.write("Core.slnx", r#"<Solution><Project Path="Core/Core.csproj" /></Solution>"#);
    project.mcp.succeed("open_repository", json!({"solutionPath": "Core.slnx"}));
    expect(&mut project, "in a solution of one project", &Calls::from([in_core]));
    let outside = project.calls("find_callers", &text);
    assert!(outside.iter().any(|[caller, ..]| caller == "SavesThroughAlias"), "{outside:?}");

    project.sandbox.ok(&["open", "--solution", "Shop.sln"]);
    expect(&mut project, "in the whole solution again", &calls);
    project.finish();
}

#[test]
fn roslyn_sees_a_package_as_soon_as_it_is_restored() {
    let mut project = Project::open("csharp", "servers");
    let top = project.sandbox.top.clone();
    let dotnet = |project: &Project, arguments: &[&str]| {
        let mut command = project.sandbox.program("dotnet");
        command.args(arguments).args(["--source", "feed", "-p:NuGetAudit=false"]);
        command.arg("--disable-build-servers").current_dir(&top);
        let ran = run(command.env("DOTNET_CLI_TELEMETRY_OPTOUT", "1"));
        assert_eq!(ran.code, 0, "{ran:?}");
    };
    let framework =
        "<TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>";
    project.sandbox.write(
        "../Picker/Picker.csproj",
        format!(r#"<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>{framework}</PropertyGroup></Project>"#),
    );
    project.sandbox.write(
        "../Picker/Pick.cs",
        "public static class Pick { public static T Same<T>(T it) => it; }",
    );
    fs::create_dir(top.join("feed")).unwrap();
    dotnet(&project, &["pack", "Picker", "--output", "feed"]);

    let reference =
        r#"<ItemGroup><PackageReference Include="Picker" Version="1.0.0" /></ItemGroup>"#;
    project.edit("App/App.csproj", |text| {
        text.replace("</Project>", &format!("{reference}</Project>"))
    });
    project.write(".gitignore", "obj/\n");
    let call =
        "class Packaged { void ViaPackage() => Pick.Same(new Shop.Core.DiskStore()).Save(1); }";
    project.write("App/Packaged.cs", call);
    let callee = project.id("Core/Stores.cs:16");
    let call = ["ViaPackage", &callee, "compiler"].map(String::from);
    assert!(!project.calls("find_callers", &callee).contains(&call));
    dotnet(&project, &["restore", "repo/App"]);
    assert!(project.calls("find_callers", &callee).contains(&call));
}

fn check(case: Case) {
    let mut project = Project::open(case.fixture, case.packages);
    let overloads = ["putsNumber", "putsText"].into_iter().zip(case.overloads.iter().copied());
    let mut calls: Calls = (CALLS.into_iter().chain(overloads))
        .map(|(caller, callee)| (caller, project.id(callee)))
        .collect();
    let (store, cache) = (calls["toStore"].clone(), calls["toCache"].clone());

    let by_syntax = project.ask("find_callers", &store, "syntax");
    assert!(!by_syntax["edges"].to_string().contains("toStore"), "syntax alone can tell");
    project.expect("at first", &store, &calls);
    project.expect_callees(&calls);
    project.expect_unseen_call_to_stay();
    let server = servers(&project.sandbox).remove(0);
    assert_eq!(server["name"], case.server);

    let (path, text) = case.added;
    project.write(path, text);
    calls.insert("added", store.clone());
    project.expect("after a new file", &store, &calls);

    project.write(path, &format!("\n\n{}", text.replace("Store", "Cache")));
    calls.insert("added", cache.clone());
    project.expect("after an edit", &cache, &calls);

    project.edit(case.pick, |text| text.replace("Store", "Cache"));
    calls.insert("picked", cache.clone());
    project.expect("after an edit that changes a call in another file", &cache, &calls);

    project.edit(cache.split('#').next().unwrap(), |text| format!("\n\n\n{text}"));
    project.expect("after the declarations moved", &cache, &calls);

    project.remove(path);
    calls.remove("added");
    project.expect("after a deletion", &cache, &calls);

    assert_eq!(servers(&project.sandbox)[0]["pid"], server["pid"], "the server was replaced");
    project.finish();
}

/// The id of the callee, by the name of its caller.
type Calls = BTreeMap<&'static str, String>;
type Files = BTreeMap<PathBuf, String>;

/// A trusted copy of a fixture. Wrong answers are collected, since a server is slow to start.
struct Project {
    mcp: Mcp,
    sandbox: Sandbox,
    files: Files,
    mistakes: Vec<String>,
}

impl Project {
    fn open(fixture: &str, packages: &str) -> Project {
        let sandbox = Sandbox::new();
        let mut files = read_tree(&Path::new(HERE).join("fixtures").join(fixture));
        for (path, text) in &mut files {
            *text = text.replace("@ROOT@", sandbox.repo.to_str().unwrap());
            // Made here, so that no editor or Git setting can undo it.
            if path.file_stem().unwrap().eq_ignore_ascii_case("windows") {
                *text = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
            }
            sandbox.write(path, text);
        }
        let mut start = sandbox.command(&["start"]);
        start.env("PATH", search_path(&sandbox, packages));
        start.envs(TOOLCHAIN_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        assert_eq!(run(&mut start).code, 0);
        sandbox.ok(&["trust", "."]);
        let mcp = Mcp::start(&mut sandbox.command(&["mcp", "--tools", "all"]));
        Project { mcp, sandbox, files, mistakes: Vec::new() }
    }

    fn write(&mut self, path: &str, text: &str) {
        self.sandbox.write(path, text);
        self.files.insert(path.into(), text.into());
    }

    fn edit(&mut self, path: &str, change: impl Fn(&str) -> String) {
        self.write(path, &change(&self.files[Path::new(path)]));
    }

    fn remove(&mut self, path: &str) {
        fs::remove_file(self.sandbox.repo.join(path)).unwrap();
        self.files.remove(Path::new(path));
    }

    #[track_caller]
    fn ask(&mut self, tool: &str, symbol: &str, precision: &str) -> Value {
        self.mcp.succeed(tool, json!({"symbol": symbol, "precision": precision}))
    }

    /// Go spells what it exports with a capital.
    fn id(&mut self, symbol: &str) -> String {
        let mut symbol = symbol.to_owned();
        if self.files.contains_key(Path::new("go.mod")) {
            let name = symbol.rfind('.').map_or(0, |dot| dot + 1);
            symbol[name..=name].make_ascii_uppercase();
        }
        let reply = self.ask("get_symbol", &symbol, "syntax");
        reply["symbol"]["id"].as_str().unwrap_or_else(|| panic!("{symbol}: {reply}")).into()
    }

    /// The caller's name, the callee's id and the resolution of each call in a precise answer.
    fn calls(&mut self, tool: &str, symbol: &str) -> Vec<[String; 3]> {
        let reply = self.ask(tool, symbol, "compiler");
        if reply["precision"] != "compiler" {
            self.mistakes.push(format!("{tool} {symbol} is not precise: {}", reply["warnings"]));
        }
        let edges = reply["edges"].as_array().unwrap().iter();
        let describe = |edge: &Value| {
            let mut nodes = reply["nodes"].as_array().unwrap().iter();
            let caller = nodes.find(|node| node["id"] == edge["sourceId"]).unwrap();
            [&caller["name"], &edge["targetId"], &edge["resolution"]]
                .map(|part| part.as_str().unwrap().to_owned())
        };
        edges.filter(|edge| edge["kind"] == "calls").map(describe).collect()
    }

    fn compare(
        &mut self,
        what: String,
        found: BTreeSet<[String; 3]>,
        expected: BTreeSet<[String; 3]>,
    ) {
        let missing: Vec<_> = expected.difference(&found).collect();
        let extra: Vec<_> = found.difference(&expected).collect();
        if found != expected {
            self.mistakes.push(format!("{what}: missing {missing:?}, extra {extra:?}"));
        }
    }

    /// Asks first about the callee that the last change concerns.
    fn expect(&mut self, when: &str, concerned: &str, calls: &Calls) {
        let mut callees = Vec::from_iter(BTreeSet::from_iter(calls.values()));
        callees.sort_by_key(|callee| *callee != concerned);
        for callee in callees {
            let mut found = BTreeSet::from_iter(self.calls("find_callers", callee));
            // A server may list calls through the interface among an implementation's.
            found.retain(|[_, target, _]| {
                target == callee || Some(target) != calls.get("throughInterface")
            });
            let expected = calls.iter().filter(|call| call.1 == callee).map(by_compiler).collect();
            self.compare(format!("callers of {callee} {when}"), found, expected);
        }
    }

    fn expect_callees(&mut self, calls: &Calls) {
        for call in calls {
            let mut found = BTreeSet::from_iter(self.calls("find_callees", call.0));
            found.retain(|[_, target, _]| calls.values().any(|callee| callee == target));
            self.compare(format!("callees of {}", call.0), found, [by_compiler(call)].into());
        }
    }

    fn expect_unseen_call_to_stay(&mut self) {
        let callee = self.id("compact");
        let way = self.ask("find_callers", &callee, "syntax")["edges"][0]["resolution"].take();
        let call = ["unseen", &callee, way.as_str().expect("a syntax edge")].map(String::from);
        for (tool, symbol) in [("find_callers", callee.as_str()), ("find_callees", "unseen")] {
            let found = BTreeSet::from_iter(self.calls(tool, symbol));
            self.compare(format!("{tool} {symbol}"), found, [call.clone()].into());
        }
    }

    fn finish(mut self) {
        let pid = servers(&self.sandbox)[0]["pid"].as_u64().unwrap();
        self.sandbox.ok(&["stop"]);
        wait_until("the server to end", || !is_running(pid));
        let mut written = read_tree(&self.sandbox.repo);
        written.retain(|path, text| self.files.get(path) != Some(text));
        self.mistakes.extend(written.keys().map(|path| format!("{} was written", path.display())));
        assert!(self.mistakes.is_empty(), "\n{}", self.mistakes.join("\n"));
    }
}

/// Leaves out any other `tsc`, which would be preferred, but keeps a `node` that is beside one.
fn search_path(sandbox: &Sandbox, packages: &str) -> OsString {
    let programs = Path::new(HERE).join(packages).join("node_modules/.bin");
    assert!(programs.is_dir(), "run `npm ci` in {HERE}/{packages}");
    let node = run(sandbox.program("node").args(["--print", "process.execPath"])).stdout;
    symlink(node.trim_end(), sandbox.top.join("node")).unwrap();
    let inherited = env::var_os("PATH").unwrap();
    let others = env::split_paths(&inherited).filter(|folder| !folder.join("tsc").exists());
    env::join_paths([programs, sandbox.top.clone()].into_iter().chain(others)).unwrap()
}

fn by_compiler((caller, callee): (&&str, &String)) -> [String; 3] {
    [caller, callee.as_str(), "compiler"].map(String::from)
}

fn read_tree(root: &Path) -> Files {
    let (mut files, mut folders) = (Files::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else {
                let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
                files.insert(path.strip_prefix(root).unwrap().to_owned(), text);
            }
        }
    }
    files
}

/// The first root's language servers, as status shows them.
pub fn servers(sandbox: &Sandbox) -> Vec<Value> {
    let children = sandbox.status()["roots"][0]["children"].take();
    let children = children.as_array().unwrap().iter();
    children.filter(|child| child["kind"] == "language-server").cloned().collect()
}
