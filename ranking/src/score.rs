//! BM25 over a file's text, names and path, and then over the chunks of the best files.

use std::io;

use itertools::Itertools;
use tantivy::postings::Postings;
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocSet, Term};
use tgrepd_symbols::Kind;

use crate::chunks::Chunk;
use crate::files::{FileId, Snapshot, View};
use crate::index::{DECLARED, FILE_NAME, FOLDERS, NAMES, TEXT};
use crate::query::{Concept, Query};
use crate::role::Role;
use crate::semantic::Likeness;
use crate::words;

// A score is a sum of shares of the query's words, each word by its rarity. The weights were set on
// the queries in `bench/ranking/tuning`, and halving or doubling one changes little.

/// How often a word must occur to count half, and how much length tells against it: BM25's k1 and b.
const FILE_K1: f32 = 3.0;
const FILE_B: f32 = 0.45;
const NAMES_K1: f32 = 1.5;
const CHUNK_K1: f32 = 1.5;
const CHUNK_B: f32 = 0.5;
/// A word in a file's text counts 1. These are for one in its other parts.
const IN_NAMES: f32 = 0.5;
const IN_FILE_NAME: f32 = 0.4;
const IN_FOLDERS: f32 = 0.15;
const IN_CHUNK: f32 = 0.7;
const IN_CHUNK_NAME: f32 = 0.25;
/// For a file whose name has no word but the query's, and half as much for a folder's front file.
const WHOLE_FILE_NAME: f32 = 0.15;
const FILE_DECLARES: f32 = 0.7;
const CHUNK_DECLARES: f32 = 1.5;
const BY_SYNONYM: f32 = 0.85;
const BY_PREFIX: f32 = 0.5;
const BY_MEANING: f32 = 0.2;
const BY_CENTRALITY: f32 = 0.1;
/// A file with a word this often makes it half a file less rare.
const PASSING_MENTIONS: f32 = 2.0;
/// Each further chunk of a file gives way to other files' first.
const NEXT_CHUNK: f32 = 0.3;

/// Chunks are scored in this many files.
const FINALISTS: usize = 48;
const CHUNKS_PER_FILE: usize = 5;
const MIN_PREFIX: usize = 4;
const USUAL_CHUNK_BYTES: f32 = 700.0;

pub(crate) struct Scored {
    pub(crate) file: FileId,
    pub(crate) chunk: usize,
    pub(crate) score: f32,
}

/// A concept as this index knows it.
struct Sought {
    /// Each with how well it stands for the concept.
    terms: Vec<(String, f32)>,
    /// Its weight times its rarity.
    value: f32,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    text: f32,
    names: f32,
    file_name: f32,
    folders: f32,
}

fn saturate(count: f32, half_at: f32) -> f32 {
    count / (count + half_at)
}

pub(crate) struct Scorer<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) view: &'a View,
    pub(crate) query: &'a Query,
    pub(crate) likeness: Option<&'a Likeness<'a>>,
}

