//! Prompts that set an agent going with the right tools.

use rmcp::model::{GetPromptResult, JsonObject, Prompt, PromptArgument, PromptMessage, Role};
use tgrepd_proto::{ErrorCode, Failure};

const MAX_ARGUMENT_CHARS: usize = 2048;

struct Template {
    name: &'static str,
    description: &'static str,
    /// Its one required argument, and what that is.
    argument: (&'static str, &'static str),
    task: &'static str,
    steps: &'static str,
}

const SYMBOL: (&str, &str) = ("symbol", "A name, Type.name or path:line");

const TEMPLATES: [Template; 3] = [
    Template {
        name: "search",
        description: "Find where something is done in the code",
        argument: ("query", "What to look for"),
        task: "Find the code for",
        steps: "Use search_code for a topic, search_symbols for names and tgrep_search for text, and get_source for only the lines that matter. Answer with paths and lines.",
    },
    Template {
        name: "explain",
        description: "Explain a symbol and how it is used",
        argument: SYMBOL,
        task: "Explain the symbol",
        steps: "Use get_symbol for its source and edges, and find_callers to see how it is used. Say what it is for, what it depends on, and what depends on it.",
    },
    Template {
        name: "blast-radius",
        description: "Find what a change to a symbol may break",
        argument: SYMBOL,
        task: "Find what may break on a change to the symbol",
        steps: "Use blast_radius, or find_references with depth 2. Check the sites that could not be resolved. List the affected files, the riskiest first, and the tests to run.",
    },
];

pub(super) fn list() -> Vec<Prompt> {
    let argument = |(name, description): (&str, &str), is_required| {
        PromptArgument::new(name).with_description(description).with_required(is_required)
    };
    let describe = |template: &Template| {
        let arguments = vec![
            argument(template.argument, true),
            argument(("path", "The repository's folder or alias"), false),
        ];
        Prompt::new(template.name, Some(template.description), Some(arguments))
    };
    TEMPLATES.iter().map(describe).collect()
}

/// The arguments are quoted, so that they stay apart from the instructions.
pub(super) fn get(name: &str, arguments: &JsonObject) -> Result<GetPromptResult, Failure> {
    let invalid = |why: String| ErrorCode::ValidationError.because(why);
    let template = TEMPLATES.iter().find(|template| template.name == name);
    let template = template.ok_or_else(|| {
        invalid(format!(
            "there is no prompt {name:.80?}; there are search, explain and blast-radius"
        ))
    })?;
    let given = |name: &str| {
        let fits = |text: &str| (1..=MAX_ARGUMENT_CHARS).contains(&text.trim().chars().count());
        arguments.get(name).filter(|value| value.as_str().is_some_and(fits))
    };
    let (key, _) = template.argument;
    let subject = given(key).ok_or_else(|| {
        invalid(format!("{key} must be text of 1 to {MAX_ARGUMENT_CHARS} characters"))
    })?;
    let place = given("path").map(|path| format!(", with path {path}")).unwrap_or_default();
    let text = format!("{} {subject}{place}. {}", template.task, template.steps);
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
        .with_description(template.description))
}
