//! The text of a line as a tool shows it: valid, printable and of bounded length.

use bstr::ByteSlice;

const MARK: char = '…';

/// At most `max_chars` characters of `line` around the byte `focus`, with `…` where it was cut.
pub(crate) fn excerpt(line: &[u8], focus: usize, max_chars: usize) -> String {
    if line.len() <= max_chars || line.chars().nth(max_chars).is_none() {
        return printable(line);
    }
    let (before, after) = line.split_at(focus.min(line.len()));
    let room = max_chars.saturating_sub(2).max(1);
    // A quarter goes before the match, or more if the line ends soon after it.
    let following = after.chars().take(room).count();
    let lead = before.char_indices().rev().take((room / 4).max(room - following));
    let start = lead.last().map_or(before.len(), |(start, ..)| start);
    let end = line[start..].char_indices().take(room).last().map_or(0, |(_, end, _)| end) + start;

    let mut text = printable(&line[start..end]);
    if start > 0 {
        text.insert(0, MARK);
    }
    if end < line.len() {
        text.push(MARK);
    }
    text
}

fn printable(bytes: &[u8]) -> String {
    let mut text = bytes.to_str_lossy().into_owned();
    // 0xC2 starts the control characters outside ASCII.
    let is_suspect = |byte: u8| (byte < b' ' && byte != b'\t') | (byte == 0x7F) | (byte == 0xC2);
    if bytes.iter().fold(false, |found, &byte| found | is_suspect(byte)) {
        text.retain(|c| c == '\t' || !c.is_control());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_becomes_a_marked_window_around_the_match() {
        let line = format!("{}needle{}", "é".repeat(100), "ü".repeat(100));
        assert_eq!(excerpt(line.as_bytes(), 200, 14), "…éééneedleüüü…");
        assert_eq!(excerpt(line.as_bytes(), 0, 6), "éééé…");
        assert_eq!(excerpt(line.as_bytes(), line.len() - 2, 6), "…üüüü");
    }

    #[test]
    fn control_characters_go_and_stray_bytes_are_replaced() {
        assert_eq!(excerpt(b"\ta\x1b[1m\xe9 \xc2\x9b!", 0, 100), "\ta[1m\u{FFFD} !");
    }
}
