//! Serves the tools over MCP, in the revisions with a handshake and in those without.

mod prompts;
mod subscriptions;
mod transport;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, Implementation, InputResponses, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ProtocolVersion, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, Resource, ResourceContents, ResourceTemplate, ServerCapabilities,
    ServerConfig, SubscribeRequestParams, SubscriptionFilter, ToolAnnotations,
    UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tgrepd_engine::Generation;
use tgrepd_proto::{Dialect, ErrorCode, Failure, printable};
use tokio::io::{AsyncBufRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use self::transport::Lines;
use self::workspace::{Workspace, roots_wanted};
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

pub(crate) async fn serve(
    daemon: Arc<Daemon>,
    session: Arc<Session>,
    input: impl AsyncBufRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) {
    let gone = CancellationToken::new();
    let lines = Lines::new(input, output, gone.clone());
    let server = Server::new(daemon, session);
    // An error here is a connection that closed before its first request, as probes do.
    if let Ok(running) = rmcp::service::serve_server_with_ct(server, lines, gone).await {
        let _ = running.waiting().await;
    }
}

pub(crate) struct Server {
    daemon: Arc<Daemon>,
    session: Arc<Session>,
    workspace: Workspace,
    standing: subscriptions::Standing,
    /// When the latest `subscriptions/listen` was accepted.
    accepted_at: parking_lot::Mutex<Generation>,
}

impl Server {
    pub(crate) fn new(daemon: Arc<Daemon>, session: Arc<Session>) -> Server {
        let (workspace, standing, accepted_at) = Default::default();
        Server { daemon, session, workspace, standing, accepted_at }
    }

    /// Such clients share a session, and their roots are the registered ones.
    fn is_http(&self) -> bool {
        self.session.hello.dialect == Dialect::Http
    }

    fn call(&self, workspace: &[PathBuf], cancel: CancellationToken) -> Call {
        Call::new(&self.daemon, &self.session, workspace, cancel).0
    }

    /// For a request that cannot ask for the workspace and be sent again.
    async fn call_for(&self, context: &RequestContext<RoleServer>) -> Call {
        let workspace = self.workspace(None, context).await;
        self.call(&workspace.unwrap_or_else(|| self.workspace.last_declared()), context.ct.clone())
    }

    /// The client's workspace roots, or `None` if it must be asked and then call again.
    async fn workspace(
        &self,
        answers: Option<&InputResponses>,
        context: &RequestContext<RoleServer>,
    ) -> Option<Vec<PathBuf>> {
        match self.is_http() {
            true => Some(Vec::new()),
            false => self.workspace.roots(answers, context).await,
        }
    }

    fn result(&self, outcome: Result<Output, Failure>) -> CallToolResult {
        let (mut result, structured) = match outcome {
            Ok(output) => {
                let structured = match self.is_http() {
                    true => output.value(),
                    false => transport::verbatim(output.structured),
                };
                (CallToolResult::success(vec![ContentBlock::text(output.text)]), structured)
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
        let call = self.call(&workspace, context.ct.clone());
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
        let call = self.call(&self.workspace.last_declared(), CancellationToken::new());
        let mut accepted = SubscriptionFilter::default();
        accepted.resource_subscriptions =
            requested.resource_subscriptions.as_ref().map(|uris| resources::servable(&call, uris));
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let accepted_at = *self.accepted_at.lock();
        let call = self.call(&self.workspace.last_declared(), context.request_context().ct.clone());
        subscriptions::listen(&call, &context, accepted_at).await.map_err(resource_error)
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.workspace.forget().await;
    }
}

fn is_at_least(context: &RequestContext<RoleServer>, revision: &ProtocolVersion) -> bool {
    context.protocol_version().is_some_and(|version| version.as_str() >= revision.as_str())
}

fn invalid_params(failure: Failure) -> ErrorData {
    ErrorData::invalid_params(failure.message.clone(), Some(failure.details()))
}

/// The library words "not found" as each revision has it.
fn resource_error(failure: Failure) -> ErrorData {
    let data = Some(failure.details());
    match failure.code {
        ErrorCode::NotFound | ErrorCode::PathNotAllowed => {
            ErrorData::resource_not_found(failure.message, data)
        }
        ErrorCode::ValidationError => invalid_params(failure),
        _ => ErrorData::internal_error(failure.to_string(), data),
    }
}
