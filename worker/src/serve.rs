//! The worker: runs the engine for one root.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use tgrepd_engine::{Cancel, Nomination, Query, QueryError, RelPath, Tree, TreeOptions};
use tgrepd_proto::codec;

use crate::jobs;
use crate::protocol::{Answer, Job, Route, Scope, TgrepUse};
use crate::tgrep::{Server, Tgrep};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// How often a subscribed root is checked for the changes that raise no event.
const CHANGE_POLL: Duration = Duration::from_secs(2);

struct Worker {
    tree: Tree,
    tgrep: Tgrep,
}

/// Serves the daemon on standard input and output.
pub fn run(
    root: PathBuf,
    store: PathBuf,
    sibling_stores: Vec<PathBuf>,
    build_queue: PathBuf,
    max_watches: usize,
) -> io::Result<()> {
    jobs::prepare_process();
    let worker = Worker {
        tree: Tree::open(root, TreeOptions { store, sibling_stores, build_queue, max_watches }),
        tgrep: Tgrep::default(),
    };
    jobs::serve(|job, cancel, report_progress| {
        worker.answer(job, cancel, report_progress).unwrap_or_else(Answer::Invalid)
    })
}

impl Worker {
    fn answer(
        &self,
        job: Job,
        cancel: &Cancel,
        report_progress: &dyn Fn(u64, u64),
    ) -> Result<Answer, QueryError> {
        Ok(match job {
            Job::Ping | Job::Cancel | Job::Update(_) | Job::Inquire(_) | Job::Rank(_) => {
                Answer::Pong
            }
            Job::Status => Answer::Status(self.tree.status()),
            Job::Index { rebuild } => self.index(rebuild, cancel, report_progress),
            Job::Page(scope, request) => {
                let search = request.compile(cancel.clone())?;
                let (route, nomination) = self.nominate(&scope, &request.query, cancel)?;
                Answer::Page(route, request.fill(&search, nomination))
            }
            Job::List(scope, request) => {
                let folder = RelPath::new(&scope.folder);
                let (listing, scanned_because) =
                    self.tree.list(&request, &folder, scope.max_age, cancel)?;
                Answer::Listing(Route { scanned_because, tgrep: TgrepUse::NotAsked }, listing)
            }
            Job::Nominate(scope, query) => match codec::decode(&mut &query[..]) {
                Ok((query, most)) => {
                    let (route, nomination) = self.nominate(&scope, &query, cancel)?;
                    // tgrep would be asked again for the rest.
                    let most = if scope.tgrep.is_some() { usize::MAX } else { most };
                    Answer::Nominated(route, encode(nomination, most))
                }
                Err(error) => Answer::Failed(error.to_string()),
            },
            Job::Manifest(query) => Answer::Manifest(self.tree.manifest(&query)),
            Job::AwaitChange(known) => {
                Answer::Generation(self.tree.wait_for_change(known, CHANGE_POLL))
            }
            Job::TgrepBaseline => {
                self.tgrep.mark_baseline(&self.tree);
                Answer::Status(self.tree.status())
            }
            Job::TgrepCheck(server) => Answer::Tgrep(
                self.tgrep.check(&self.tree, &server, cancel).map_err(|error| error.to_string()),
            ),
        })
    }

    fn nominate(
        &self,
        scope: &Scope,
        query: &Query,
        cancel: &Cancel,
    ) -> Result<(Route, Nomination), QueryError> {
        let folder = RelPath::new(&scope.folder);
        let nomination = self.tree.nominate(query, &folder, scope.max_age)?;
        let (nomination, tgrep) = match scope.tgrep {
            Some((port, timeout)) => self.tgrep.narrow(
                &self.tree,
                nomination,
                query,
                &folder,
                Server { port, timeout, cancel },
            ),
            None => (nomination, TgrepUse::NotAsked),
        };
        Ok((Route { scanned_because: nomination.index.as_ref().err().copied(), tgrep }, nomination))
    }

    fn index(&self, rebuild: bool, cancel: &Cancel, report_progress: &dyn Fn(u64, u64)) -> Answer {
        if rebuild {
            self.tree.rebuild();
        }
        loop {
            let status = self.tree.wait_until_ready(PROGRESS_INTERVAL);
            match status.building {
                Some((done, total)) if !cancel.is_cancelled() => report_progress(done, total),
                _ => return Answer::Status(status),
            }
        }
    }
}

fn encode(mut nomination: Nomination, most: usize) -> Option<Vec<u8>> {
    let (facts, mut candidates, mut bytes) = (nomination.index.ok()?, Vec::new(), Vec::new());
    for candidate in nomination.candidates.by_ref().take(most) {
        codec::encode(&candidate, &mut candidates).ok()?;
    }
    let next = nomination.candidates.next().map(|candidate| candidate.path);
    codec::encode(&(&*facts.global_ignore, facts.census, next), &mut bytes).ok()?;
    bytes.append(&mut candidates);
    Some(bytes)
}
