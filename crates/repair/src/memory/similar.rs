//! Finding entries by their words.

use std::path::Path;

use ados_diagnose::{Diagnosis, Error};
use ados_store::{Result, Standing, Store};

use super::Entry;

const MOST_SIMILAR: usize = 3;
const CANDIDATES: usize = 30;
const MOST_WORDS: usize = 32;
/// Of two errors' words, the share that they must have in common.
const ALIKE: f64 = 0.6;

/// What was tried on the root error, and on errors like it. The same error comes first, then fixes.
pub fn similar_to(store: &Store, diagnosis: &Diagnosis) -> Result<Vec<Entry>> {
    let Some(root) = diagnosis.errors.first() else { return Ok(Vec::new()) };
    let wanted = words(&describe(root));
    let mut found: Vec<Entry> = store.search_memory(&as_query(&wanted), CANDIDATES)?;
    found.extend(store.recall(&root.fingerprint, Standing::Verified, MOST_SIMILAR as u32)?);
    let likeness = |entry: &Entry| {
        let own = words(&describe(&entry.entry.error));
        let shared = own.iter().filter(|word| wanted.contains(word)).count();
        2.0 * shared as f64 / (own.len() + wanted.len()) as f64
    };
    found.retain(|entry| entry.fingerprint == root.fingerprint || likeness(entry) >= ALIKE);
    found.sort_by_cached_key(|entry| {
        let unlikeness = (1000.0 * (1.0 - likeness(entry))) as u32;
        (entry.fingerprint != root.fingerprint, entry.standing, unlikeness)
    });
    let mut similar: Vec<Entry> = Vec::new();
    for entry in found {
        if similar.iter().all(|known| known.entry.summary != entry.entry.summary) {
            similar.push(entry);
        }
    }
    similar.truncate(MOST_SIMILAR);
    Ok(similar)
}

/// The entries that have more than half of the words of `text`, best first.
pub fn search(store: &Store, text: &str, most: usize) -> Result<Vec<Entry>> {
    let wanted = words(text);
    let mut found: Vec<Entry> = store.search_memory(&as_query(&wanted), most)?;
    found.retain(|entry| {
        let shared = entry.words.split(' ').filter(|word| wanted.iter().any(|it| it == word));
        2 * shared.count() > wanted.len()
    });
    Ok(found)
}

pub(super) fn describe(error: &Error) -> String {
    let file = error.file.as_deref().and_then(|file| Path::new(file).file_name()?.to_str());
    let parts = [Some(&*error.message), error.code.as_deref(), error.test.as_deref(), file];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// In order, each once.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let all = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    for word in all.take(8 * MOST_WORDS).map(str::to_lowercase) {
        if !words.contains(&word) {
            words.push(word);
        }
    }
    words
}

fn as_query(words: &[String]) -> Vec<&str> {
    words.iter().take(MOST_WORDS).map(String::as_str).collect()
}
