//! Puts a question to the analyzer again and again, with the language servers' answers to what it
//! wanted to know, until it wants nothing more.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tgrepd_proto::{ErrorCode, Failure};
use tgrepd_symbols::{Evidence, How, Inquiry, Needs, Refusal, Report};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{Call, analyzer_failed};
use crate::access::shown;
use crate::language_servers::Lack;
use crate::roots::{Root, RootInUse};
use crate::state::Daemon;

/// How long `auto` waits for a server that has loaded.
const AUTO_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Precision {
    #[default]
    Auto,
    Syntax,
    Compiler,
}

/// How precise an answer is.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Reached {
    Syntax,
    /// Syntax, for now.
    Loading,
    Compiler,
}

type Answered = Result<Box<Report>, Refusal>;

impl Call {
    pub(super) async fn inquire_with(
        &self,
        root: RootInUse,
        mut inquiry: Inquiry,
        precision: Precision,
    ) -> Result<(Answered, Reached), Failure> {
        let (daemon, analyzer, started) = (&self.daemon, root.open_analyzer(), Instant::now());
        let is_trusted =
            precision != Precision::Syntax && daemon.trust.current().covers(&root.path);
        inquiry.evidence = is_trusted.then(Evidence::default);
        if precision == Precision::Compiler && !is_trusted {
            return Err(imprecise(&self.trust_advice(&root)));
        }
        let mut report = loop {
            let answered =
                analyzer.inquire(&inquiry, |done, total| self.report_progress(done, total));
            match answered.await.map_err(analyzer_failed)? {
                Ok(report) if report.building.is_some() && precision == Precision::Compiler => {}
                Ok(report) => break report,
                refused => return Ok((refused, Reached::Syntax)),
            }
        };
        if precision == Precision::Auto
            && !is_trusted
            && let Some(subject) = report.subjects.first()
            && root.language_servers.should_advise(daemon, self.session.party(), &subject.language)
        {
            report
                .notes
                .push(format!("this is from the syntax alone: {}", self.trust_advice(&root)));
        }
        if report.building.is_some() || report.needs.queries.is_empty() {
            return Ok((Ok(report), Reached::Syntax));
        }

        let (needs, delayed) = (std::mem::take(&mut report.needs), Arc::new(Notify::new()));
        let settling =
            settle(Arc::clone(daemon), root.clone(), inquiry, needs, Arc::clone(&delayed));
        let mut settling = AbortOnDropHandle::new(tokio::spawn(settling));
        let impatience = async {
            match precision {
                Precision::Auto => _ = timeout(AUTO_WAIT, delayed.notified()).await,
                // Just before the call's own limit, whose advice is about searches.
                _ => {
                    sleep(self.settings.timeout.saturating_sub(started.elapsed()).mul_f32(0.95))
                        .await
                }
            }
        };
        let settled = tokio::select! {
            biased;
            settled = &mut settling => settled,
            () = impatience => {
                leave_running(&root, settling, self.daemon.settings().language_server_timeout);
                if precision == Precision::Compiler {
                    let why = "the language server is still loading or working. Call again, raise TGREP_TIMEOUT_MS, or use precision `auto`.";
                    return Err(ErrorCode::Timeout.because(why).retry_after(AUTO_WAIT));
                }
                report.notes.push("this is from the syntax; the compiler's answer is loading, so call again for it".into());
                return Ok((Ok(report), Reached::Loading));
            }
        };
        let (answered, lacks) =
            settled.map_err(|error| ErrorCode::InternalError.because(error.to_string()))??;
        let Ok(mut report) = answered else { return Ok((answered, Reached::Syntax)) };
        let is_answered = lacks.iter().all(|lack| matches!(lack, Lack::Partial { .. }));
        let is_whole = is_answered && !report.needs.is_blind;
        for lack in &lacks {
            let why = match lack {
                Lack::Partial { name } => {
                    report.notes.push(format!("{name} could not load all that the project depends on, so it may miss sites; build the project once"));
                    continue;
                }
                Lack::Failed { name, why } => format!("{name} failed: {why}"),
                Lack::NotInstalled(_) if precision == Precision::Auto => continue,
                Lack::NotInstalled(language) => {
                    format!("no language server for {language} is installed; see `tgrepd doctor`")
                }
            };
            if precision == Precision::Compiler {
                return Err(imprecise(&why));
            }
            let is_mixed = report.edges.iter().any(|edge| edge.how == How::Compiler);
            let what = if is_mixed {
                "the compiler confirmed only part of this"
            } else {
                "this is from the syntax"
            };
            report.notes.push(format!("{what}, since {why}"));
        }
        if is_answered && !is_whole {
            report.notes.push(
                "the compiler cannot see this symbol, which is outside its project or compiled out"
                    .into(),
            );
        }
        Ok((Ok(report), if is_whole { Reached::Compiler } else { Reached::Syntax }))
    }

    fn trust_advice(&self, root: &Root) -> String {
        if let Err(problem) = &self.daemon.trust.current().trusted {
            return problem.clone();
        }
        // Any folder of a repository names it, and the client may be able to see only its own.
        let folder =
            if self.access.allows(&root.path) { &root.path } else { &self.access.default_root };
        format!("a language server needs the user to run `tgrepd trust` in {}", shown(folder))
    }
}

fn imprecise(why: &str) -> Failure {
    ErrorCode::BackendUnavailable
        .because(format!("there is no compiler's answer: {why}. Precision `syntax` still works."))
}

/// The server keeps what it finds, so the call has it at once when it is repeated.
fn leave_running<T: Send + 'static>(
    root: &Root,
    settling: AbortOnDropHandle<T>,
    patience: Duration,
) {
    root.language_servers.mark_overdue();
    if let Ok(place) = Arc::clone(&root.language_servers.unattended).try_acquire_owned() {
        tokio::spawn(async move {
            // Long enough that a server which hangs is found out.
            let _ = timeout(2 * patience, settling).await;
            drop(place);
        });
    }
}

async fn settle(
    daemon: Arc<Daemon>,
    root: RootInUse,
    mut inquiry: Inquiry,
    mut needs: Needs,
    delayed: Arc<Notify>,
) -> Result<(Answered, Vec<Lack>), Failure> {
    let (analyzer, mut lacks) = (root.open_analyzer(), Vec::new());
    loop {
        let evidence = inquiry.evidence.get_or_insert_default();
        if evidence.version != needs.version {
            *evidence = Evidence { version: needs.version, ..Evidence::default() };
        }
        lacks.extend(daemon.consult(&root, &needs, evidence, &|| delayed.notify_one()).await);
        lacks.dedup();
        match analyzer.inquire(&inquiry, |_, _| {}).await.map_err(analyzer_failed)? {
            Ok(report) if !report.needs.queries.is_empty() => needs = report.needs,
            answered => return Ok((answered, lacks)),
        }
    }
}
