//! When a use and a definition disagree, the slip may be in the definition.

use super::{Fix, spelling};
use crate::propose::code::{Files, SourceFile};

/// Respells the definition of `defined` as the use at a token has it, if nothing else in the project
/// spells it the definition's way, and more than that use speaks for the other.
///
/// `defines` says whether the project's only mention of `defined` is its definition. `is_local`
/// says that no other code can know the name, so that two uses are enough.
pub(super) fn respell(
    files: &Files,
    (file, at): (&SourceFile, usize),
    defined: &str,
    is_local: bool,
    defines: impl Fn(&SourceFile, usize) -> bool,
) -> Option<Fix> {
    let used = file.word(at);
    let mentions = |file: &SourceFile, name: &str| -> Vec<usize> {
        (0..file.tokens().len()).filter(|&at| file.word(at) == name).collect()
    };
    let holders = files.search(file, defined);
    let mut all = holders
        .iter()
        .flat_map(|holder| mentions(holder, defined).into_iter().map(move |at| (holder, at)));
    let (holder, definition) =
        all.next().filter(|(holder, at)| all.next().is_none() && defines(holder, *at))?;

    let (used_words, defined_words) = (spelling::words(used), spelling::words(defined));
    let its = defined_words.iter().find(|word| !used_words.contains(word))?;
    let theirs = used_words.iter().find(|word| !defined_words.contains(word))?;
    // Comments, strings and longer names are evidence of how the author spells a word.
    let count = |word: &str| -> usize {
        let sources = files
            .search(file, "")
            .into_iter()
            .filter(|source| source.text.to_lowercase().contains(word));
        sources
            .map(|source| {
                spelling::words(&source.text).iter().filter(|other| *other == word).count()
            })
            .sum()
    };
    let is_plural = its.strip_suffix('s') == Some(theirs) || theirs.strip_suffix('s') == Some(its);
    let is_use = |other: &usize| file.is_member(*other) == file.is_member(at);
    let uses = if is_local { 1 } else { mentions(file, used).into_iter().filter(is_use).count() };
    let fix = Fix::new(
        format!("change `{defined}` to `{used}`"),
        [holder.replace_token(definition, used)],
    );
    (!is_plural && count(its) == 1 && count(theirs) > uses).then_some(fix)
}
