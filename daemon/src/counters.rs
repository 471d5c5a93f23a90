//! What has happened since the daemon started, over all clients.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use tgrepd_proto::ErrorCode;
use tgrepd_proto::status::{Counters, ToolCounters};

/// Percentiles are taken over this many of a tool's latest calls.
const LATENCY_SAMPLES: usize = 1024;

#[derive(Default)]
pub(crate) struct Tally {
    rate_limited: u64,
    fallbacks: BTreeMap<&'static str, u64>,
    tools: BTreeMap<&'static str, ToolTally>,
    /// Lines for the record of usage, which are written together.
    pub(crate) unwritten_usage: Vec<u8>,
}

#[derive(Default)]
struct ToolTally {
    calls: u64,
    errors: u64,
    latencies: VecDeque<Duration>,
}

impl Tally {
    pub(crate) fn record_call(
        &mut self,
        tool: &'static str,
        error: Option<ErrorCode>,
        took: Duration,
    ) {
        self.rate_limited += u64::from(error == Some(ErrorCode::RateLimited));
        let tool = self.tools.entry(tool).or_default();
        tool.calls += 1;
        // Search as you type cancels most of its calls.
        if error != Some(ErrorCode::Cancelled) {
            tool.errors += u64::from(error.is_some());
            tool.latencies.truncate(LATENCY_SAMPLES - 1);
            tool.latencies.push_front(took);
        }
    }

    pub(crate) fn record_fallback(&mut self, reason: &'static str) {
        *self.fallbacks.entry(reason).or_default() += 1;
    }

    pub(crate) fn report(&self) -> Counters {
        Counters {
            calls: self.tools.values().map(|tool| tool.calls).sum(),
            errors: self.tools.values().map(|tool| tool.errors).sum(),
            rate_limited: self.rate_limited,
            fallbacks: self.fallbacks.values().sum(),
            fallback_reasons: self
                .fallbacks
                .iter()
                .map(|(reason, count)| ((*reason).into(), *count))
                .collect(),
            tools: self.tools.iter().map(|(name, tool)| ((*name).into(), tool.report())).collect(),
        }
    }
}

impl ToolTally {
    fn report(&self) -> ToolCounters {
        let mut sorted = Vec::from(self.latencies.clone());
        sorted.sort_unstable();
        let percentile = |percent: usize| {
            sorted.get(sorted.len() * percent / 100).copied().map_or(0.0, milliseconds)
        };
        let (calls, errors) = (self.calls, self.errors);
        ToolCounters {
            calls,
            errors,
            p50_ms: percentile(50),
            p95_ms: percentile(95),
            p99_ms: percentile(99),
        }
    }
}

/// To the microsecond.
pub(crate) fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
