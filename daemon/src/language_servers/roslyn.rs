//! Compiles our own server for C# with the user's .NET SDK, which holds all that it needs.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;
use xxhash_rust::xxh3::xxh3_64;

use crate::children::output_of;

macro_rules! sources {
    ($($name:ident)*) => {
        &[$((
            concat!(stringify!($name), ".cs"),
            include_str!(concat!("../../../roslyn/", stringify!($name), ".cs")),
        )),*]
    };
}

const SOURCES: &[(&str, &str)] = sources!(
    Binding Connection EditReach Evaluator Libraries Navigation Paths Program Project Server
    SourceFile Workspace
);
const LIBRARIES: [&str; 4] = [
    "Roslyn/bincore/Microsoft.CodeAnalysis.dll",
    "Roslyn/bincore/Microsoft.CodeAnalysis.CSharp.dll",
    "Microsoft.Build.dll",
    "Microsoft.Build.Framework.dll",
];

/// The arguments with which `dotnet` runs the server.
pub(super) async fn prepare(dotnet: &Path, folder: &Path) -> io::Result<[PathBuf; 2]> {
    // The newest is last, as in `10.0.100 [/usr/lib/dotnet/sdk]`.
    let listing = output_of(dotnet, &["--list-sdks"]).await.map_err(io::Error::other)?;
    let (version, sdks) = listing
        .lines()
        .last()
        .and_then(|line| line.split_once(" ["))
        .ok_or_else(|| io::Error::other("dotnet has no SDK"))?;
    let sdks = Path::new(sdks.trim_end_matches(']'));
    let (sdk, program) = (sdks.join(version), folder.join("Server.dll"));
    let (stamp_file, stamp) =
        (folder.join("compiled"), xxh3_64(format!("{sdk:?}{SOURCES:?}").as_bytes()).to_string());
    if fs::read_to_string(&stamp_file).is_ok_and(|compiled| compiled == stamp) {
        return Ok([program, sdk]);
    }

    // A file of arguments, since there are too many for a command line on Windows.
    let libraries = framework(sdks, version)?.into_iter().chain(LIBRARIES.map(|it| sdk.join(it)));
    let references: String = libraries.map(|it| format!("-r:\"{}\"\n", it.display())).collect();
    fs::write(folder.join("references.rsp"), references)?;
    let mut command = Command::new(dotnet);
    command.arg(sdk.join("Roslyn/bincore/csc.dll"));
    command.args([
        "-nologo",
        "-optimize",
        "-nullable:enable",
        "-out:Server.dll",
        "@references.rsp",
    ]);
    for (name, text) in SOURCES {
        fs::write(folder.join(name), text)?;
        command.arg(name);
    }
    let compiled =
        command.current_dir(folder).stdin(Stdio::null()).kill_on_drop(true).output().await?;
    if !compiled.status.success() {
        tracing::warn!(
            errors = format!("{:.2000}", String::from_utf8_lossy(&compiled.stdout)),
            "csc failed"
        );
        return Err(io::Error::other(format!("the .NET SDK {version} could not compile it")));
    }
    let runtime = fs::read(sdk.join("Roslyn/bincore/csc.runtimeconfig.json"))?;
    fs::write(program.with_extension("runtimeconfig.json"), runtime)?;
    fs::write(stamp_file, stamp)?;
    Ok([program, sdk])
}

/// The reference libraries of the framework that the SDK itself runs on.
fn framework(sdks: &Path, sdk_version: &str) -> io::Result<Vec<PathBuf>> {
    let major = sdk_version.split('.').next().unwrap_or_default();
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let packs = inside(sdks.with_file_name("packs").join("Microsoft.NETCore.App.Ref"));
    let folder = packs.map(|pack| pack.join(format!("ref/net{major}.0"))).find(|it| it.is_dir());
    let folder = folder.ok_or_else(|| {
        io::Error::other(format!("the .NET SDK {sdk_version} has no targeting pack"))
    })?;
    Ok(inside(folder).filter(|file| file.extension().is_some_and(|it| it == "dll")).collect())
}
