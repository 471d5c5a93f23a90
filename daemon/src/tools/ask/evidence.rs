//! Which lines the model has been shown, read from the tools' structured results.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde_json::Value;

use crate::conversations::{Span, Turn};
use crate::tools::Output;

/// By path.
#[derive(Default)]
pub(super) struct Evidence(BTreeMap<String, Vec<Sighting>>);

struct Sighting {
    first: u64,
    last: u64,
    /// Otherwise only the extent was, as an outline shows it, which vouches for no line inside.
    is_text_shown: bool,
    at: SystemTime,
}

impl Evidence {
    pub(super) fn of_output(output: &Output, at: SystemTime) -> Evidence {
        let (mut evidence, result) = (Evidence::default(), output.value());
        evidence.take(&result, &output.text, at);
        // `get_symbol` has its source beside the symbol, and may have cut it short.
        let source = result["sourceLine"].as_u64().zip(result["source"].as_str());
        if let (Some(path), Some((first, source))) = (result["symbol"]["path"].as_str(), source) {
            let last = first + source.lines().count() as u64 - 1;
            evidence.add(path, Sighting { first, last, is_text_shown: true, at });
        }
        evidence
    }

    pub(super) fn of_turn(turn: &Turn) -> Evidence {
        let (mut evidence, at) = (Evidence::default(), turn.answered_at);
        for &Span { ref path, first, last } in &turn.cited {
            evidence.add(path, Sighting { first, last, is_text_shown: true, at });
        }
        evidence
    }

    fn add(&mut self, path: &str, sighting: Sighting) {
        self.0.entry(path.into()).or_default().push(sighting);
    }

    /// Every row of every tool names its file in `path`.
    fn take(&mut self, value: &Value, text: &str, at: SystemTime) {
        if let Some(path) = value["path"].as_str() {
            let list = |key: &str| value[key].as_array().into_iter().flatten();
            let context = list("before").chain(list("after")).map(|row| &row["line"]);
            let lines = list("lines").chain(context).chain([&value["line"]]);
            for line in lines.filter_map(Value::as_u64).chain(shown_of_body(value, text)) {
                self.add(path, Sighting { first: line, last: line, is_text_shown: true, at });
            }
            if let Some((first, last)) = extent(value) {
                let is_text_shown = value["content"].is_string();
                self.add(path, Sighting { first, last, is_text_shown, at });
            }
        }
        match value {
            Value::Array(rows) => rows.iter().for_each(|row| self.take(row, text, at)),
            Value::Object(fields) => fields.values().for_each(|field| self.take(field, text, at)),
            _ => {}
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Whether all of the span was shown, at `since` or later.
    pub(super) fn covers(&self, span: &Span, since: SystemTime) -> bool {
        let sightings = || self.0.get(&span.path).into_iter().flatten().filter(|it| it.at >= since);
        let mut next = span.first;
        while next <= span.last {
            let holder = |it: &&Sighting| it.is_text_shown && (it.first..=it.last).contains(&next);
            match sightings().find(holder) {
                Some(holder) if holder.last >= span.last => return true,
                Some(holder) => next = holder.last + 1,
                None => break,
            }
        }
        sightings().any(|it| (it.first, it.last) == (span.first, span.last))
    }
}

impl FromIterator<Evidence> for Evidence {
    fn from_iter<Parts: IntoIterator<Item = Evidence>>(parts: Parts) -> Evidence {
        let mut all = Evidence::default();
        for (path, sightings) in parts.into_iter().flat_map(|part| part.0) {
            all.0.entry(path).or_default().extend(sightings);
        }
        all
    }
}

fn extent(row: &Value) -> Option<(u64, u64)> {
    row["startLine"].as_u64().zip(row["endLine"].as_u64())
}

/// The model reads the text, which has only some of the lines of a ranked result's body.
fn shown_of_body(row: &Value, text: &str) -> impl Iterator<Item = u64> {
    let body = row["bodyLine"].as_u64().zip(row["body"].as_str());
    let lines = body.into_iter().flat_map(|(first, body)| (first..).zip(body.lines()));
    lines.filter(|(_, line)| text.contains(line.trim())).map(|(number, _)| number)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_ranked_result_vouches_for_its_extent_and_the_lines_in_its_text() {
        let body = "one\n  two\nthree";
        let row = json!({"path": "a", "startLine": 1, "endLine": 9, "bodyLine": 4, "body": body});
        let output = Output::new("4:one\n5:two".into(), &json!({"results": [row]})).unwrap();
        let now = SystemTime::now();
        let evidence = Evidence::of_output(&output, now);
        let covers = |(first, last)| evidence.covers(&Span { path: "a".into(), first, last }, now);
        assert_eq!([(1, 9), (4, 5), (4, 6), (2, 2)].map(covers), [true, true, false, false]);
    }

    #[test]
    fn a_source_that_is_cut_short_vouches_for_its_comment_and_for_nothing_past_its_end() {
        let symbol = json!({"path": "a", "line": 3, "startLine": 3, "endLine": 9});
        let structured =
            json!({"symbol": symbol, "sourceLine": 1, "source": "#\n#\ndef f():\n  a"});
        let now = SystemTime::now();
        let evidence = Evidence::of_output(&Output::new(String::new(), &structured).unwrap(), now);
        let covers = |(first, last)| evidence.covers(&Span { path: "a".into(), first, last }, now);
        assert_eq!([(1, 4), (5, 5)].map(covers), [true, false]);
    }
}
