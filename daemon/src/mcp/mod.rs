//! Serves the tools over MCP, in the revisions with a handshake and in those without.

// Roots are deprecated in the 2026 revision, and clients of both eras still declare them.
#![expect(deprecated)]

mod prompts;
mod subscriptions;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, Implementation, InputRequest, InputRequiredResult, InputResponses,
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListRootsRequest,
    ListRootsResult, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    ProtocolVersion, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
    ResourceContents, ResourceTemplate, ServerCapabilities, ServerConfig, SubscribeRequestParams,
    SubscriptionFilter, ToolAnnotations, UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tgrepd_engine::Generation;
use tgrepd_proto::{Dialect, ErrorCode, Failure, printable};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::backpressure;
use crate::resources::{self, Kind, Uri};
use crate::session::Session;
use crate::state::Daemon;
use crate::tools::{self, Call, Output, Tool};

const INSTRUCTIONS: &str = "Use tgrep_search instead of grep, rg or reading files to find text in \
    the repository: it is indexed, takes ripgrep's regexes, and always sees the latest edits. \
    Start with output=\"files\" when a pattern may be common. For declarations, callers and \
    references, use search_symbols, find_callers and the like; for a topic, search_code. There is no need to call \
    tgrep_index first or after edits. Call tgrep_status only to diagnose a failure.";

const JSON: &str = "application/json";
const MANIFEST: (&str, &str) =
    ("manifest", "A repository's files, or those changed since a generation");
const STATS: (&str, &str) = ("stats", "A repository's size and the state of its index");
const SYMBOL: (&str, &str) = ("symbols", "A symbol's source and edges");

const ROOTS_TIMEOUT: Duration = Duration::from_secs(5);
/// Names our question in a 2026 `input_required` result.
const ROOTS_REQUEST: &str = "roots";

pub(crate) async fn serve(
    daemon: Arc<Daemon>,
    session: Arc<Session>,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) {
    let gone = CancellationToken::new();
    let (input, output) = backpressure::tie(input, output, gone.clone());
    let server = Server::new(daemon, session);
    // An error here is a connection that closed before its first request, as probes do.
    if let Ok(running) = rmcp::service::serve_server_with_ct(server, (input, output), gone).await {
        let _ = running.waiting().await;
    }
}

pub(crate) struct Server {
    daemon: Arc<Daemon>,
    session: Arc<Session>,
    /// What the client last answered to `roots/list`.
    declared_roots: Arc<Mutex<Option<Vec<PathBuf>>>>,
    standing: subscriptions::Standing,
    /// When the latest `subscriptions/listen` was accepted.
    accepted_at: parking_lot::Mutex<Generation>,
}

impl Server {
    pub(crate) fn new(daemon: Arc<Daemon>, session: Arc<Session>) -> Server {
        let (declared_roots, standing, accepted_at) = Default::default();
        Server { daemon, session, declared_roots, standing, accepted_at }
    }

    /// Such clients share a session, and their roots are the registered ones.
    fn is_http(&self) -> bool {
        self.session.hello.dialect == Dialect::Http
    }

    /// For a request that cannot ask for the workspace and be sent again.
    async fn call_for(&self, context: &RequestContext<RoleServer>) -> Call {
        let workspace = match self.workspace(None, context).await {
            Some(workspace) => workspace,
            None => self.declared_roots.lock().await.clone().unwrap_or_default(),
        };
        Call::new(&self.daemon, &self.session, &workspace, context.ct.clone()).0
    }

    /// The client's workspace roots, or `None` if it must be asked and then call again.
    async fn workspace(
        &self,
        answers: Option<&InputResponses>,
        context: &RequestContext<RoleServer>,
    ) -> Option<Vec<PathBuf>> {
        if self.is_http()
            || context.client_capabilities().is_none_or(|capabilities| capabilities.roots.is_none())
        {
            return Some(Vec::new());
        }
        if is_at_least(context, &ProtocolVersion::V_2026_07_28) {
            let answer = answers?.get(ROOTS_REQUEST)?.clone();
            let workspace = serde_json::from_value(answer).map(folders).unwrap_or_default();
            return Some(self.declared_roots.lock().await.insert(workspace).clone());
        }
        let mut declared = self.declared_roots.lock().await;
        if declared.is_none() {
            let (peer, late) = (context.peer.clone(), Arc::clone(&self.declared_roots));
            let mut asking =
                Box::pin(async move { peer.list_roots().await.map(folders).unwrap_or_default() });
            let answer = tokio::time::timeout(ROOTS_TIMEOUT, &mut asking).await;
            if answer.is_err() {
                // The client may be asking its user. Its answer counts for later calls.
                tokio::spawn(async move {
                    let roots = asking.await;
                    *late.lock().await = Some(roots);
                });
            }
            *declared = Some(answer.unwrap_or_default());
        }
        declared.clone()
    }

