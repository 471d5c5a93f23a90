//! Walks the graph outwards from the subjects of a question.

use rustc_hash::FxHashSet;

use super::Asker;
use crate::graph::{Link, Reach, Witness};
use crate::kinds::{EdgeKind, How, Kind};
use crate::project::{FileId, SymbolRef};
use crate::report::Direction;

/// A step is taken from no more symbols than this.
const MAX_FRONTIER: usize = 200;
/// Within so many files, any walk is cheap enough to finish for the sake of its total.
const SMALL_SCOPE: usize = 600;
/// Elsewhere, one in both directions goes in batches until its page is full. They are the same for
/// any page, so the rows keep their order. Each batch of files is twice the one before.
const SYMBOLS_PER_BATCH: usize = 8;
const FILES_IN_FIRST_BATCH: usize = 64;

#[derive(Default)]
pub(super) struct Walk {
    /// Each with its depth, the nearest first.
    pub(super) links: Vec<(u32, Link)>,
    pub(super) ambiguous: Vec<Link>,
    pub(super) notes: Vec<String>,
    /// Whether it stopped early, with more links than the page needs.
    pub(super) is_cut: bool,
}

struct Walker<'w> {
    asker: &'w Asker<'w>,
    direction: Direction,
    kinds: &'w [EdgeKind],
    sought: &'w [EdgeKind],
    step: u32,
    /// Before this step.
    reached: FxHashSet<SymbolRef>,
    seen: FxHashSet<(SymbolRef, SymbolRef, EdgeKind, FileId, How)>,
    walk: Walk,
}

impl Asker<'_> {
    pub(super) fn walk(
        &self,
        subjects: &[SymbolRef],
        direction: Direction,
        kinds: &[EdgeKind],
        depth: u32,
    ) -> Walk {
        // A call may turn out to be a construction, and the other way round nothing is lost.
        let calls = kinds.contains(&EdgeKind::Constructs).then_some(EdgeKind::Calls);
        let sought: Vec<EdgeKind> = kinds.iter().copied().chain(calls).collect();
        // No edge leads from one language to another.
        let languages = subjects.iter().map(|it| self.project.file(it.file).language);
        let note =
            self.unparsed_note(|other| languages.clone().any(|it| it.is_in_family_of(other)));
        let mut walker = Walker {
            asker: self,
            direction,
            kinds,
            sought: &sought,
            step: 0,
            reached: subjects.iter().copied().collect(),
            seen: FxHashSet::default(),
            walk: Walk { notes: note.into_iter().collect(), ..Walk::default() },
        };
        let files = self.project.files_starting(&self.inquiry.scope.folder);
        let is_batched = direction == Direction::Both
            && files.filter(|file| self.graph.shows(*file)).nth(SMALL_SCOPE).is_some();
        let mut frontier = subjects.to_vec();
        while walker.step < depth && !frontier.is_empty() && !walker.walk.is_cut {
            walker.step += 1;
            if frontier.len() > MAX_FRONTIER {
                let (step, all) = (walker.step, frontier.len());
                let note =
                    format!("depth {step} goes on from only {MAX_FRONTIER} of {all} symbols");
                walker.walk.notes.push(note);
                frontier.truncate(MAX_FRONTIER);
            }
            let known = walker.walk.links.len();
            if is_batched {
                walker.walk.is_cut = !walker.step_in_batches(&frontier);
            } else {
                walker.step_at_once(&frontier);
            }
            self.graph.witness.iter().for_each(Witness::end_step);
            let ends = walker.walk.links[known..].iter().flat_map(|(_, it)| [it.source, it.target]);
            frontier = ends
                .filter(|end| self.graph.kind_of(*end) != Kind::File && walker.reached.insert(*end))
                .collect();
        }
        walker.walk
    }
}

impl Walker<'_> {
    /// Past the subjects, a graph takes in a type's members by their own edges. Otherwise it would
    /// have pieces that nothing leads to.
    fn reach(&self) -> Reach {
        if self.direction == Direction::Both && self.step > 1 { Reach::Own } else { Reach::Within }
    }

    fn step_at_once(&mut self, frontier: &[SymbolRef]) {
        let (graph, mut links) = (&self.asker.graph, Vec::new());
        if self.direction != Direction::Incoming {
            links.extend(graph.outgoing(frontier, self.sought, self.reach()));
        }
        if self.direction != Direction::Outgoing {
            links.extend(graph.inbound(frontier, self.sought).all());
        }
        self.take(links);
    }

    /// Whether it got to the end. Edges out come first, since each needs only one file.
    fn step_in_batches(&mut self, frontier: &[SymbolRef]) -> bool {
        let (Asker { graph, inquiry, .. }, mut links) = (self.asker, Vec::new());
        let is_full = |walk: &Walk| walk.links.len() > inquiry.offset.saturating_add(inquiry.limit);
        for symbols in frontier.chunks(SYMBOLS_PER_BATCH) {
            if is_full(&self.walk) {
                return false;
            }
            links.extend(graph.outgoing(symbols, self.sought, self.reach()));
            // The subjects' own are listed together with their first users.
            if self.step > 1 {
                self.take(std::mem::take(&mut links));
            }
        }
        if is_full(&self.walk) {
            return false;
        }
        let (mut inbound, mut files) = (graph.inbound(frontier, self.sought), FILES_IN_FIRST_BATCH);
        inbound.put_rare_names_first();
        loop {
            links.extend(inbound.next_files(files));
            self.take(std::mem::take(&mut links));
            if inbound.is_done() || is_full(&self.walk) {
                return inbound.is_done();
            }
            files *= 2;
        }
    }

    fn take(&mut self, mut links: Vec<Link>) {
        let (asker, reach) = (self.asker, self.reach());
        links.retain(|&Link { source, target, kind, file, how, .. }| {
            let is_tied = matches!(reach, Reach::Within)
                || [source, target].iter().any(|end| self.reached.contains(end));
            self.kinds.contains(&kind)
                && is_tied
                && self.seen.insert((source, target, kind, file, how.standing()))
        });
        links.iter_mut().for_each(|link| link.lines.sort_unstable());
        links.sort_by_key(|link| {
            let path = &asker.project.file(link.file).path;
            (link.kind, path, link.lines[0], asker.position(link.target))
        });
        for link in links {
            match link.how {
                How::Ambiguous if self.step == 1 => self.walk.ambiguous.push(link),
                How::Ambiguous => {}
                _ => self.walk.links.push((self.step, link)),
            }
        }
    }
}
