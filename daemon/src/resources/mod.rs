//! What MCP clients can read and subscribe to: each root's manifest, statistics and symbols.

mod feed;
mod uri;

use std::path::PathBuf;

use bstr::ByteSlice;
use serde_json::{Value, json};
use tgrepd_engine::{Generation, Manifest, ManifestQuery, RelPath};
use tgrepd_proto::{ErrorCode, Failure};
use tgrepd_worker::protocol::{Answer, Job};

pub(crate) use self::feed::{Feeds, Subscription};
pub(crate) use self::uri::{Kind, Uri};
use crate::roots::is_too_broad;
use crate::tools::{self, Call, Place};
use crate::{mounts, status};

const MAX_ENTRIES: usize = 1000;
/// About what an entry takes, for fitting a page into the client's limit.
const ENTRY_BYTES: usize = 100;

/// For the client's own roots, and the registered ones that it may search.
pub(crate) fn list(call: &Call) -> Vec<Uri> {
    let registered: Vec<_> = call.access.registered().into_iter().flatten().collect();
    let own = std::iter::once(&call.access.default_root).chain(call.access.roots());
    let own = own
        .filter(|root| call.access.allows(root) && mounts::is_folder(root) && !is_too_broad(root));
    let mut repos: Vec<String> = own
        .filter(|root| registered.iter().all(|entry| entry.path != **root))
        .map(|root| root.to_string_lossy().into_owned())
        .chain(registered.iter().map(|entry| entry.alias.clone()))
        .collect();
    repos.sort();
    repos.dedup();
    let kinds = [Kind::Manifest { since: None, after: Vec::new() }, Kind::Stats];
    repos
        .into_iter()
        .flat_map(|repo| kinds.clone().map(|kind| Uri { repo: repo.clone(), kind }))
        .collect()
}

/// Those of `uris` that the client can subscribe to.
pub(crate) fn servable(call: &Call, uris: &[String]) -> Vec<String> {
    let is_servable = |uri: &&String| Uri::parse(uri).and_then(|uri| locate(call, &uri)).is_ok();
    uris.iter().take(feed::MAX_PER_CLIENT).filter(is_servable).cloned().collect()
}

pub(crate) async fn read(call: &Call, uri: &str) -> Result<Value, Failure> {
    let uri = Uri::parse(uri)?;
    let Kind::Symbol(symbol) = &uri.kind else {
        return call
            .accounted(
                "resources/read",
                call.limited(call.timed(1, read_root(call, &uri))),
                |failure| failure,
            )
            .await;
    };
    let path = locate(call, &uri)?.0.target.path.to_string_lossy().into_owned();
    let arguments = [("symbol".into(), symbol.as_str().into()), ("path".into(), path.into())];
    let output =
        tools::find("get_symbol", |_| true)?.call(call, arguments.into_iter().collect()).await;
    Ok(output.map_err(|error| error.failure)?.value())
}

async fn read_root(call: &Call, uri: &Uri) -> Result<Value, Failure> {
    let (place, root) = locate(call, uri)?;
    let max_entries = (call.settings.max_output_bytes / ENTRY_BYTES).clamp(1, MAX_ENTRIES);
    let Kind::Manifest { since, after } = &uri.kind else {
        let generation = manifest(call, &place, &root, None, &[], 0).await?.generation;
        let mut stats = json!(status::of_root(call, &place.target.path).await);
        stats["generation"] = generation.0.into();
        return Ok(stats);
    };
    let Manifest { generation, is_full, entries, has_more } =
        manifest(call, &place, &root, *since, after, max_entries).await?;
    let next = entries.last().filter(|_| has_more).map(|(last, _)| {
        let kind = Kind::Manifest { since: since.filter(|_| !is_full), after: last.clone() };
        Uri { kind, ..uri.clone() }.to_string()
    });
    let row = |(path, size): &(Vec<u8>, Option<u64>)| match size {
        Some(size) => json!({"path": path.to_str_lossy(), "size": size}),
        None => json!({"path": path.to_str_lossy(), "deleted": true}),
    };
    let mut manifest = json!({
        "root": place.target.path.to_string_lossy(),
        "generation": generation.0,
        "full": is_full,
        "next": next,
        "warnings": place.notices,
    });
    manifest[if is_full { "files" } else { "changed" }] = entries.iter().map(row).collect();
    Ok(manifest)
}

/// Also returns the root that serves it.
fn locate(call: &Call, uri: &Uri) -> Result<(Place, PathBuf), Failure> {
    let registered =
        call.access.registered().into_iter().flatten().find(|entry| entry.is_called(&uri.repo));
    let place =
        call.place(Some(registered.and_then(|entry| entry.path.to_str()).unwrap_or(&uri.repo)))?;
    match place.serving.clone().filter(|_| place.target.is_folder) {
        Some(root) => Ok((place, root)),
        None => Err(ErrorCode::NotFound.because("it is not an indexed folder")),
    }
}

async fn manifest(
    call: &Call,
    place: &Place,
    root: &std::path::Path,
    since: Option<Generation>,
    after: &[u8],
    max_entries: usize,
) -> Result<Manifest, Failure> {
    let folder = RelPath::from_path(place.target.path.strip_prefix(root).unwrap_or(root))
        .as_bytes()
        .to_vec();
    let query = ManifestQuery {
        folder,
        excludes: place.excludes.clone(),
        since,
        after: after.to_vec(),
        max_entries,
    };
    match call.daemon.ask_worker(root, Job::Manifest(query)).await? {
        Answer::Manifest(manifest) => Ok(manifest),
        _ => Err(ErrorCode::InternalError.because("the worker gave the wrong kind of answer")),
    }
}
