//! The tools. Each is defined once here, for MCP and for the command line alike.

mod across;
mod advice;
mod ask;
mod batch;
mod call;
mod cursor;
mod files;
mod index;
mod navigate;
mod place;
mod ranked;
mod repos;
mod schema;
mod search;
mod search_reply;
mod source;
mod status;

use std::pin::Pin;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tgrepd_engine::Cancel;
use tgrepd_proto::{ErrorCode, Failure, printable};

pub(crate) use self::call::Call;
pub(crate) use self::place::Place;
pub(crate) use self::search::invalid_query;
use crate::settings::{ClientSettings, LogLevel};

/// The names that `tgrepd mcp --tools` takes.
pub const TOOL_SETS: [&str; 6] = ["search", "navigate", "graph", "repos", "ask", "all"];
const DEFAULT_SETS: [&str; 2] = ["search", "navigate"];
/// The tool whose answer can be followed while it is made.
pub(crate) const ASK: &str = ask::Ask::NAME;

pub(crate) static ALL: &[Tool] = &[
    Tool::of::<search::Search>(),
    Tool::of::<index::Index>(),
    Tool::of::<status::Status>(),
    Tool::of::<files::ListFiles>(),
    Tool::of::<source::GetSource>(),
    Tool::of::<ranked::SearchCode>(),
    Tool::of::<batch::Batch>(),
    Tool::of::<navigate::RepoOverview>(),
    Tool::of::<navigate::SearchSymbols>(),
    Tool::of::<navigate::GetSymbol>(),
    Tool::of::<navigate::FileOutline>(),
    Tool::of::<navigate::FindCallers>(),
    Tool::of::<navigate::FindCallees>(),
    Tool::of::<navigate::FindReferences>(),
    Tool::of::<navigate::GetGraph>(),
    Tool::of::<navigate::BlastRadius>(),
    Tool::of::<navigate::BuildKnowledgeGraph>(),
    Tool::of::<ranked::GraphSearch>(),
    Tool::of::<repos::Open>(),
    Tool::of::<repos::List>(),
    Tool::of::<repos::Close>(),
    Tool::of::<repos::Remove>(),
    Tool::of::<repos::Exclude>(),
    Tool::of::<ask::Ask>(),
    Tool::of::<ask::ListSessions>(),
    Tool::of::<ask::ClearSession>(),
];

/// A tool's arguments, and what it does with them.
trait Definition: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    const SET: &'static str;
    const DESCRIPTION: &'static str;
    const IS_READ_ONLY: bool;
    const IS_DESTRUCTIVE: bool = false;
    type Structured: JsonSchema;

    /// Checks the ranges that types cannot express.
    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        Ok(())
    }

    fn run(self, call: &Call) -> impl Future<Output = Result<Output, Failure>> + Send;
}

pub(crate) struct Output {
    pub(crate) text: String,
    pub(crate) structured: Box<RawValue>,
}

impl Output {
    fn new(text: String, structured: &impl Serialize) -> Result<Output, Failure> {
        let structured = serde_json::value::to_raw_value(structured);
        Ok(Output {
            text,
            structured: structured
                .map_err(|error| ErrorCode::InternalError.because(error.to_string()))?,
        })
    }

    pub(crate) fn value(&self) -> Value {
        serde_json::from_str(self.structured.get()).unwrap_or_default()
    }
}

pub(crate) struct ToolError {
    pub(crate) failure: Failure,
    /// The arguments do not fit the schema, which older MCP revisions report differently.
    pub(crate) is_malformed: bool,
}

impl From<Failure> for ToolError {
    fn from(failure: Failure) -> ToolError {
        ToolError { failure, is_malformed: false }
    }
}

type Arguments = Map<String, Value>;
type Running<'a> = Pin<Box<dyn Future<Output = Result<Output, ToolError>> + Send + 'a>>;

pub(crate) struct Tool {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) is_read_only: bool,
    pub(crate) is_destructive: bool,
    pub(crate) input_schema: fn() -> Map<String, Value>,
    pub(crate) output_schema: fn() -> Map<String, Value>,
    set: &'static str,
    run: fn(&Call, Arguments) -> Running<'_>,
}

