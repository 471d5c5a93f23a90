//! Finds `path:line` and `path:line-line` in a model's text.

use crate::conversations::Span;

/// `example.com:443` is not a citation.
const DOMAINS: [&str; 6] = ["com", "dev", "io", "local", "net", "org"];

pub(super) struct Mention {
    pub(super) span: Span,
    /// Where a remark on it fits: after any column, and any closing backquote.
    pub(super) end: usize,
}

/// Only `known` paths may have spaces or brackets. Fenced code is quoted, not claimed, so it is
/// passed over.
pub(super) fn find(text: &str, known: &[&str]) -> Vec<Mention> {
    let (mut mentions, mut start, mut is_fenced) = (Vec::<Mention>::new(), 0, false);
    for line in text.split_inclusive('\n') {
        is_fenced ^= line.trim_start().starts_with("```");
        for (colon, _) in line.match_indices(':').filter(|_| !is_fenced) {
            let is_free = mentions.last().is_none_or(|last| last.end <= start + colon);
            if is_free
                && let Some((first, last, rest)) = lines_at(&line[colon + 1..])
                && let Some(path) = path_ending(&line[..colon], known)
            {
                let end = start + line.len() - rest.len();
                mentions.push(Mention { span: Span { path: path.into(), first, last }, end });
            }
        }
        start += line.len();
    }
    mentions
}

fn number_at(text: &str) -> Option<(u64, &str)> {
    let text = text.strip_prefix('L').unwrap_or(text);
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

fn lines_at(text: &str) -> Option<(u64, u64, &str)> {
    let (first, rest) = number_at(text)?;
    let (last, rest) = rest.strip_prefix(['-', '–']).and_then(number_at).unwrap_or((first, rest));
    let rest = rest.strip_prefix(':').and_then(number_at).map_or(rest, |(_column, rest)| rest);
    Some((first, last, rest.strip_prefix('`').unwrap_or(rest)))
}

fn path_ending<'a>(text: &'a str, known: &[&'a str]) -> Option<&'a str> {
    let is_in_path = |c: char| c.is_alphanumeric() || "/\\._-+@".contains(c);
    let word = &text[text.trim_end_matches(is_in_path).len()..];
    let is_whole =
        |path: &&str| text.strip_suffix(path).is_some_and(|it| !it.ends_with(is_in_path));
    let path =
        known.iter().copied().filter(is_whole).chain([word]).max_by_key(|path| path.len())?;
    let is_url = path.starts_with("//") || path.starts_with("\\\\");
    (!path.is_empty() && !is_url).then_some(path)
}

/// For a name that no file has, which may as well be a host or a time of day.
pub(super) fn looks_like_a_file(path: &str) -> bool {
    let is_extension = |it: &str| it.starts_with(char::is_alphabetic) && !DOMAINS.contains(&it);
    let has_extension = path.rsplit_once('.').is_some_and(|(_, last)| is_extension(last));
    has_extension || (path.contains('/') && path.contains(char::is_alphabetic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn citations_are_told_from_what_resembles_them() {
        for (text, expected) in [
            ("see src/a.rs:3, and (b.py:4-9).", &["src/a.rs 3 3", "b.py 4 9"][..]),
            ("`a.rs:3:14` é.c:L1–L2", &["a.rs 3 3", "é.c 1 2"]),
            ("in app/[id]/my page.tsx:7", &["app/[id]/my page.tsx 7 7"]),
            ("at 12:30 on http://a.test:80, 127.0.0.1:80 or example.com:443", &[]),
            ("```\n{a.b:1}\n```\nc.rs:2 d.rs: 3", &["c.rs 2 2"]),
        ] {
            let spans = find(text, &["app/[id]/my page.tsx"]).into_iter().map(|it| it.span);
            let files = spans.filter(|span| looks_like_a_file(&span.path));
            let found: Vec<_> =
                files.map(|it| format!("{} {} {}", it.path, it.first, it.last)).collect();
            assert_eq!(found, expected, "{text}");
        }
    }
}
