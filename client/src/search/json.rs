//! Ripgrep's `--json` events. Times are this program's own, and it spends none on a file that the
//! index rules out.

use std::io::Write;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use tgrepd_engine::{Census, FileSummary, Line};

use super::output::Output;

#[derive(Clone, Copy, Default)]
struct Stats {
    bytes_printed: usize,
    matched_lines: usize,
    matches: usize,
}

#[derive(Default)]
pub(super) struct Json {
    /// Of the file that has begun.
    file: Option<Stats>,
    total: Stats,
    files_with_matches: u64,
}

fn write_data(out: &mut Vec<u8>, bytes: &[u8]) {
    match bytes.to_str() {
        Ok(text) => {
            out.extend_from_slice(br#"{"text":"#);
            let _ = serde_json::to_writer(&mut *out, text);
            out.push(b'}');
        }
        Err(_) => drop(write!(out, r#"{{"bytes":"{}"}}"#, BASE64_STANDARD.encode(bytes))),
    }
}

fn start_event(out: &mut Output, kind: &str) {
    let _ = write!(out.bytes, r#"{{"type":"{kind}","data":{{"path":"#);
    write_data(&mut out.bytes, &out.path);
}

impl Json {
    pub(super) fn line(&mut self, out: &mut Output, path: &[u8], line: &Line) {
        let before = out.bytes.len();
        let stats = self.file.get_or_insert_with(|| {
            out.set_path(path);
            start_event(out, "begin");
            out.bytes.extend_from_slice(b"}}\n");
            Stats::default()
        });
        start_event(out, if line.is_match { "match" } else { "context" });
        let bytes = &mut out.bytes;
        bytes.extend_from_slice(br#","lines":"#);
        write_data(bytes, line.text);
        bytes.extend_from_slice(br#","line_number":"#);
        let _ = serde_json::to_writer(&mut *bytes, &Some(line.number).filter(|number| *number > 0));
        let _ = write!(bytes, r#","absolute_offset":{},"submatches":["#, line.offset);
        for (index, span) in line.spans.iter().enumerate() {
            bytes.extend_from_slice(if index == 0 { br#"{"match":"# } else { br#",{"match":"# });
            write_data(bytes, &line.text[span.clone()]);
            let _ = write!(bytes, r#","start":{},"end":{}}}"#, span.start, span.end);
        }
        bytes.extend_from_slice(b"]}}\n");
        stats.bytes_printed += bytes.len() - before;
        if line.is_match {
            stats.matched_lines += line.text.lines_with_terminator().count();
            stats.matches += line.spans.len();
        }
    }

    pub(super) fn end_file(&mut self, out: &mut Output, summary: &FileSummary) {
        let Some(Stats { bytes_printed, matched_lines, matches }) = self.file.take() else {
            return;
        };
        let (with_match, bytes_searched) = (u64::from(summary.count > 0), summary.bytes_searched);
        start_event(out, "end");
        let _ = writeln!(
            out.bytes,
            r#","binary_offset":{},"stats":{{"elapsed":{{"secs":0,"nanos":0,"human":"0.000000s"}},"searches":1,"searches_with_match":{with_match},"bytes_searched":{bytes_searched},"bytes_printed":{bytes_printed},"matched_lines":{matched_lines},"matches":{matches}}}}}}}"#,
            serde_json::Value::from(summary.binary_at),
        );
        self.total.bytes_printed += bytes_printed;
        self.total.matched_lines += matched_lines;
        self.total.matches += matches;
        self.files_with_matches += with_match;
    }

    pub(super) fn summary(&self, out: &mut Output, searched: Census, took: Duration) {
        let (human, nanos, secs) = (took.as_secs_f64(), took.subsec_nanos(), took.as_secs());
        let elapsed = format!(r#"{{"human":"{human:.6}s","nanos":{nanos},"secs":{secs}}}"#);
        let (Stats { bytes_printed, matched_lines, matches }, Census { files, bytes }) =
            (self.total, searched);
        let _ = writeln!(
            out.bytes,
            r#"{{"data":{{"elapsed_total":{elapsed},"stats":{{"bytes_printed":{bytes_printed},"bytes_searched":{bytes},"elapsed":{elapsed},"matched_lines":{matched_lines},"matches":{matches},"searches":{files},"searches_with_match":{}}}}},"type":"summary"}}"#,
            self.files_with_matches,
        );
    }
}
