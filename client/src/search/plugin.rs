//! `tgrepd searches`: one search after another for a plugin, whose runtime takes far longer to
//! start a process than a search takes.
//!
//! Each line of input is a [`Request`]. Its answer is an `engine` event, ripgrep's JSON events but
//! the summary, and a `ready` event. In place of the last, the process may end as `tgrepd search` does.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Args, Command, FromArgMatches};
use serde::Deserialize;
use serde_json::json;
use tgrepd_engine::Counting;

use super::nominate::Nominator;
use super::printer::Quota;
use super::{Flags, NO_FOLDER, Run, explain};
use crate::connect::Client;

/// Of candidates. A page seldom needs more files than it has matches.
const MIN_BATCH: u64 = 200;

#[derive(Deserialize)]
struct Request {
    folder: PathBuf,
    /// Those of `tgrepd search`.
    arguments: Vec<String>,
    /// The search ends with the context of this many matches.
    matches: u64,
}

/// `source` is the name under which the searches are counted.
pub fn serve(client: &Client, source: &str) -> anyhow::Result<ExitCode> {
    let mut parser = Flags::augment_args(Command::new("search"));
    for line in io::stdin().lines() {
        let Request { folder, arguments, matches } = serde_json::from_str(&line?)?;
        let words = ["search", "--json"].into_iter().chain(arguments.iter().map(String::as_str));
        let flags = Flags::from_arg_matches_mut(&mut parser.try_get_matches_from_mut(words)?)?;
        std::env::set_current_dir(&folder).with_context(|| folder.display().to_string())?;
        let (code, is_fit) = answer(client, source, &flags, matches)?;
        if !is_fit {
            return Ok(code);
        }
        // A working folder cannot be unmounted, or on Windows removed.
        std::env::set_current_dir(folder.ancestors().last().unwrap_or(&folder))?;
        writeln!(io::stdout(), r#"{{"type":"ready"}}"#)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Also says whether to go on. Only an exit shows where a failure's messages end, and a scan may
/// mean that an upgrade has left this process behind.
fn answer(
    client: &Client,
    source: &str,
    flags: &Flags,
    matches: u64,
) -> anyhow::Result<(ExitCode, bool)> {
    let (mut nominator, mut run) = (Nominator::new(client), Run::new(flags, false)?);
    run.format.quota = Some(Quota { matches, lines_after: run.query.after });
    nominator.batch = nominator.batch.min(matches.max(MIN_BATCH) as usize);
    // Only the summary needs every file counted.
    run.query.counting = Counting::None;
    let run = run.nominate(&mut nominator).map_err(explain)?;
    let fallback = run.fallback();
    let is_current = fallback.is_none_or(|reason| reason == NO_FOLDER);
    let data = json!({"engine": fallback.map_or("index", |_| "scan"), "fallback": fallback});
    writeln!(io::stdout(), r#"{{"type":"engine","data":{data}}}"#)?;
    let code = run.print(client, source)?;
    Ok((code, is_current && [ExitCode::SUCCESS, ExitCode::FAILURE].contains(&code)))
}
