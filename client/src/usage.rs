//! `tgrepd status --usage`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use indicatif::HumanDuration;
use serde::Serialize;
use tgrepd_proto::usage::{self, Entry, Event};

use crate::connect::Client;
use crate::status::table;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    /// The time of the oldest record, in seconds since 1970.
    since: Option<u64>,
    sources: BTreeMap<String, Source>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    indexed: u64,
    scanned: u64,
    handed_over: u64,
    empty: u64,
    p50_ms: Option<f64>,
    p95_ms: Option<f64>,
    rewritten: u64,
    warned: u64,
    blocked: u64,
    left_alone: u64,
    /// Why searches were scanned or handed over, and commands left alone.
    reasons: BTreeMap<String, u64>,
    #[serde(skip)]
    micros: Vec<u64>,
}

impl Source {
    fn add(&mut self, event: Event) {
        let (count, reason) = match event {
            Event::Searched { fallback, empty, micros } => {
                self.empty += u64::from(empty);
                self.micros.push(micros);
                (if fallback.is_none() { &mut self.indexed } else { &mut self.scanned }, fallback)
            }
            Event::HandedOver(reason) => (&mut self.handed_over, Some(reason)),
            Event::LeftAlone(reason) => (&mut self.left_alone, Some(reason)),
            Event::Rewritten => (&mut self.rewritten, None),
            Event::Warned => (&mut self.warned, None),
            Event::Blocked => (&mut self.blocked, None),
        };
        *count += 1;
        if let Some(reason) = reason {
            *self.reasons.entry(reason.into_owned()).or_default() += 1;
        }
    }

    fn finish(&mut self) {
        self.micros.sort_unstable();
        let at = |percent: usize| self.micros.get(self.micros.len() * percent / 100);
        [self.p50_ms, self.p95_ms] = [50, 95].map(|percent| Some(*at(percent)? as f64 / 1000.0));
    }
}

pub fn usage(client: &Client, as_json: bool) -> anyhow::Result<()> {
    // Being asked for its status makes the daemon write out what it has counted.
    let _ = client.running_status();
    let mut report = Report::default();
    for Entry(time, source, event) in usage::read(&client.install.home) {
        report.since.get_or_insert(time);
        report.sources.entry(source.into_owned()).or_default().add(event);
    }
    report.sources.values_mut().for_each(Source::finish);
    let text = if as_json { serde_json::to_string(&report)? + "\n" } else { describe(&report) };
    Ok(io::stdout().write_all(text.as_bytes())?)
}

fn describe(Report { since, sources }: &Report) -> String {
    let Some(since) = since else { return "Nothing has been searched yet.\n".into() };
    let span = (UNIX_EPOCH + Duration::from_secs(*since)).elapsed().unwrap_or_default();
    let searches = sources.iter().filter(|(_, it)| it.indexed + it.scanned + it.handed_over > 0);
    let searches = table(
        ["SEARCHES", "INDEXED", "SCANNED", "HANDED OVER", "EMPTY", "P50", "P95"],
        searches.map(|(name, it)| {
            let [a, b, c, d] =
                [it.indexed, it.scanned, it.handed_over, it.empty].map(|n| n.to_string());
            let [p50, p95] =
                [it.p50_ms, it.p95_ms].map(|ms| ms.map_or("-".into(), |ms| format!("{ms:.1} ms")));
            [name.clone(), a, b, c, d, p50, p95]
        }),
    );
    let commands = table(
        ["SHELL COMMANDS", "REWRITTEN", "WARNED", "BLOCKED", "LEFT ALONE"],
        sources.iter().filter_map(|(name, it)| {
            let counts = [it.rewritten, it.warned, it.blocked, it.left_alone];
            let [a, b, c, d] = counts.map(|count| count.to_string());
            (counts != [0; 4]).then(|| [name.clone(), a, b, c, d])
        }),
    );
    let reasons = table(
        ["NOT INDEXED", "BECAUSE OF", "TIMES"],
        sources.iter().flat_map(|(name, it)| {
            it.reasons.iter().map(|(why, count)| [name.clone(), why.clone(), count.to_string()])
        }),
    );
    let sections =
        [format!("Over the last {}:\n", HumanDuration(span)), searches, commands, reasons];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}
