//! The stored conversations of `ask`, a file for each. They are the user's data, not a cache.

use std::cmp::Reverse;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tgrepd_proto::{Home, make_private_folder};

use crate::files;

const VERSION: u32 = 1;
const MAX_IDLE_SECONDS: u64 = 7 * 24 * 60 * 60;
const MAX_CONVERSATIONS: usize = 200;
/// Beyond this, the oldest turns go.
const MAX_BYTES: usize = 256 << 10;
const ID_DIGITS: usize = 16;

/// Times are in seconds since 1970.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Conversation {
    version: u32,
    /// All that the model read is from inside this folder.
    pub(crate) root: PathBuf,
    pub(crate) first_query: String,
    pub(crate) created_at: u64,
    pub(crate) last_active_at: u64,
    /// With those that are no longer kept.
    pub(crate) turn_count: usize,
    pub(crate) turns: Vec<Turn>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Turn {
    pub(crate) query: String,
    pub(crate) answer: String,
    /// The verified citations, which a later answer may repeat.
    pub(crate) cited: Vec<Span>,
    pub(crate) answered_at: SystemTime,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) path: String,
    pub(crate) first: u64,
    pub(crate) last: u64,
}

#[derive(Default)]
pub(crate) struct Listing {
    /// By id, the most recently used first.
    pub(crate) sound: Vec<(String, Conversation)>,
    /// What is wrong with each of the others.
    pub(crate) damaged: Vec<String>,
}

pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Conversation {
    fn has_expired(&self) -> bool {
        now().saturating_sub(self.last_active_at) > MAX_IDLE_SECONDS
    }
}

fn is_id(text: &str) -> bool {
    text.len() == ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn file_of(home: &Home, id: &str) -> PathBuf {
    home.conversations_folder().join(format!("{id}.json"))
}

fn ids(home: &Home) -> Vec<String> {
    let entries = fs::read_dir(home.conversations_folder()).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let ids = names.filter_map(|name| name.strip_suffix(".json").map(String::from));
    ids.filter(|id| is_id(id)).collect()
}

/// Every conversation's file, damaged or not, and nothing else.
pub fn conversation_files(home: &Home) -> Vec<PathBuf> {
    ids(home).iter().map(|id| file_of(home, id)).collect()
}

fn read_even_expired(home: &Home, id: &str) -> Result<Option<Conversation>, String> {
    if !is_id(id) {
        return Ok(None);
    }
    let file = file_of(home, id);
    files::read_versioned(&file, VERSION).map_err(|why| files::unusable(&file, &why))
}

pub(crate) fn read(home: &Home, id: &str) -> Result<Option<Conversation>, String> {
    Ok(read_even_expired(home, id)?.filter(|conversation| !conversation.has_expired()))
}

/// Also deletes those that have expired, and the least recently used beyond the limit.
pub(crate) fn sweep(home: &Home) -> Listing {
    let (mut listing, ids) = (Listing::default(), ids(home));
    let _turn = (!ids.is_empty()).then(|| files::lock_settings(home));
    for id in ids {
        match read_even_expired(home, &id) {
            Ok(found) => listing.sound.extend(found.map(|conversation| (id, conversation))),
            Err(problem) => listing.damaged.push(problem),
        }
    }
    let answered_at = |it: &Conversation| it.turns.last().map(|turn| turn.answered_at);
    listing.sound.sort_by_key(|(_, it)| Reverse((it.last_active_at, answered_at(it))));
    let live = listing.sound.partition_point(|(_, it)| !it.has_expired());
    for (id, _) in listing.sound.drain(live.min(MAX_CONVERSATIONS)..) {
        let _ = fs::remove_file(file_of(home, &id));
    }
    listing
}

/// Adds to the conversation as it is now, or begins one. Returns its id and its count of turns.
pub(crate) fn append(
    home: &Home,
    id: Option<String>,
    root: PathBuf,
    turn: Turn,
) -> io::Result<(String, usize)> {
    let lock = files::lock_settings(home)?;
    let mut conversation = match &id {
        Some(id) => read_even_expired(home, id)
            .map_err(io::Error::other)?
            .ok_or_else(|| io::Error::other("it was cleared meanwhile"))?,
        None => Conversation {
            version: VERSION,
            root,
            first_query: turn.query.clone(),
            created_at: now(),
            last_active_at: 0,
            turn_count: 0,
            turns: Vec::new(),
        },
    };
    conversation.turns.push(turn);
    conversation.turn_count = conversation.turn_count.saturating_add(1);
    conversation.last_active_at = now();
    let mut text = serde_json::to_string(&conversation)?;
    while text.len() > MAX_BYTES && conversation.turns.len() > 1 {
        conversation.turns.remove(0);
        text = serde_json::to_string(&conversation)?;
    }
    let id = id.unwrap_or_else(|| format!("{:0ID_DIGITS$x}", fastrand::u64(..)));
    make_private_folder(&home.conversations_folder())?;
    files::replace(&file_of(home, &id), &text)?;
    drop(lock);
    if ids(home).len() > MAX_CONVERSATIONS {
        sweep(home);
    }
    Ok((id, conversation.turn_count))
}

/// Only for an id that [`read`] has found.
pub(crate) fn delete(home: &Home, id: &str) -> io::Result<()> {
    let _turn = files::lock_settings(home)?;
    fs::remove_file(file_of(home, id))
}
