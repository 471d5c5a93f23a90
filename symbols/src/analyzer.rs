//! Keeps a root's project level with its files, on all cores.

mod whole_graph;

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};
use tgrepd_engine::Cancel;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::ask::{Asker, Memo};
use crate::extract::Extractor;
use crate::facts::FileFacts;
use crate::language::Language;
use crate::project::{File, Project};
use crate::report::{Inquiry, Progress, Question, Refusal, Report};
use crate::source::{read_source, says_it_is_generated};
use crate::store::{Pack, Suspects};
use crate::summary::Summary;

/// After so many parses, there is memory worth giving back.
const MANY_FILES: u64 = 100;

pub struct Options {
    pub root: PathBuf,
    /// The file that parses are saved in.
    pub store: PathBuf,
    /// Those of the repository's other work trees.
    pub sibling_stores: Vec<PathBuf>,
    /// Parses are reused only by the same build.
    pub build: String,
}

#[derive(Clone)]
pub struct Analyzer(Arc<Shared>);

struct Shared {
    options: Options,
    project: RwLock<Project>,
    suspects: Suspects,
    queue: Mutex<Queue>,
    changed: Condvar,
    memo: Memo,
}

#[derive(Default)]
struct Queue {
    waiting: BTreeSet<String>,
    under_way: HashSet<String>,
    /// Since the queue was last empty.
    done: u64,
    /// Why a parse could not be saved, which leaves its file out.
    failure: Option<String>,
}

impl Queue {
    fn progress(&self) -> Option<Progress> {
        let left = (self.waiting.len() + self.under_way.len()) as u64;
        (left > 0).then_some(Progress { done: self.done, total: self.done + left })
    }
}

impl Analyzer {
    /// It knows no file until [`Analyzer::update`] names some.
    pub fn open(options: Options) -> io::Result<Analyzer> {
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let shared = Arc::new(Shared {
            project: RwLock::new(Project::new(Pack::open(
                &options.store,
                &options.sibling_stores,
            )?)),
            suspects: Suspects::open(&options.store.with_extension("parsing"), threads)?,
            options,
            queue: Mutex::default(),
            changed: Condvar::new(),
            memo: Memo::default(),
        });
        for number in 0..threads {
            let shared = Arc::clone(&shared);
            thread::spawn(move || shared.parse_forever(number));
        }
        Ok(Analyzer(shared))
    }

    /// Takes files that were written, made or removed. With `is_full`, all others are gone.
    pub fn update(&self, is_full: bool, paths: impl Iterator<Item = String>) {
        let mut paths: Vec<String> =
            paths.filter(|path| Language::of_path(path).is_some()).collect();
        if is_full {
            let project = self.0.project.read();
            let listed: HashSet<&str> = paths.iter().map(String::as_str).collect();
            let gone = project
                .files()
                .map(|(_, file)| file.path.to_string())
                .filter(|path| !listed.contains(&**path));
            let gone: Vec<String> = gone.collect();
            drop(project);
            gone.iter().for_each(|path| self.0.project.write().put(path, None));
        }
        self.0.queue.lock().waiting.extend(paths.drain(..));
        self.0.changed.notify_all();
    }

    /// `None` once every update is in.
    pub fn wait_until_level(&self, timeout: Duration) -> Option<Progress> {
        let mut queue = self.0.queue.lock();
        self.0.changed.wait_while_for(&mut queue, |queue| queue.progress().is_some(), timeout);
        queue.progress()
    }

    pub(crate) fn project(&self) -> RwLockReadGuard<'_, Project> {
        self.0.project.read()
    }

    pub(crate) fn root(&self) -> &Path {
        &self.0.options.root
    }

    pub(crate) fn saved_facts(&self, language: &Language, text: &str) -> Option<FileFacts> {
        self.project().pack.facts_with(self.0.content_key(language, Ok(text)))
    }

    /// The parser cannot always be interrupted. Whoever runs this should end the process in time.
    pub fn longest_parse(&self) -> Duration {
        self.0.suspects.longest_parse()
    }

    /// From what has been parsed so far, and the report says if that is not everything.
    pub fn answer(&self, inquiry: &Inquiry, cancel: &Cancel) -> Result<Report, Refusal> {
        let shared = &self.0;
        if let Question::Outline { file } = &inquiry.question {
            return shared.outline(inquiry, file);
        }
        let (building, failure) = {
            let queue = shared.queue.lock();
            (queue.progress(), queue.failure.clone())
        };
        let answer = if let Question::Communities(question) = &inquiry.question {
            self.communities(question, &inquiry.scope, cancel)
        } else {
            let project = shared.project.read();
            Asker::new(&project, &shared.options.root, inquiry, &shared.memo, cancel).answer()
        };
        let mut report = match answer {
            Err(Refusal::NoSuchSymbol { .. }) if building.is_some() => Report::default(),
            answer => answer?,
        };
        report.notes.extend(failure.map(|why| {
            format!("some files are left out, since their parses could not be saved: {why}")
        }));
        Ok(Report { building, ..report })
    }
}

