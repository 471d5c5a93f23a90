//! Language servers: children of a trusted root that say what a name really means.

mod child;
mod clangd;
mod configured;
mod conversation;
mod documents;
mod find;
mod known;
mod roslyn;
mod rpc;
mod rust_analyzer;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tgrepd_symbols::{Evidence, Needs, Query, language_names, language_of};
use tokio::sync::Semaphore;

pub(crate) use self::child::LanguageServer;
pub(crate) use self::configured::servers;
pub(crate) use self::find::Finder;
pub(crate) use self::known::Server;
use crate::access::shown;
use crate::children::Supervised;
use crate::limits::Party;
use crate::roots::Root;
use crate::state::Daemon;

const MAX_UNATTENDED_QUESTIONS: usize = 8;

pub(crate) type Child = Arc<Supervised<LanguageServer>>;

/// A root's.
pub(crate) struct LanguageServers {
    running: Mutex<Vec<Child>>,
    /// Those who have been told to run `tgrepd trust`.
    advised: Mutex<HashSet<Party>>,
    /// For the questions that go on after their calls have stopped waiting.
    pub(crate) unattended: Arc<Semaphore>,
}

/// Why there is no compiler's answer.
#[derive(PartialEq)]
pub(crate) enum Lack {
    NotInstalled(&'static str),
    /// It answered, from the part of the project that it could load.
    Partial {
        name: String,
    },
    Failed {
        name: String,
        why: String,
    },
}

impl Default for LanguageServers {
    fn default() -> LanguageServers {
        let unattended = Arc::new(Semaphore::new(MAX_UNATTENDED_QUESTIONS));
        LanguageServers { running: Mutex::default(), advised: Mutex::default(), unattended }
    }
}

impl LanguageServers {
    pub(crate) fn all(&self) -> Vec<Child> {
        self.running.lock().clone()
    }

    pub(crate) async fn stop_those(&self, is_spare: impl Fn(&Child) -> bool) {
        let spare: Vec<Child> = self.running.lock().extract_if(.., |it| is_spare(it)).collect();
        for child in spare {
            child.stop().await;
        }
    }

    /// True once for each party, if a server for the language seems to be installed.
    pub(crate) fn should_advise(&self, daemon: &Daemon, party: Party, language: &str) -> bool {
        let settings = daemon.settings();
        let mut servers = settings.language_servers.iter().filter(|server| server.serves(language));
        !self.advised.lock().contains(&party)
            && servers.any(|server| !find::candidates(server, None).is_empty())
            && self.advised.lock().insert(party)
    }

    /// Keeps later calls from waiting behind the questions that are under way.
    pub(crate) fn mark_overdue(&self) {
        self.all().iter().filter_map(|child| child.running()).for_each(|it| it.mark_overdue());
    }
}

impl Daemon {
    /// Adds an answer to each query. Those that no server answered get an empty one, and the
    /// reasons are returned. The root must be trusted.
    pub(crate) async fn consult(
        &self,
        root: &Root,
        needs: &Needs,
        evidence: &mut Evidence,
        on_delay: &(impl Fn() + Sync),
    ) -> Vec<Lack> {
        let (mut by_language, mut lacks) = (BTreeMap::<_, Vec<&Query>>::new(), Vec::new());
        for query in &needs.queries {
            by_language
                .entry(language_of(&query.path).unwrap_or_default())
                .or_default()
                .push(query);
        }
        for (language, queries) in by_language {
            let answers = match self.language_server(root, language).await {
                None => Err(Lack::NotInstalled(language)),
                Some(child) => {
                    let answers = child.answer(&queries, &needs.files, on_delay).await;
                    let name = child.program().server.name.clone();
                    if child.running().is_some_and(|it| it.rpc.activity.borrow().is_troubled) {
                        lacks.push(Lack::Partial { name: name.clone() });
                    }
                    answers.map_err(|why| Lack::Failed { name, why })
                }
            };
            evidence.answers.extend(answers.unwrap_or_else(|lack| {
                lacks.push(lack);
                queries.into_iter().map(|query| (query.clone(), Vec::new())).collect()
            }));
        }
        lacks
    }

    /// Starts it if need be, or replaces one whose configuration has changed.
    async fn language_server(&self, root: &Root, language: &str) -> Option<Child> {
        let (settings, servers) = (self.settings(), &root.language_servers);
        let solution = self.solution_of(root).filter(|_| language == "csharp");
        let serves = |child: &Child| child.program().server.serves(language);
        let is_current = |child: &Child| {
            let program = child.program();
            (&program.solution, program.patience) == (&solution, settings.language_server_timeout)
                && settings.language_servers.iter().any(|server| server.is_same(&program.server))
        };
        servers.stop_those(|child| serves(child) && !is_current(child)).await;
        let child = match servers.all().into_iter().find(serves) {
            Some(child) => child,
            None => {
                let serving: Vec<_> =
                    settings.language_servers.iter().filter(|it| it.serves(language)).collect();
                let (server, program) =
                    self.server_finder.first(&serving, Some(&root.path)).await?;
                // Another call may have got here first.
                let mut running = servers.running.lock();
                running.iter().find(|child| serves(child)).cloned().unwrap_or_else(|| {
                    let child = LanguageServer {
                        server: server.clone(),
                        program,
                        solution,
                        patience: settings.language_server_timeout,
                        worker: Arc::clone(&root.worker),
                        start: Mutex::default(),
                        descendants: Mutex::default(),
                    };
                    Arc::clone(
                        running.push_mut(Arc::new(Supervised::start(child, shown(&root.path)))),
                    )
                })
            }
        };
        child.note_use();
        Some(child)
    }

    fn solution_of(&self, root: &Root) -> Option<PathBuf> {
        let registry = self.registry.latest();
        let (entry, inside) = registry.governing(&root.path)?;
        Some(root.path.join(entry.solution.as_ref()?)).filter(|_| inside.as_os_str().is_empty())
    }

    /// For each language that could have a server: the one found, or how to install one.
    pub(crate) async fn describe_language_servers(&self) -> Vec<(String, String)> {
        let (settings, mut rows) = (self.settings(), Vec::new());
        for language in language_names().filter(|language| *language != "tsx") {
            let serving: Vec<_> =
                settings.language_servers.iter().filter(|it| it.serves(language)).collect();
            let Some(preferred) = serving.first() else { continue };
            let finding = match self.server_finder.first(&serving, None).await {
                Some((server, program)) => format!("{} is {}", server.name, shown(&program)),
                None => format!(
                    "no language server; for {}, {}",
                    preferred.name, preferred.how_to_install
                ),
            };
            rows.push((language.to_owned(), finding));
        }
        rows
    }
}
