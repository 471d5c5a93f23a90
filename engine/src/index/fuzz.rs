//! Seeded damage to a saved index.

use std::fs;

use super::signature::ROWS;
use super::{Build, BuildProgress, Layer, Plan, Segment};
use crate::path::RelPath;
use crate::query::Query;
use crate::search::Cancel;

#[test]
fn damage_is_detected_and_even_without_the_checksum_is_harmless_to_the_reader() {
    let (root, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let files =
        [("a", 10, 40), ("b", 30_000, 40), ("c", 20_000, 20_000)].map(|(name, size, line)| {
            let text: String = (1..=size)
                .map(|at| if at % line == 0 { '\n' } else { random.lowercase() })
                .collect();
            fs::write(root.path().join(name), text).unwrap();
            (RelPath::new(name.as_bytes()), size)
        });
    let (progress, cancel) = (&BuildProgress::default(), &Cancel::default());
    let valid =
        Build { root: root.path(), files: &files, progress, cancel }.write(Vec::new()).unwrap();
    let mut query = Query { before: 3, after: 3, ..Query::default() };
    query.pattern.alternatives = vec!["[a-z]{4}.*[a-z]".into()];

    // The tables follow the one word of each row, and the row counts follow them.
    let (tables, footer) = (8 * ROWS..valid.len() - 4 * ROWS - 56, valid.len() - 60..valid.len());
    let mut opened = 0;
    for round in 0..6000 {
        let mut bytes = valid.clone();
        let at = random.usize(
            [tables.clone(), tables.clone(), footer.clone(), 0..valid.len()][round % 4].clone(),
        );
        bytes[at] ^= random.u8(1..);
        assert!(Segment::in_memory(&bytes, true).is_err());
        assert!(Segment::in_memory(&valid[..at.max(1)], true).is_err());
        let Ok(segment) = Segment::in_memory(&bytes, false) else { continue };
        let mut layer = Layer::new(segment);
        (0..files.len()).for_each(|file| layer.set(file, Some(crate::stamp::Stamp::FOLDER)));
        query.pattern.multiline = round % 3 == 0;
        let plan = Plan::new(&query).unwrap().into();
        layer.nominate(&plan, &query, &RelPath::default(), 0).1.for_each(drop);
        opened += 1;
    }
    assert!(opened > 1000);
}
