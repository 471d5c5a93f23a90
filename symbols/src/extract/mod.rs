//! Parses one file into facts.

use crate::facts::FileFacts;
use crate::language::Language;

/// One thread's parser.
#[derive(Default)]
pub(crate) struct Extractor;

impl Extractor {
    /// A file that is too deep or too slow to parse gets a problem, and whatever facts there are.
    pub(crate) fn extract(&mut self, _language: &'static Language, _text: &str) -> FileFacts {
        FileFacts::unparsed(None)
    }
}
