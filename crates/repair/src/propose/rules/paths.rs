//! Which existing path a wrong one was meant to be.

use std::path::{Path, PathBuf};

use super::spelling::{self, Meant};
use crate::propose::code::{Change, Files, SourceFile};

/// How far a path may be from the one that was meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slip {
    /// For data, where a similar name is more likely another file.
    Case,
    Spelling,
}

/// The existing paths that `wrong`, read in `folder`, could be a slip for, written the same way.
/// Its last part may also have one of `endings`, which the result then includes.
pub(super) fn respell(
    files: &Files,
    folder: &Path,
    wrong: &str,
    endings: &[&str],
    slip: Slip,
) -> Vec<String> {
    let parts: Vec<&str> = wrong.split('/').collect();
    let mut paths = vec![String::new()];
    for (at, part) in parts.iter().enumerate() {
        let is_last = at + 1 == parts.len();
        let (endings, separator) = if is_last { (endings, "") } else { (&[][..], "/") };
        let longer = |path: &String| {
            let names = match (*part, files.join(folder, path)) {
                ("" | "." | "..", _) => vec![(*part).to_owned()],
                (_, Some(here)) => {
                    let mut names = files.list(&here);
                    names.retain(|name| is_last || files.is_folder(&here.join(name)));
                    near(part, &names, endings, slip)
                }
                (_, None) => Vec::new(),
            };
            names.into_iter().map(|name| format!("{path}{name}{separator}")).collect::<Vec<_>>()
        };
        paths = paths.iter().flat_map(longer).take(8).collect();
    }
    paths
}

fn near(wrong: &str, names: &[String], endings: &[&str], slip: Slip) -> Vec<String> {
    let with = |is_it: &dyn Fn(&str) -> bool| -> Vec<String> {
        let fits = |name: &&String| {
            is_it(name) || endings.iter().any(|ending| name.strip_suffix(ending).is_some_and(is_it))
        };
        names.iter().filter(fits).cloned().collect()
    };
    let mut found = with(&|name| name == wrong);
    if found.is_empty() {
        found = with(&|name| name.to_lowercase() == wrong.to_lowercase());
    }
    if !found.is_empty() || slip == Slip::Case {
        return found;
    }
    // The extension is no evidence of likeness: `a.h` is not nearly `b.h`.
    let (stem, extension) = wrong.rfind('.').map_or((wrong, ""), |dot| wrong.split_at(dot));
    let stem_of = |name: &str| {
        let name = endings
            .iter()
            .find_map(|ending| name.strip_suffix(ending).filter(|_| extension.is_empty()))
            .unwrap_or(name);
        Some(name.strip_suffix(extension)?.replace('-', "_"))
    };
    let stems = match spelling::closest(
        &stem.replace('-', "_"),
        names.iter().filter_map(|name| stem_of(name)),
    ) {
        Some(Meant::Clearly(stem)) => vec![stem],
        Some(Meant::OneOf(stems)) => stems,
        None => vec![stem.replace('-', "_")],
    };
    names
        .iter()
        .filter(|name| stem_of(name).is_some_and(|stem| stems.contains(&stem)))
        .cloned()
        .collect()
}

/// The project's files whose paths end in `tail`, as after a move.
pub(super) fn ending_in<'a>(files: &'a Files, tail: &str) -> Vec<&'a PathBuf> {
    let tail = tail.trim_start_matches(['.', '/']);
    files.paths().iter().filter(|path| !tail.is_empty() && path.ends_with(tail)).collect()
}

/// Replaces `old` wherever it is the whole of a quoted string.
pub(super) fn requote(file: &SourceFile, old: &str, new: &str) -> Vec<Change> {
    let is_quoted = |at: usize| {
        let quote = file.text[..at].chars().next_back().filter(|c| "'\"`".contains(*c));
        quote.is_some_and(|quote| file.text[at + old.len()..].starts_with(quote))
    };
    let places = file.text.match_indices(old).filter(|(at, _)| is_quoted(*at));
    places.map(|(at, _)| file.replace(at..at + old.len(), new)).collect()
}
