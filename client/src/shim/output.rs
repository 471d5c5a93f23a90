//! What the harness is sent. The answers to a batch are held back until they can go as one.

use std::io::{self, Write};

use serde_json::Value;

#[derive(Default)]
pub(super) struct Output {
    batches: Vec<Batch>,
}

struct Batch {
    awaited: Vec<Value>,
    answers: Vec<Vec<u8>>,
}

impl Output {
    pub(super) fn has_batches(&self) -> bool {
        !self.batches.is_empty()
    }

    /// Takes the ids of its requests, and the answers to those that were refused.
    pub(super) fn begin_batch(&mut self, awaited: Vec<Value>, refusals: &[Value]) {
        self.batches.push(Batch { awaited, answers: refusals.iter().map(line_of).collect() });
        self.send_finished();
    }

    pub(super) fn answer(&mut self, id: &Value, line: &[u8]) {
        match self.stop_awaiting(id) {
            Some(batch) => batch.answers.push(line.to_vec()),
            None => write_line(line),
        }
        self.send_finished();
    }

    /// A cancelled request gets no answer.
    pub(super) fn cancel(&mut self, id: &Value) {
        self.stop_awaiting(id);
        self.send_finished();
    }

    fn stop_awaiting(&mut self, id: &Value) -> Option<&mut Batch> {
        let batch = self.batches.iter_mut().find(|batch| batch.awaited.contains(id))?;
        batch.awaited.retain(|other| other != id);
        Some(batch)
    }

    fn send_finished(&mut self) {
        for batch in self.batches.extract_if(.., |batch| batch.awaited.is_empty()) {
            let answers: Vec<&[u8]> = batch.answers.iter().map(|it| it.trim_ascii()).collect();
            if !answers.is_empty() {
                write_line(&[b"[", &*answers.join(&b','), b"]\n"].concat());
            }
        }
    }
}

pub(super) fn line_of(message: &Value) -> Vec<u8> {
    format!("{message}\n").into_bytes()
}

pub(super) fn write_line(line: &[u8]) {
    if io::stdout().write_all(line).is_err() {
        // The harness has gone.
        std::process::exit(0);
    }
}