    fn result(&self, outcome: Result<Output, Failure>) -> CallToolResult {
        let (mut result, structured) = match outcome {
            Ok(output) => {
                (CallToolResult::success(vec![ContentBlock::text(output.text)]), output.structured)
            }
            Err(failure) => {
                let mut result =
                    CallToolResult::error(vec![ContentBlock::text(failure.to_string())]);
                if failure.is_denied_to_daemon {
                    let meta = result.meta.get_or_insert_default();
                    meta.insert(Failure::DENIED_KEY.into(), failure.message.clone().into());
                }
                (result, failure.to_json())
            }
        };
        result.structured_content = Some(structured).filter(|_| !self.session.hello.mcp.text_only);
        result
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_prompts()
                .enable_resources()
                .enable_resources_subscribe()
                .build(),
        )
        .with_server_info(Implementation::new("tgrepd", &self.daemon.install.build.version))
        .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: &Tool| {
            let hints = ToolAnnotations::new()
                .read_only(tool.is_read_only)
                .open_world(tool.name == tools::ASK);
            let hints =
                if tool.is_read_only { hints } else { hints.destructive(tool.is_destructive) };
            let listed = rmcp::model::Tool::new(tool.name, tool.description, (tool.input_schema)())
                .with_annotations(hints);
            match self.session.hello.mcp.text_only {
                true => listed,
                false => listed.with_raw_output_schema(Arc::new((tool.output_schema)())),
            }
        };
        Ok(ListToolsResult::with_all_items(
            tools::ALL.iter().filter(|tool| self.session.offers(tool)).map(describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool =
            tools::find(&request.name, |tool| self.session.offers(tool)).map_err(invalid_params)?;
        let Some(workspace) = self.workspace(request.input_responses.as_ref(), &context).await
        else {
            return Ok(roots_wanted().into());
        };
        if let Some(client) = context.client_info().filter(|_| !self.is_http()) {
            *self.session.name.lock() = printable(&client.name).chars().take(40).collect();
        }
        let (call, mut progress) =
            Call::new(&self.daemon, &self.session, &workspace, context.ct.clone());
        let report_progress = async {
            let Some(token) = context.meta.get_progress_token() else { return };
            while progress.changed().await.is_ok() {
                let (done, total) = *progress.borrow_and_update();
                let update = ProgressNotificationParam::new(token.clone(), done as f64)
                    .with_total(total as f64);
                let _ = context.peer.notify_progress(update).await;
            }
        };
        let mut running = std::pin::pin!(tool.call(&call, request.arguments.unwrap_or_default()));
        let outcome = tokio::select! {
            biased;
            outcome = &mut running => outcome,
            () = report_progress => running.await,
        };
        match outcome {
            Err(error)
                if error.is_malformed && !is_at_least(&context, &ProtocolVersion::V_2025_11_25) =>
            {
                Err(invalid_params(error.failure))
            }
            outcome => Ok(self.result(outcome.map_err(|error| error.failure)).into()),
        }
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(prompts::list()))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        Ok(prompts::get(&request.name, &request.arguments.unwrap_or_default())
            .map_err(invalid_params)?
            .into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let describe = |uri: Uri| {
            let (kind, description) = if uri.kind == Kind::Stats { STATS } else { MANIFEST };
            Resource::new(uri.to_string(), format!("{} {kind}", uri.repo))
                .with_description(description)
                .with_mime_type(JSON)
        };
        let listed = resources::list(&self.call_for(&context).await);
        Ok(ListResourcesResult::with_all_items(listed.into_iter().map(describe).collect()))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let templates = [(MANIFEST, "{?since,after}"), (STATS, ""), (SYMBOL, "/{symbol}")].map(
            |((kind, description), query)| {
                ResourceTemplate::new(format!("tgrepd://repo/{{repo}}/{kind}{query}"), kind)
                    .with_description(description)
                    .with_mime_type(JSON)
            },
        );
        Ok(ListResourceTemplatesResult::with_all_items(templates.into()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let Some(workspace) = self.workspace(request.input_responses.as_ref(), &context).await
        else {
            return Ok(roots_wanted().into());
        };
        let (call, _) = Call::new(&self.daemon, &self.session, &workspace, context.ct.clone());
        let uri = request.uri;
        self.standing.renew(uri.split('?').next().unwrap_or_default());
        let content = resources::read(&call, &uri).await.map_err(resource_error)?;
        let content = ResourceContents::text(content.to_string(), uri).with_mime_type(JSON);
        Ok(ReadResourceResult::new(vec![content]).into())
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let call = self.call_for(&context).await;
        self.standing.subscribe(&call, request.uri, &context).await.map_err(resource_error)
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.standing.unsubscribe(&request.uri).await;
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        *self.accepted_at.lock() = Generation::now();
        let mut accepted = SubscriptionFilter::default();
        accepted.resource_subscriptions.clone_from(&requested.resource_subscriptions);
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let accepted_at = *self.accepted_at.lock();
        let call = self.call_for(context.request_context()).await;
        subscriptions::listen(&call, &context, accepted_at).await.map_err(resource_error)
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        *self.declared_roots.lock().await = None;
    }
}

fn is_at_least(context: &RequestContext<RoleServer>, revision: &ProtocolVersion) -> bool {
    context.protocol_version().is_some_and(|version| version.as_str() >= revision.as_str())
}

fn invalid_params(failure: Failure) -> ErrorData {
    ErrorData::invalid_params(failure.message.clone(), Some(failure.to_json()["error"].take()))
}

/// The library words "not found" as each revision has it.
fn resource_error(failure: Failure) -> ErrorData {
    let data = Some(failure.to_json()["error"].take());
    match failure.code {
        ErrorCode::NotFound | ErrorCode::PathNotAllowed => {
            ErrorData::resource_not_found(failure.message, data)
        }
        ErrorCode::ValidationError => invalid_params(failure),
        _ => ErrorData::internal_error(failure.to_string(), data),
    }
}

fn folders(answer: ListRootsResult) -> Vec<PathBuf> {
    answer.roots.iter().filter_map(|root| local_path(&root.uri)).collect()
}

/// The path in a `file:` URI that names this machine, or on Windows a share.
fn local_path(uri: &str) -> Option<PathBuf> {
    Some(PathBuf::from(path_in(uri, cfg!(windows))?)).filter(|path| path.is_absolute())
}

fn path_in(uri: &str, is_windows: bool) -> Option<String> {
    let (_, rest) =
        uri.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file"))?;
    let rest = percent_encoding::percent_decode_str(rest).decode_utf8().ok()?;
    let rest = if is_windows { rest.replace('\\', "/") } else { rest.into_owned() };
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/')?),
        None => ("", &*rest),
    };
    let is_local = host.is_empty() || host.eq_ignore_ascii_case("localhost");
    if !is_windows {
        return is_local.then(|| path.to_owned());
    }
    let path = match is_local {
        true if path.starts_with("//") => path.to_owned(),
        true => path.trim_start_matches('/').to_owned(),
        // Some clients put the drive where the host belongs.
        false if host.ends_with(':') => format!("{host}{path}"),
        false => format!("//{host}{path}"),
    };
    Some(path.replace('/', "\\"))
}

fn roots_wanted() -> InputRequiredResult {
    let question = (ROOTS_REQUEST.to_owned(), InputRequest::ListRoots(ListRootsRequest::default()));
    InputRequiredResult::from_input_requests([question].into())
}

#[cfg(test)]
mod tests {
    use super::path_in;

    #[test]
    fn file_uris_become_paths() {
        for (uri, is_windows, path) in [
            ("file:///a%20b/c", false, Some("/a b/c")),
            ("file://localhost/a", false, Some("/a")),
            ("file:/a", false, Some("/a")),
            ("file://server/a", false, None),
            ("other:///a", false, None),
            ("file:///c%3A/a%20b", true, Some(r"c:\a b")),
            (r"FILE://C:\a", true, Some(r"C:\a")),
            ("file://server/share/a", true, Some(r"\\server\share\a")),
            ("file:////server/share", true, Some(r"\\server\share")),
        ] {
            assert_eq!(path_in(uri, is_windows).as_deref(), path, "{uri}");
        }
    }
}