impl Scorer<'_> {
    /// The best first.
    pub(crate) fn rank(&self) -> io::Result<Vec<Scored>> {
        let (mut scores, mut name_shares) =
            (vec![0f32; self.view.files.len()], vec![0f32; self.view.files.len()]);
        let mut counts = vec![Counts::default(); self.view.files.len()];
        let (mut sought, mut missing) = (Vec::new(), 0.0);
        for concept in &self.query.concepts {
            let found = self.score_files(concept, &mut counts, &mut scores, &mut name_shares)?;
            if !found.terms.is_empty() {
                sought.push(found);
            } else if !concept.is_compound {
                missing += found.value;
            }
        }
        let whole: f32 = sought.iter().map(|it| it.value).sum::<f32>().max(f32::MIN_POSITIVE);
        scores.iter_mut().for_each(|score| *score /= whole);
        for (file, likeness) in self.likeness.iter().flat_map(|it| it.of_files()) {
            scores[file as usize] += BY_MEANING * likeness;
        }
        // It changes no order here, but lets another repository that has all the words win.
        let coverage = 0.5 + 0.5 * whole / (whole + missing);
        let mut declares = vec![0f32; scores.len()];
        for (name, sureness) in &self.query.names {
            self.each_file(DECLARED, &words::whole(name), |file, _| {
                declares[file] = declares[file].max(*sureness)
            })?;
        }
        let mut finalists: Vec<(FileId, f32)> = Vec::new();
        for (file, score) in scores.iter().enumerate().filter(|(_, score)| **score > 0.0) {
            let mut score = score + FILE_DECLARES * declares[file];
            if name_shares[file] > 0.0 {
                let head = &self.snapshot.file(file as FileId).head;
                let share = (name_shares[file] / head.name_words.max(1) as f32).min(1.0);
                score += WHOLE_FILE_NAME * share * share * if head.is_front { 0.5 } else { 1.0 };
            }
            finalists.push((file as FileId, score));
        }
        let path = |file: FileId| &self.snapshot.file(file).head.path;
        if finalists.len() > FINALISTS {
            finalists.select_nth_unstable_by(FINALISTS, |a, b| {
                let [one, other] = [a, b].map(|(file, score)| score * self.prior(*file));
                other.total_cmp(&one).then_with(|| path(a.0).cmp(path(b.0)))
            });
            finalists.truncate(FINALISTS);
        }
        finalists.sort_unstable_by_key(|(file, _)| *file);

        let mut by_chunk = self.score_chunks(&finalists, &sought, whole)?;
        let mut ranked = Vec::new();
        for ((file, of_file), chunks) in finalists.into_iter().zip(&mut by_chunk) {
            if declares[file as usize] > 0.0 {
                for (score, chunk) in chunks.iter_mut().zip(self.snapshot.chunks(file)) {
                    *score += CHUNK_DECLARES * self.declares(chunk);
                }
            }
            for (score, likeness) in
                chunks.iter_mut().zip(self.likeness.iter().flat_map(|it| it.of_chunks(file)))
            {
                *score += BY_MEANING * likeness;
            }
            let (mut factor, cut) = (coverage * self.prior(file) / 2.0, self.snapshot.chunks(file));
            // A file that fits by its path alone is shown from its start.
            let fitting =
                chunks.iter().positions(|score| *score > 0.0).pad_using(cut.len().min(1), |_| 0);
            let weighed = fitting.map(|chunk| {
                (chunk, (of_file + IN_CHUNK * chunks[chunk]) * self.chunk_prior(file, &cut[chunk]))
            });
            let best = weighed
                .k_smallest_by(CHUNKS_PER_FILE, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            for (chunk, score) in best {
                ranked.push(Scored { file, chunk, score: score * factor });
                factor *= NEXT_CHUNK;
            }
        }
        ranked.sort_by(|a, b| {
            b.score.total_cmp(&a.score).then_with(|| path(a.file).cmp(path(b.file)))
        });
        Ok(ranked)
    }

    /// How likely a file is to be the answer, whatever its words.
    fn prior(&self, file: FileId) -> f32 {
        let Some(standing) = self.view.files[file as usize] else { return 0.0 };
        // A long file has a chunk that fits any query by chance.
        self.by_role(standing.role)
            * (1.0 + BY_CENTRALITY * standing.centrality)
            * standing.length.max(0.01).powf(-0.03)
    }

    /// Tests that stand beside the code count as those in a file of their own do.
    fn chunk_prior(&self, file: FileId, chunk: &Chunk) -> f32 {
        let is_code = self.view.files[file as usize].is_some_and(|it| it.role == Role::Code);
        if is_code && chunk.is_in_test_module() { self.by_role(Role::Test) } else { 1.0 }
    }

    fn by_role(&self, role: Role) -> f32 {
        match role {
            role if Some(role) == self.query.wanted => 1.0,
            Role::Code => 1.0,
            Role::Stub | Role::Borrowed => 0.6,
            Role::Prose | Role::Configuration | Role::Example => 0.5,
            Role::Test => 0.45,
        }
    }

    /// How well a chunk answers a question for a symbol by its name.
    fn declares(&self, chunk: &Chunk) -> f32 {
        let (Some((qualified, kind)), Some(_)) = (&chunk.symbol, chunk.name_line) else {
            return 0.0;
        };
        let own = qualified.rsplit('.').next().unwrap_or(qualified);
        let fit = |(name, sureness): &(String, f32)| match () {
            () if name == own => *sureness,
            () if name.eq_ignore_ascii_case(own) => sureness * 0.5,
            () => 0.0,
        };
        let by_kind = match kind {
            kind if kind.is_type() => 1.0,
            Kind::Function | Kind::Macro => 0.9,
            Kind::Constructor | Kind::Module => 0.4,
            _ => 0.7,
        };
        self.query.names.iter().map(fit).fold(0.0, f32::max) * by_kind
    }

    /// Visits the files in view that have a term, with how often.
    fn each_file(
        &self,
        field: Field,
        term: &str,
        mut visit: impl FnMut(usize, f32),
    ) -> io::Result<()> {
        let term = Term::from_field_text(field, term);
        for segment in &self.snapshot.segments {
            let index = segment.reader.inverted_index(field).map_err(io::Error::other)?;
            let Some(mut blocks) =
                index.read_block_postings(&term, IndexRecordOption::WithFreqs)?
            else {
                continue;
            };
            while blocks.block_len() > 0 {
                for (document, count) in blocks.docs().iter().zip(blocks.freqs()) {
                    let file = (segment.first + document) as usize;
                    if self.view.files[file].is_some() {
                        visit(file, *count as f32);
                    }
                }
                blocks.advance();
            }
        }
        Ok(())
    }

    /// The result has no terms if no file in view has the concept.
    fn score_files(
        &self,
        concept: &Concept,
        counts: &mut [Counts],
        scores: &mut [f32],
        name_shares: &mut [f32],
    ) -> io::Result<Sought> {
        let mut terms: Vec<(String, f32)> =
            concept.terms.iter().map(|it| (it.clone(), BY_SYNONYM)).collect();
        terms[0].1 = 1.0;
        let full_terms = terms.len();
        // As `config` is to "configuration".
        let ends = (MIN_PREFIX..concept.word.len()).filter(|_| !concept.is_compound);
        for start in ends.filter_map(|end| concept.word.get(..end)) {
            if !terms.iter().any(|(it, _)| it == start) {
                terms.push((start.into(), BY_PREFIX));
            }
        }
        let (mut touched, mut found) = (Vec::new(), Vec::new());
        for (at, (term, fit)) in terms.into_iter().enumerate() {
            let mut is_found = false;
            for field in [FILE_NAME, NAMES, FOLDERS, TEXT] {
                // The start of a word counts only where someone has named a thing so.
                if at >= full_terms && !is_found && field == FOLDERS {
                    break;
                }
                self.each_file(field, &term, |file, count| {
                    let it = &mut counts[file];
                    if it.text + it.names + it.file_name + it.folders == 0.0 {
                        touched.push(file);
                    }
                    match field {
                        TEXT => it.text += fit * count,
                        NAMES => it.names += fit * count,
                        FILE_NAME => it.file_name = it.file_name.max(fit.sqrt()),
                        _ => it.folders = it.folders.max(fit),
                    }
                    is_found = true;
                })?;
            }
            found.extend(is_found.then_some((term, fit)));
        }
        // A file that has the word only in passing makes it a little less rare.
        let spread: f32 =
            touched.iter().map(|it| saturate(counts[*it].text.max(1.0), PASSING_MENTIONS)).sum();
        let rarity = ((self.view.count as f32 - spread + 0.5) / (spread + 0.5)).ln_1p();
        let value = concept.weight * rarity.powf(0.9);
        for &file in &touched {
            let it = std::mem::take(&mut counts[file]);
            let length = self.view.files[file].map_or(1.0, |it| it.length);
            let norm = 1.0 - FILE_B + FILE_B * length;
            scores[file] += value
                * (saturate(it.text / norm, FILE_K1)
                    + IN_NAMES * saturate(it.names / norm.sqrt(), NAMES_K1)
                    + IN_FILE_NAME * it.file_name
                    + IN_FOLDERS * it.folders);
            name_shares[file] += it.file_name * concept.weight.floor();
        }
        Ok(Sought { terms: found, value })
    }

    /// For each of the files, which are in order, the score of each chunk.
    fn score_chunks(
        &self,
        files: &[(FileId, f32)],
        sought: &[Sought],
        whole: f32,
    ) -> io::Result<Vec<Vec<f32>>> {
        let chunks = files.iter().map(|(file, _)| self.snapshot.chunks(*file)).collect_vec();
        let mut scores = chunks.iter().map(|it| vec![0f32; it.len()]).collect_vec();
        let (mut counts, mut touched, mut positions) = (scores.clone(), Vec::new(), Vec::new());
        for (concept, field) in sought.iter().cartesian_product([TEXT, NAMES]) {
            for ((term, fit), segment) in
                concept.terms.iter().cartesian_product(&self.snapshot.segments)
            {
                let index = segment.reader.inverted_index(field).map_err(io::Error::other)?;
                let term = Term::from_field_text(field, term);
                let Some(mut postings) =
                    index.read_postings(&term, IndexRecordOption::WithFreqsAndPositions)?
                else {
                    continue;
                };
                for (nth, (file, _)) in files.iter().enumerate() {
                    let Some(document) =
                        file.checked_sub(segment.first).filter(|it| *it < segment.reader.max_doc())
                    else {
                        continue;
                    };
                    if postings.doc() <= document && postings.seek(document) == document {
                        postings.positions(&mut positions);
                        for chunk in positions.iter().map(|it| *it as usize) {
                            touched.extend((counts[nth][chunk] == 0.0).then_some((nth, chunk)));
                            counts[nth][chunk] += fit;
                        }
                    }
                }
            }
            for (nth, chunk) in touched.drain(..) {
                let count = std::mem::take(&mut counts[nth][chunk]);
                let norm =
                    1.0 - CHUNK_B + CHUNK_B * chunks[nth][chunk].length as f32 / USUAL_CHUNK_BYTES;
                let score = if field == TEXT {
                    saturate(count / norm, CHUNK_K1)
                } else {
                    IN_CHUNK_NAME * count.min(1.0)
                };
                scores[nth][chunk] += concept.value / whole * score;
            }
        }
        Ok(scores)
    }
}
