//! The tantivy index: its fields, and how a file becomes a document.

use std::fs;
use std::path::Path;

use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::schema::{
    Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::store::Compressor;
use tantivy::tokenizer::WhitespaceTokenizer;
use tantivy::{IndexSettings, IndexWriter, TantivyDocument, Term};
use tgrepd_proto::{codec, make_private_folder};
use tgrepd_symbols::{Declaration, is_among, words_of};

use crate::chunks::{SECTION, chunks, is_major};
use crate::files::Head;
use crate::role::{self, Role};
use crate::tokens::{CHUNK_END, CodeTokenizer};
use crate::words;

const CODE: &str = "code";
const WHOLE: &str = "whole";
const BUILD_FILE: &str = "build";
const MAX_MERGED_FILES: usize = 500;
const SMALL_BUDGET: usize = 15_000_000;
const LARGE_BUDGET: usize = 60_000_000;

/// In the order of [`schema`].
pub(crate) const TEXT: Field = Field::from_field_id(0);
/// The words of the names that a file declares.
pub(crate) const NAMES: Field = Field::from_field_id(1);
pub(crate) const FILE_NAME: Field = Field::from_field_id(2);
pub(crate) const FOLDERS: Field = Field::from_field_id(3);
/// Those names whole, as [`words::whole`] spells them.
pub(crate) const DECLARED: Field = Field::from_field_id(4);
const PATH: Field = Field::from_field_id(5);
pub(crate) const HEAD: Field = Field::from_field_id(6);
pub(crate) const CHUNKS: Field = Field::from_field_id(7);

fn schema() -> Schema {
    let indexed = |tokenizer, option| {
        let indexing = TextFieldIndexing::default().set_tokenizer(tokenizer).set_fieldnorms(false);
        TextOptions::default().set_indexing_options(indexing.set_index_option(option))
    };
    let mut schema = Schema::builder();
    schema.add_text_field("text", indexed(CODE, IndexRecordOption::WithFreqsAndPositions));
    schema.add_text_field("names", indexed(CODE, IndexRecordOption::WithFreqsAndPositions));
    schema.add_text_field("file_name", indexed(CODE, IndexRecordOption::WithFreqs));
    schema.add_text_field("folders", indexed(CODE, IndexRecordOption::WithFreqs));
    schema.add_text_field("declared", indexed(WHOLE, IndexRecordOption::WithFreqs));
    schema.add_text_field("path", STRING);
    schema.add_bytes_field("head", STORED);
    schema.add_bytes_field("chunks", STORED);
    schema.build()
}

pub(crate) struct Index(pub(crate) tantivy::Index);

impl Index {
    fn builder() -> tantivy::IndexBuilder {
        let settings = IndexSettings {
            docstore_compression: Compressor::None,
            docstore_compress_dedicated_thread: false,
            docstore_blocksize: 4096,
            ..IndexSettings::default()
        };
        tantivy::Index::builder().schema(schema()).settings(settings)
    }

    fn with_tokenizers(index: tantivy::Index) -> Index {
        index.tokenizers().register(CODE, CodeTokenizer::default());
        index.tokenizers().register(WHOLE, WhitespaceTokenizer::default());
        Index(index)
    }

    pub(crate) fn in_memory() -> tantivy::Result<Index> {
        Index::builder().create_in_ram().map(Index::with_tokenizers)
    }

    /// It is a cache: one that is damaged, or of another build, is made anew.
    pub(crate) fn saved(folder: &Path, build: &str) -> tantivy::Result<Index> {
        let is_ours = fs::read_to_string(folder.join(BUILD_FILE)).is_ok_and(|it| it == build);
        let is_sound = |index: &tantivy::Index| {
            index.validate_checksum().is_ok_and(|damaged| damaged.is_empty())
                && index.reader().is_ok()
        };
        let earlier = is_ours.then(|| tantivy::Index::open_in_dir(folder).ok()).flatten();
        if let Some(index) = earlier.filter(is_sound) {
            return Ok(Index::with_tokenizers(index));
        }
        let _ = fs::remove_dir_all(folder);
        make_private_folder(folder)?;
        fs::write(folder.join(BUILD_FILE), build)?;
        Index::builder().create_in_dir(folder).map(Index::with_tokenizers)
    }

    /// Its threads and memory suit a change to that many files.
    pub(crate) fn writer(&self, files: usize) -> tantivy::Result<Writer> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let options = IndexWriterOptions::builder()
            .num_worker_threads(cores.min(4).min(files / 8 + 1))
            .num_merge_threads(1)
            .memory_budget_per_thread(if files > 1000 { LARGE_BUDGET } else { SMALL_BUDGET });
        let (writer, mut policy) =
            (self.0.writer_with_options(options.build())?, LogMergePolicy::default());
        // The search after an edit would wait seconds for a merge of large segments.
        policy.set_max_docs_before_merge(MAX_MERGED_FILES);
        policy.set_del_docs_ratio_before_merge(0.5);
        writer.set_merge_policy(Box::new(policy));
        Ok(Writer(writer))
    }
}

pub(crate) struct Writer(pub(crate) IndexWriter);

impl Writer {
    pub(crate) fn remove(&self, path: &str) {
        self.0.delete_term(Term::from_field_text(PATH, path));
    }

    /// `key` tells this content of the file from any other.
    pub(crate) fn add(
        &self,
        (path, role, key): (&str, Role, u64),
        text: &str,
        declarations: &[Declaration],
    ) -> tantivy::Result<()> {
        let chunks = chunks(text, declarations);
        let (mut separated, mut names, mut declared) =
            (String::with_capacity(text.len() + chunks.len()), String::new(), String::new());
        let mut rest = declarations.iter().peekable();
        for chunk in &chunks {
            separated += chunk.text_in(text);
            while let Some(declaration) = rest.next_if(|it| it.line <= chunk.end_line) {
                if is_major(declaration) {
                    names += &declaration.name;
                    names.push(' ');
                }
                if declaration.kind != SECTION {
                    declared += &words::whole(&declaration.name);
                    declared.push(' ');
                }
            }
            separated.push(CHUNK_END);
            names.push(CHUNK_END);
        }
        let (folders, stem, _) = role::split(path);
        // Such a file goes by the name of its folder.
        let is_front = is_among("__init__ index init lib main mod", stem);
        let name = if is_front {
            folders.rsplit('/').find(|it| *it != "src").unwrap_or(stem)
        } else {
            stem
        };
        let head = Head {
            path: path.into(),
            key,
            role: if tgrepd_symbols::says_it_is_generated(text) { Role::Borrowed } else { role },
            bytes: text.len() as u32,
            name_words: words::identifiers(name).flat_map(|(_, it)| words_of(it)).count() as u32,
            is_front,
        };
        let (mut head_bytes, mut chunk_bytes) = (Vec::new(), Vec::new());
        codec::encode(&head, &mut head_bytes)?;
        codec::encode(&chunks, &mut chunk_bytes)?;

        let mut document = TantivyDocument::with_capacity(
            separated.len() + chunk_bytes.len() + 2 * declared.len() + 512,
        );
        for (field, value) in [
            (TEXT, &*separated),
            (NAMES, &names),
            (FILE_NAME, name),
            (FOLDERS, folders),
            (DECLARED, &declared),
            (PATH, path),
        ] {
            document.add_text(field, value);
        }
        document.add_bytes(HEAD, &head_bytes);
        document.add_bytes(CHUNKS, &chunk_bytes);
        self.0.add_document(document).map(drop)
    }
}
