//! Vectors by the hash of their text, appended to one file. So a restart, a branch switch and
//! another worktree all reuse them. It is a cache: what is damaged is embedded again.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The text's hash, the scale, and the number of values.
const HEADER: usize = 8 + 4 + 2;
const CHECKSUM: usize = 4;

pub(super) type Row = u32;

/// A unit vector, in a byte a dimension.
pub(super) struct Vector {
    values: Vec<i8>,
    scale: f32,
}

impl Vector {
    pub(super) fn of(values: &[f32]) -> Vector {
        let scale = values.iter().fold(f32::MIN_POSITIVE, |most, it| it.abs().max(most)) / 127.0;
        Vector { values: values.iter().map(|it| (it / scale).round() as i8).collect(), scale }
    }
}

pub(super) struct Vectors {
    path: PathBuf,
    /// Each record's checksum covers it, so another model's records count as damaged.
    model: u64,
    dimensions: usize,
    values: Vec<i8>,
    scales: Vec<f32>,
    rows: FxHashMap<u64, Row>,
    unsaved: Vec<u8>,
}

impl Vectors {
    /// With no vectors of its own, it starts from the first sibling that has some.
    pub(super) fn open(path: &Path, siblings: &[PathBuf], model: u64) -> Vectors {
        let (values, scales, rows, unsaved) = Default::default();
        let mut vectors =
            Vectors { path: path.into(), model, dimensions: 0, values, scales, rows, unsaved };
        let length = vectors.read(path);
        // What follows a damaged record would never be read.
        let _ = File::options().write(true).open(path).and_then(|file| file.set_len(length));
        vectors.unsaved = Vec::new();
        let _ = siblings.iter().any(|sibling| !vectors.is_empty() || vectors.read(sibling) > 0);
        vectors
    }

    /// Returns how many bytes were sound.
    fn read(&mut self, path: &Path) -> u64 {
        let (Ok(mut file), mut length) = (File::open(path).map(BufReader::new), 0) else {
            return 0;
        };
        let mut record = vec![0; HEADER];
        while file.read_exact(&mut record[..HEADER]).is_ok() {
            record.resize(
                HEADER + usize::from(u16::from_le_bytes([record[12], record[13]])) + CHECKSUM,
                0,
            );
            let is_whole = file.read_exact(&mut record[HEADER..]).is_ok();
            let (body, checksum) = record.split_at(record.len() - CHECKSUM);
            let hash = u64::from_le_bytes(body[..8].try_into().expect("eight bytes"));
            let scale = f32::from_le_bytes(body[8..12].try_into().expect("four bytes"));
            let vector =
                Vector { values: body[HEADER..].iter().map(|it| *it as i8).collect(), scale };
            if !is_whole || checksum != self.checksum(body) || self.add(hash, &vector).is_none() {
                break;
            }
            length += record.len() as u64;
            if path == self.path {
                self.unsaved.clear();
            }
        }
        length
    }

    fn checksum(&self, body: &[u8]) -> [u8; CHECKSUM] {
        (xxh3_64_with_seed(body, self.model) as u32).to_le_bytes()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.scales.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.scales.len()
    }

    pub(super) fn row_of(&self, hash: u64) -> Option<Row> {
        self.rows.get(&hash).copied()
    }

    pub(super) fn fits(&self, vector: &Vector) -> bool {
        (self.is_empty() || vector.values.len() == self.dimensions)
            && vector.values.len() <= u16::MAX.into()
    }

    /// `None` if it has another number of dimensions than the others.
    pub(super) fn add(&mut self, hash: u64, vector: &Vector) -> Option<Row> {
        self.dimensions = self.fits(vector).then_some(vector.values.len())?;
        let start = self.unsaved.len();
        self.unsaved.extend(hash.to_le_bytes());
        self.unsaved.extend(vector.scale.to_le_bytes());
        self.unsaved.extend((self.dimensions as u16).to_le_bytes());
        self.unsaved.extend(vector.values.iter().map(|it| *it as u8));
        self.unsaved.extend(self.checksum(&self.unsaved[start..]));
        let row = self.len() as Row;
        self.values.extend(&vector.values);
        self.scales.push(vector.scale);
        self.rows.insert(hash, row);
        Some(row)
    }

    pub(super) fn save(&mut self) -> io::Result<()> {
        let unsaved = std::mem::take(&mut self.unsaved);
        File::options().append(true).create(true).open(&self.path)?.write_all(&unsaved)
    }

    /// Forgets all but these, which it numbers anew.
    pub(super) fn keep_only<'a>(&mut self, live: impl Iterator<Item = &'a mut Row>) {
        let _ = fs::remove_file(&self.path);
        let old = std::mem::replace(self, Vectors::open(&self.path.clone(), &[], self.model));
        let hashes: FxHashMap<Row, u64> =
            old.rows.iter().map(|(hash, row)| (*row, *hash)).collect();
        for row in live {
            let vector =
                || Vector { values: old.values(*row).to_vec(), scale: old.scales[*row as usize] };
            let hash = hashes.get(row).copied().unwrap_or_default();
            *row = self.row_of(hash).or_else(|| self.add(hash, &vector())).expect("they all fit");
        }
    }

    fn values(&self, row: Row) -> &[i8] {
        &self.values[row as usize * self.dimensions..][..self.dimensions]
    }

    /// The cosine.
    pub(super) fn similarity(&self, row: Row, other: &Vector) -> f32 {
        let products =
            self.values(row).iter().zip(&other.values).map(|(a, b)| i32::from(*a) * i32::from(*b));
        products.sum::<i32>() as f32 * self.scales[row as usize] * other.scale
    }
}
