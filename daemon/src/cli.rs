//! Answers the command line.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_bytes::ByteBuf;
use tgrepd_engine::ScanReason;
use tgrepd_proto::status::Engine;
use tgrepd_proto::{ErrorCode, Failure, Reply, Request, ToolReply, codec};
use tgrepd_worker::protocol::{Answer, Job, Route};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::access::check_readable;
use crate::session::Session;
use crate::state::Daemon;
use crate::tools::{self, Call};
use crate::{http, status, wire};

/// The name under which `tgrepd search` is counted.
const SEARCH: &str = "search";
/// The longest that a first build waits for a command's scan, whose reader may be a pager.
const SCAN_WAIT: Duration = Duration::from_secs(2);

pub(crate) async fn serve(
    daemon: &Arc<Daemon>,
    session: &Arc<Session>,
    mut input: impl AsyncBufRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    loop {
        let request = wire::read_frame(&mut input, codec::MAX_REQUEST).await?;
        let cancel = CancellationToken::new();
        let (mut call, mut progress) = Call::new(daemon, session, &[], cancel.clone());
        let mut events = matches!(request, Request::Ask { .. }).then(|| call.listen());
        let unopened = OnceLock::new();
        let mut answer = std::pin::pin!(answer(&call, request, &unopened));
        let mut is_listening = true;
        let reply = loop {
            tokio::select! {
                biased;
                reply = &mut answer => break reply.unwrap_or_else(Reply::Failed),
                Ok(()) = progress.changed() => {
                    let (done, total) = *progress.borrow_and_update();
                    let _ = output.write_all(&codec::frame(&Reply::Progress { done, total })?).await;
                }
                Some(event) = async { events.as_mut()?.recv().await } => {
                    let _ = output.write_all(&codec::frame(&Reply::Ask(event))?).await;
                }
                next = input.fill_buf(), if is_listening => {
                    is_listening = false;
                    if !next.is_ok_and(|next| !next.is_empty()) {
                        cancel.cancel();
                    }
                }
            }
        };
        while let Some(event) = events.as_mut().and_then(|events| events.try_recv().ok()) {
            output.write_all(&codec::frame(&Reply::Ask(event))?).await?;
        }
        output.write_all(&codec::frame(&reply)?).await?;
        if let Some(root) = unopened.get() {
            let _ = timeout(SCAN_WAIT, input.fill_buf()).await;
            daemon.open_root(root);
        }
    }
}

async fn answer(
    call: &Call,
    request: Request,
    unopened: &OnceLock<PathBuf>,
) -> Result<Reply, Failure> {
    match request {
        Request::Stop => {
            call.daemon.stopping.cancel();
            Ok(Reply::Stopping)
        }
        Request::Status => {
            call.daemon.write_usage();
            let status = status::report(call, None).await;
            Ok(Reply::Status(serde_json::to_string(&status).unwrap_or_default()))
        }
        Request::Call { tool, arguments_json } => call_tool(call, &tool, &arguments_json).await,
        Request::Ask { arguments_json } => call_tool(call, tools::ASK, &arguments_json).await,
        Request::LanguageServers => {
            Ok(Reply::LanguageServers(call.daemon.describe_language_servers().await))
        }
        Request::ReloadHttp => match http::reload(&call.daemon).await {
            Ok(()) => Ok(Reply::HttpReloaded),
            Err(problem) => Err(ErrorCode::BackendUnavailable.because(problem)),
        },
        Request::Nominate { folder, query } => {
            let nominated =
                call.limited(call.timed(1, nominate(call, folder.into(), query, unopened)));
            call.accounted(SEARCH, nominated, |failure| failure).await.map(Reply::Nominated)
        }
        Request::NominateMore { folder, query } => {
            let nominated = call.timed(1, nominate(call, folder.into(), query, unopened));
            call.bounded(call.in_slot(nominated)).await.map(Reply::Nominated)
        }
    }
}

async fn call_tool(call: &Call, name: &str, arguments_json: &str) -> Result<Reply, Failure> {
    let arguments = tools::parse_arguments(arguments_json.as_bytes())?;
    let tool = tools::find(name, |_| true)?;
    let output = tool.call(call, arguments).await.map_err(|error| error.failure)?;
    Ok(Reply::Tool(ToolReply { text: output.text, structured_json: output.structured.to_string() }))
}

/// `folder` is resolved already. Whatever goes wrong, the client can scan. A root that is yet to
/// be built is left in `unopened`, since building it meanwhile would halve the speed of that scan.
async fn nominate(
    call: &Call,
    folder: PathBuf,
    query: Vec<u8>,
    unopened: &OnceLock<PathBuf>,
) -> Result<Result<ByteBuf, String>, Failure> {
    let daemon = &call.daemon;
    call.note_path(&folder);
    check_readable(&folder)?;
    let Some(root) = daemon.serving_root(&folder, None) else {
        return Ok(Err("not indexed".into()));
    };
    if call.session.hello.build != daemon.install.build {
        daemon.tally.lock().record_fallback("older client");
        return Ok(Err("older client".into()));
    }
    if call.engine_of(&root) == Engine::Index
        && !call.settings.always_scans
        && daemon.is_new_root(&root)
    {
        let reason = ScanReason::NoIndex.name();
        daemon.tally.lock().record_fallback(reason);
        unopened.get_or_init(|| root);
        return Ok(Err(reason.into()));
    }
    Ok(match call.dispatch(&root, &folder, |scope| Job::Nominate(scope, query)).await? {
        Some((Answer::Nominated(_, Some(candidates)), _)) => Ok(candidates.into()),
        Some((Answer::Nominated(Route { scanned_because: Some(reason), .. }, _), _)) => {
            Err(reason.name().into())
        }
        _ => Err("no worker".into()),
    })
}