impl Tool {
    const fn of<D: Definition>() -> Tool {
        Tool {
            name: D::NAME,
            description: D::DESCRIPTION,
            is_read_only: D::IS_READ_ONLY,
            is_destructive: D::IS_DESTRUCTIVE,
            input_schema: schema::input::<D>,
            output_schema: schema::output::<D::Structured>,
            set: D::SET,
            run: |call, arguments| Box::pin(run::<D>(call, arguments)),
        }
    }

    pub(crate) fn is_in(&self, sets: &[String]) -> bool {
        match sets {
            [] => DEFAULT_SETS.contains(&self.set),
            sets => sets.iter().any(|set| set == self.set || set == "all"),
        }
    }

    pub(crate) async fn call(
        &self,
        call: &Call,
        arguments: Arguments,
    ) -> Result<Output, ToolError> {
        if call.settings.log_level == LogLevel::Debug {
            let arguments = Value::from(arguments.clone()).to_string();
            let arguments: String = printable(&arguments).chars().take(4096).collect();
            tracing::info!(client = call.session.id, tool = self.name, %arguments, "call");
        }
        call.accounted(self.name, (self.run)(call, arguments), |error| &error.failure).await
    }
}

async fn run<D: Definition>(call: &Call, mut arguments: Arguments) -> Result<Output, ToolError> {
    arguments.retain(|_, value| !value.is_null());
    let parsed = serde_path_to_error::deserialize::<_, D>(Value::from(arguments)).map_err(misfit);
    let checked =
        parsed.and_then(|arguments| arguments.validate(&call.settings).map(|()| arguments));
    let arguments = checked.map_err(|why| {
        let why: String = printable(&why).chars().take(600).collect();
        let failure =
            ErrorCode::ValidationError.because(format!("invalid arguments for {}: {why}", D::NAME));
        ToolError { failure, is_malformed: true }
    })?;
    Ok(arguments.run(call).await?)
}

/// Serde's complaint, without its repetitions and Rust's names for numbers.
fn misfit(error: serde_path_to_error::Error<serde_json::Error>) -> String {
    let why = error.inner().to_string();
    if let Some((field, known)) =
        why.split_once(", expected ").filter(|_| why.starts_with("unknown field"))
    {
        return format!("{field}, expected {}", known.replace('`', ""));
    }
    let text = error.to_string();
    let numbers = [
        ("usize", "a whole number from 0"),
        ("u64", "a whole number from 0"),
        ("u32", "a whole number from 0"),
        ("i64", "a whole number"),
        ("f64", "a number"),
    ];
    let reword =
        |(name, words): &(&str, &str)| Some(format!("{}{words}", text.strip_suffix(name)?));
    numbers.iter().find_map(reword).unwrap_or(text)
}

/// Runs `work` on another thread. Dropping the future cancels it.
async fn in_background<T: Send + 'static>(
    work: impl FnOnce(Cancel) -> T + Send + 'static,
) -> Result<T, Failure> {
    struct CancelOnDrop(Cancel);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.cancel();
        }
    }
    let cancel = Cancel::default();
    let _guard = CancelOnDrop(cancel.clone());
    let done = tokio::task::spawn_blocking(move || work(cancel)).await;
    done.map_err(|error| ErrorCode::InternalError.because(error.to_string()))
}

pub(crate) fn parse_arguments(json: &[u8]) -> Result<Arguments, Failure> {
    serde_json::from_slice(json).map_err(|error| {
        ErrorCode::ValidationError.because(format!("the arguments are not a JSON object: {error}"))
    })
}

pub(crate) fn find(
    name: &str,
    is_offered: impl Fn(&Tool) -> bool,
) -> Result<&'static Tool, Failure> {
    let offered = || ALL.iter().filter(|tool| is_offered(tool));
    offered().find(|tool| tool.name == name).ok_or_else(|| {
        let names = offered().map(|tool| tool.name).collect::<Vec<_>>().join(", ");
        ErrorCode::ValidationError
            .because(format!("there is no tool {name:.80?}; the tools are {names}"))
    })
}
