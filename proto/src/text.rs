//! Keeps users' text from acting on a terminal or a log.

use std::borrow::Cow;

/// `text` with each control character written as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if c.is_control() { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

/// The same for text of several lines, whose tabs and line feeds stay.
pub fn printable_lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// The number of the line that holds the byte at `offset`.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// A parser's `complaint` about the byte at `offset` of a file. It names the line but does not quote
/// it, since that may hold a secret.
pub fn syntax_error(text: &str, offset: usize, complaint: &str) -> String {
    let number = line_at(text.as_bytes(), offset);
    // Pasting from a web page brings these, and nobody can see them.
    let is_pasted = text.lines().nth(number - 1).is_some_and(|line| line.contains('\u{A0}'));
    let hint = if is_pasted { "; the line has a no-break space" } else { "" };
    format!("line {number}: {}{hint}", complaint.trim())
}

/// `println!`, for a command that must finish its work even if nobody reads on.
#[macro_export]
macro_rules! say {
    ($($arguments:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stdout(), $($arguments)*);
    }};
}
