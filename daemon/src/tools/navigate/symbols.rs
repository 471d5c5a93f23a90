//! `search_symbols` and `file_outline`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::Failure;
use tgrepd_symbols::{Kind, Question, Symbol};

use super::reply::{Framed, declaration};
use super::{Found, Paging, as_prefix, check_range, check_text};
use crate::settings::ClientSettings;
use crate::tools::{Call, Definition, Output};

#[derive(Serialize, JsonSchema)]
pub(in crate::tools) struct Symbols {
    symbols: Vec<Symbol>,
}

fn list(found: &Found, what: &str, row: impl Fn(&Symbol) -> String) -> Result<Output, Failure> {
    let mut page = found.page(&format!("{} {what}", found.counted("symbol")));
    let symbols = found
        .report
        .symbols
        .iter()
        .take_while(|symbol| page.push_row(&row(symbol)))
        .cloned()
        .collect();
    found.finish(page, Symbols { symbols })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct SearchSymbols {
    /// Part of a name, any case
    query: String,
    path: Option<String>,
    /// e.g. class, function, method
    #[schemars(with = "Option<String>")]
    kind: Option<Kind>,
    path_contains: Option<String>,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl Definition for SearchSymbols {
    const NAME: &'static str = "search_symbols";
    const SET: &'static str = "navigate";
    const DESCRIPTION: &'static str = "Find where something is declared, by name. Best first.";
    const IS_READ_ONLY: bool = true;
    type Structured = Framed<Symbols>;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        check_text("query", &self.query).and(check_range("limit", self.limit, 200))
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let (place, path_contains) = (call.place(self.path.as_deref())?, self.path_contains);
        let question =
            Question::Search { query: self.query.trim().into(), kind: self.kind, path_contains };
        let paging = Paging { cursor: self.cursor.as_deref(), limit: self.limit.unwrap_or(20) };
        list(&call.inquire(place, question, paging).await?, "found", declaration)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(in crate::tools) struct FileOutline {
    file_path: Option<String>,
    path: Option<String>,
    #[serde(alias = "limit")]
    max_symbols: Option<usize>,
    /// Names only
    compact: Option<bool>,
    cursor: Option<String>,
}

impl Definition for FileOutline {
    const NAME: &'static str = "file_outline";
    const SET: &'static str = "navigate";
    const DESCRIPTION: &'static str =
        "List a file's declarations with their lines. Cheaper than reading it.";
    const IS_READ_ONLY: bool = true;
    type Structured = Framed<Symbols>;

    fn validate(&self, _: &ClientSettings) -> Result<(), String> {
        check_range("maxSymbols", self.max_symbols, 2000)
    }

    async fn run(self, call: &Call) -> Result<Output, Failure> {
        let place =
            call.file_place_or_namesakes(self.path.as_deref(), self.file_path.as_deref()).await?;
        let serving = place.serving.as_deref().unwrap_or(place.target.folder());
        let file = as_prefix(&place.target.path, serving).trim_end_matches('/').to_owned();
        let what = format!("in {}", String::from_utf8_lossy(place.prefix().as_bytes()));
        let paging =
            Paging { cursor: self.cursor.as_deref(), limit: self.max_symbols.unwrap_or(500) };
        let row = |symbol: &Symbol| {
            let Symbol { start_line, end_line, kind, name, signature, depth, .. } = symbol;
            let lines = if start_line == end_line {
                start_line.to_string()
            } else {
                format!("{start_line}-{end_line}")
            };
            let is_compact = self.compact.unwrap_or(false) || signature.is_empty();
            let said = if is_compact { format!("{kind} {name}") } else { signature.clone() };
            format!("{lines}: {}{said}", "  ".repeat((*depth as usize).min(8)))
        };
        list(&call.inquire(place, Question::Outline { file }, paging).await?, &what, row)
    }
}
