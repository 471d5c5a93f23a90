//! What a client sees of an answer while it is being made.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub enum AskEvent {
    /// The next of the model's words. Their citations are not checked yet.
    Text(String),
    /// A tool is called for the model. Any text before this was not the answer.
    Tool { name: String, arguments_json: String },
}
