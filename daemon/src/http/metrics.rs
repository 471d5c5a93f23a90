//! A status report in Prometheus's text format.

use std::fmt::Write;

use tgrepd_proto::status::{ChildStatus, Health, RootStatus, Status, ToolCounters};

pub(super) const FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A metric's name, its help, and how to read it off a `T`.
type Measure<T> = (&'static str, &'static str, fn(&T) -> u64);

const OF_DAEMON: [Measure<Status>; 7] = [
    ("healthy", "1 if every check passes", |it| (it.status == Health::Healthy).into()),
    ("uptime_seconds", "The daemon's age", |it| {
        it.daemon.as_ref().map_or(0, |it| it.uptime_seconds)
    }),
    ("resident_bytes", "The daemon's memory", |it| it.daemon.as_ref().map_or(0, |it| it.rss_bytes)),
    ("clients", "Clients that are connected", |it| it.clients.len() as u64),
    ("calls_total", "Calls by all clients", |it| it.counters.calls),
    ("errors_total", "Calls that failed", |it| it.counters.errors),
    ("rate_limited_total", "Calls refused by a limit", |it| it.counters.rate_limited),
];
const OF_TOOL: [Measure<ToolCounters>; 2] = [
    ("tool_calls_total", "Calls of a tool", |it| it.calls),
    ("tool_errors_total", "Calls of a tool that failed", |it| it.errors),
];
const OF_ROOT: [Measure<RootStatus>; 4] = [
    ("root_files", "Files in a root", |it| it.files),
    ("root_text_bytes", "Text in a root", |it| it.text_bytes),
    ("root_index_bytes", "The size of a root's index", |it| it.index_bytes),
    ("root_pending_files", "Changed files not yet indexed", |it| it.pending_files),
];
const OF_CHILD: [Measure<ChildStatus>; 2] = [
    ("child_restarts_total", "Restarts of a child process", |it| it.restarts),
    ("child_resident_bytes", "A child process's memory", |it| it.rss_bytes),
];

pub(super) fn render(status: &Status) -> String {
    let (mut page, counters) = (Page::default(), &status.counters);
    page.measure(&OF_DAEMON, [(String::new(), status)]);
    page.measure(&OF_TOOL, counters.tools.iter().map(|(name, it)| (labels([("tool", name)]), it)));
    page.measure(&OF_ROOT, status.roots.iter().map(|root| (labels([("root", &root.path)]), root)));
    let children = status.roots.iter().flat_map(|root| {
        // A root can have several language servers, and no two series may have the same labels.
        root.children.iter().map(|it| match &it.name {
            Some(name) => (labels([("root", &root.path), ("kind", &it.kind), ("name", name)]), it),
            None => (labels([("root", &root.path), ("kind", &it.kind)]), it),
        })
    });
    page.measure(&OF_CHILD, children);

    let states = status.roots.iter().map(|root| {
        let (engine, state) = (root.engine.to_string(), root.state.to_string());
        (labels([("root", &root.path), ("engine", &engine), ("state", &state)]), 1.0)
    });
    page.family("root_state", "1 for the state that a root is in", states);
    let fallbacks = counters.fallback_reasons.iter();
    let fallbacks = fallbacks.map(|(reason, count)| (labels([("reason", reason)]), *count as f64));
    page.family("fallbacks_total", "Searches of an indexed root that scanned", fallbacks);
    let latencies = counters.tools.iter().flat_map(|(name, it)| {
        [("50", it.p50_ms), ("95", it.p95_ms), ("99", it.p99_ms)].map(|(percentile, ms)| {
            (labels([("tool", name), ("percentile", percentile)]), ms / 1000.0)
        })
    });
    page.family("tool_latency_seconds", "Percentiles of a tool's latest calls", latencies);
    page.0
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn measure<'a, T: 'a>(
        &mut self,
        measures: &[Measure<T>],
        subjects: impl IntoIterator<Item = (String, &'a T)>,
    ) {
        let subjects = Vec::from_iter(subjects);
        for (name, help, read) in measures {
            let samples = subjects.iter().map(|(labels, it)| (labels.clone(), read(it) as f64));
            self.family(name, help, samples);
        }
    }

    fn family(&mut self, name: &str, help: &str, samples: impl Iterator<Item = (String, f64)>) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(self.0, "# HELP tgrepd_{name} {help}\n# TYPE tgrepd_{name} {kind}");
        for (labels, value) in samples {
            let _ = writeln!(self.0, "tgrepd_{name}{labels} {value}");
        }
    }
}

fn labels<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("{{{}}}", pairs.map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).join(","))
}
