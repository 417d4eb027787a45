//! Follows the names in a failure to the other lines that have them.
//!
//! Many runners list what failed at the end, far from where they said why. A name that is rare in
//! the log ties the two together.

use aho_corasick::AhoCorasick;

use crate::log::Line;
use crate::score::{Kind, Score};
use crate::words::VERDICT;

/// So many of the best lines give their names.
const LEADS: usize = 8;
/// A name on more lines than this is part of the scenery.
const RARE: usize = 6;
const NAME_BYTES: std::ops::Range<usize> = 10..200;
/// What a line gets less than the lead that names it.
const ECHO: f32 = 10.0;

pub(crate) fn link(lines: &[Line], scores: &mut [Score]) {
    let mut leads: Vec<_> = (0..lines.len()).filter(|&at| scores[at].evidence >= VERDICT).collect();
    leads.sort_by(|&a, &b| scores[b].points().total_cmp(&scores[a].points()));
    leads.truncate(LEADS);
    let named: Vec<_> = leads
        .iter()
        .flat_map(|&at| names(&lines[at].text).take(4).map(move |name| (name, at)))
        .collect();
    let Some(finder) =
        AhoCorasick::new(named.iter().map(|(name, _)| name)).ok().filter(|_| !named.is_empty())
    else {
        return;
    };

    let mut places = vec![Vec::new(); named.len()];
    for (at, line) in lines.iter().enumerate() {
        for found in finder.find_overlapping_iter(&line.text) {
            let places = &mut places[found.pattern().as_usize()];
            if places.len() <= RARE && places.last() != Some(&at) {
                places.push(at);
            }
        }
    }
    for (places, &(_, lead)) in places.iter().zip(&named).filter(|(places, _)| places.len() <= RARE)
    {
        let points = scores[lead].points() - ECHO;
        for &at in places.iter().filter(|&&at| at != lead) {
            if scores[at].kind == Kind::Plain {
                scores[at].echo = scores[at].echo.max(points);
            }
        }
    }
}

/// Identifiers of several parts: `test_total`, `CartTest`, `cart-total`.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let has_parts = |word: &str| {
        word.contains(['_', '-'])
            || word
                .as_bytes()
                .windows(2)
                .any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
    words.rev().filter(move |word| {
        let is_kind_of_error = word.ends_with("Error") || word.ends_with("Exception");
        NAME_BYTES.contains(&word.len())
            && word.starts_with(char::is_alphabetic)
            && has_parts(word)
            && !is_kind_of_error
    })
}