impl Shared {
    fn parse_forever(&self, thread: usize) {
        tgrepd_engine::lower_priority();
        let mut extractor = Extractor::default();
        loop {
            let path = self.next_path();
            let loaded = self.load(&path, |key, language, text| {
                self.suspects.guard(thread, key, || extractor.extract(language, text))
            });
            let failure = loaded.as_ref().err().map(io::Error::to_string);
            self.project.write().put(&path, loaded.ok().flatten());

            let mut queue = self.queue.lock();
            queue.under_way.remove(&path);
            queue.done += 1;
            queue.failure = queue.failure.take().or(failure);
            if queue.progress().is_none() {
                // The queue stays locked, so that no parse holds a record of the old pack.
                self.tidy();
                if std::mem::take(&mut queue.done) > MANY_FILES {
                    tgrepd_engine::return_free_memory();
                }
                self.changed.notify_all();
            }
        }
    }

    /// One that no other thread has, so that an older reading cannot overwrite a newer one.
    fn next_path(&self) -> String {
        let mut queue = self.queue.lock();
        loop {
            if let Some(path) =
                queue.waiting.iter().find(|path| !queue.under_way.contains(*path)).cloned()
            {
                queue.waiting.remove(&path);
                queue.under_way.insert(path.clone());
                return path;
            }
            self.changed.wait(&mut queue);
        }
    }

    fn tidy(&self) {
        let mut project = self.project.write();
        project.pack.forget_siblings();
        if project.needs_compacting()
            && let Err(error) = project.compact()
        {
            tracing::warn!(%error, "the saved symbols could not be compacted");
        }
    }

    /// Takes a file's text, or why it is not parsed.
    fn content_key(&self, language: &Language, text: Result<&str, &str>) -> u128 {
        let seed = xxh3_64(
            format!("{} {} {}", self.options.build, language.name, text.is_ok()).as_bytes(),
        );
        xxh3_128_with_seed(text.unwrap_or_else(|problem| problem).as_bytes(), seed)
    }

    /// `None` if the file is gone. `parse` gives nothing for content that it must not be given.
    fn load(
        &self,
        path: &str,
        parse: impl FnOnce(u128, &'static Language, &str) -> Option<FileFacts>,
    ) -> io::Result<Option<File>> {
        let (Some(language), Some(text)) =
            (Language::of_path(path), read_source(&self.options.root, path))
        else {
            return Ok(None);
        };
        let key = self.content_key(language, text.as_deref().map_err(String::as_str));
        if let Some((summary, record)) = self.project.read().pack.find(key) {
            return Ok(Some(File::new(path, language, summary, record)));
        }
        let facts = match &text {
            Ok(text) => {
                language.prepare();
                parse(key, language, text).unwrap_or_else(|| {
                    FileFacts::unparsed(Some("it crashes or hangs the parser".into()))
                })
            }
            Err(problem) => FileFacts::unparsed(Some(problem.clone())),
        };
        let summary = Summary::of(&facts, text.is_ok_and(|text| says_it_is_generated(&text)));
        let record = self.project.read().pack.add(key, &summary, &facts)?;
        Ok(Some(File::new(path, language, summary, record)))
    }

    /// It needs no other file, so it neither waits for the build nor minds if the file is ignored.
    fn outline(&self, inquiry: &Inquiry, file: &str) -> Result<Report, Refusal> {
        let language = Language::of_path(file)
            .filter(|language| !language.is_manifest)
            .ok_or(Refusal::UnknownLanguage)?;
        let is_level = {
            let queue = self.queue.lock();
            !queue.waiting.contains(file) && !queue.under_way.contains(file)
        };
        let project = self.project.read();
        let known = project.file_at(file).filter(|_| is_level).map(|id| project.facts(id));
        drop(project);
        let facts = known.unwrap_or_else(|| {
            Arc::new(
                match read_source(&self.options.root, file)
                    .unwrap_or_else(|| Err("it is gone".into()))
                {
                    Ok(text) => Extractor::default().extract(language, &text),
                    Err(problem) => FileFacts::unparsed(Some(problem)),
                },
            )
        });
        Ok(crate::ask::outline(inquiry, file, language, &facts))
    }
}
