//! What one file says. It depends on the file's content and language, and never on its path.

use serde::{Deserialize, Serialize};

use crate::kinds::{EdgeKind, Kind};

/// One of a file's strings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Text(pub(crate) u32);

/// Under which a project finds the files that declare something. Keys may collide.
pub(crate) type Key = u32;

pub(crate) fn key(name: &str) -> Key {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as Key
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FileFacts {
    pub(crate) strings: String,
    pub(crate) string_ends: Vec<u32>,
    /// In the order of the source. The first is the file itself, with no name.
    pub(crate) definitions: Vec<Definition>,
    pub(crate) sites: Vec<Site>,
    /// Why some or all of the file is missing here.
    pub(crate) problem: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub(crate) name: Text,
    pub(crate) kind: Kind,
    pub(crate) parent: u32,
    /// The line of its name, from 1.
    pub(crate) line: u32,
    pub(crate) start_line: u32,
    pub(crate) end_line: u32,
    /// On one line, and of bounded length.
    pub(crate) signature: Text,
    /// A prototype or an overload's signature, which stands in for a definition elsewhere.
    pub(crate) is_declaration_only: bool,
}

/// A place where a name is used.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Site {
    pub(crate) kind: EdgeKind,
    /// The last name as it is written.
    pub(crate) name: Text,
    pub(crate) line: u32,
    /// The definition that it is in.
    pub(crate) from: u32,
}

impl FileFacts {
    /// For a file that was not parsed.
    pub(crate) fn unparsed(problem: Option<String>) -> FileFacts {
        let (name, signature) = Default::default();
        let file = Definition {
            name,
            kind: Kind::File,
            parent: 0,
            line: 1,
            start_line: 1,
            end_line: 1,
            signature,
            is_declaration_only: false,
        };
        FileFacts {
            strings: String::new(),
            string_ends: vec![0],
            definitions: vec![file],
            sites: Vec::new(),
            problem,
        }
    }

    pub(crate) fn text(&self, Text(index): Text) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.string_ends[before as usize]);
        &self.strings[start as usize..self.string_ends[index as usize] as usize]
    }

    /// With its namespaces and its type, between dots in every language.
    pub(crate) fn qualified_name(&self, definition: u32) -> String {
        let Definition { name, parent, .. } = &self.definitions[definition as usize];
        match *parent {
            0 => self.text(*name).to_owned(),
            parent => format!("{}.{}", self.qualified_name(parent), self.text(*name)),
        }
    }

    /// They include the key of each definition's name.
    pub(crate) fn keys(&self) -> impl Iterator<Item = Key> {
        self.definitions[1..].iter().map(|definition| key(self.text(definition.name)))
    }
}
