//! Replacing a piece of text that was quoted from memory: its line ends, trailing space and
//! indentation may be off, but it must point at one place.

use std::ops::Range;

use crate::error::BadEdit;
use crate::lines;

const BOM: &[u8] = b"\xef\xbb\xbf";

/// Enough to show that a match is ambiguous, and where.
const MAX_MATCHES: usize = 11;

/// A line, or the part of one that a match covers.
#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a [u8],
    /// `\n`, `\r\n`, a bare `\r`, or nothing for the last.
    end: &'a [u8],
}

struct Match {
    span: Range<usize>,
    indent: Reindent,
}

pub(crate) fn text(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>, BadEdit> {
    if old.is_empty() {
        return Err(BadEdit::EmptyText);
    }
    let is_utf8 = str::from_utf8(file).is_ok();
    if !is_utf8 && !new.is_ascii() {
        return Err(BadEdit::NotUtf8);
    }
    let (bom, body) = file.split_at(if file.starts_with(BOM) { BOM.len() } else { 0 });
    let (old, new) = match old.strip_prefix('\u{feff}').filter(|rest| !rest.is_empty()) {
        Some(old) if !bom.is_empty() => (old, new.trim_start_matches('\u{feff}')),
        _ => (old, new),
    };
    let (old_lines, new_lines) = (split(old.as_bytes()), split(new.as_bytes()));

    let searches: [&dyn Fn() -> Vec<Match>; 4] = [
        &|| exactly(body, old.as_bytes()),
        &|| ignoring_line_ends(body, &old_lines),
        &|| as_whole_lines(body, &old_lines, |_| Some(Reindent::default()), <[u8]>::trim_ascii_end),
        &|| {
            let fit = |found: &[Line]| Reindent::fit(found, &old_lines);
            as_whole_lines(body, &old_lines, fit, <[u8]>::trim_ascii)
        },
    ];
    let matches = searches.iter().map(|search| search()).find(|matches| !matches.is_empty());
    match matches.as_deref() {
        Some([found]) => {
            let replacement =
                rewrite(body, found, &old_lines, &new_lines).ok_or(BadEdit::NoMatch)?;
            Ok([bom, &body[..found.span.start], &replacement, &body[found.span.end..]].concat())
        }
        Some(several) => {
            let line =
                |found: &Match| body[..found.span.start].split(|byte| *byte == b'\n').count();
            Err(BadEdit::Ambiguous {
                lines: several.iter().map(|found| line(found) as u32).collect(),
            })
        }
        // The second is UTF-16, in which not even ASCII is found.
        None if !is_utf8 && (!old.is_ascii() || body.contains(&0)) => Err(BadEdit::NotUtf8),
        None => Err(BadEdit::NoMatch),
    }
}

/// Occurrences that overlap count too: `aa` is in `aaa` twice.
fn occurrences(haystack: &[u8], needle: &[u8]) -> Vec<Range<usize>> {
    let finder = memchr::memmem::Finder::new(needle);
    let next = |from: usize| finder.find(&haystack[from..]).map(|at| from + at);
    let starts = std::iter::successors(next(0), |start| next(start + 1));
    starts.take(MAX_MATCHES).map(|start| start..start + needle.len()).collect()
}

fn exactly(file: &[u8], old: &[u8]) -> Vec<Match> {
    let splits_crlf = |at: usize| at > 0 && file[at - 1..].starts_with(b"\r\n");
    let whole = |span: Range<usize>| {
        span.start - usize::from(splits_crlf(span.start))
            ..span.end + usize::from(splits_crlf(span.end))
    };
    let spans = occurrences(file, old).into_iter().map(whole);
    spans.map(|span| Match { span, indent: Reindent::default() }).collect()
}

fn ignoring_line_ends(file: &[u8], old: &[Line]) -> Vec<Match> {
    let join = |lines: &[Line]| lines.iter().map(|line| line.text).collect::<Vec<_>>().join(&b'\n');
    let lines = split(file);
    let in_file = |mut left: usize| {
        let mut offset = 0;
        for line in &lines {
            if left <= line.text.len() {
                break;
            }
            left -= line.text.len() + 1;
            offset += line.len();
        }
        offset + left
    };
    let spans = occurrences(&join(&lines), &join(old)).into_iter();
    spans
        .map(|span| Match {
            span: in_file(span.start)..in_file(span.end),
            indent: Reindent::default(),
        })
        .collect()
}

/// Matches lines that are equal after `trim`, and for which `fit` finds the new indentation.
fn as_whole_lines(
    file: &[u8],
    old: &[Line],
    fit: impl Fn(&[Line]) -> Option<Reindent>,
    trim: fn(&[u8]) -> &[u8],
) -> Vec<Match> {
    if old.iter().all(Line::is_blank) {
        return Vec::new();
    }
    let has_final_end = old.last().is_some_and(|line| line.text.is_empty());
    let old = &old[..old.len() - usize::from(has_final_end)];
    let mut matches = Vec::new();
    let mut start = 0;
    for found in split(file).windows(old.len()) {
        if matches.len() < MAX_MATCHES
            && found.iter().zip(old).all(|(ours, theirs)| trim(ours.text) == trim(theirs.text))
            && let Some(indent) = fit(found)
        {
            let unmatched_end = if has_final_end { 0 } else { found[found.len() - 1].end.len() };
            let end = start + found.iter().map(Line::len).sum::<usize>() - unmatched_end;
            matches.push(Match { span: start..end, indent });
        }
        start += found[0].len();
    }
    matches
}

/// The bytes that take the match's place. Lines that `old` and `new` share keep the file's bytes.
/// `None` if `new` can't be given the file's indentation.
fn rewrite(file: &[u8], found: &Match, old: &[Line], new: &[Line]) -> Option<Vec<u8>> {
    let matched = split(&file[found.span.clone()]);
    // The file has no final line end where `old` has one. It stays so.
    let (old, new) = match new {
        [rest @ .., last]
            if matched.len() < old.len() && last.text.is_empty() && !rest.is_empty() =>
        {
            (&old[..matched.len()], rest)
        }
        _ => (&old[..matched.len().min(old.len())], new),
    };
    let local_end = local_line_end(file, found.span.start);
    let end_at =
        |index: usize| matched.get(index).map(|line| line.end).filter(|end| !end.is_empty());

    let mut result: Vec<(Vec<u8>, Option<&[u8]>)> = Vec::new();
    let keep = |index: usize| (matched[index].text.to_owned(), end_at(index));
    let mut kept = 0;
    for hunk in lines::hunks(&texts(old), &texts(new)) {
        result.extend((kept..hunk.old.start).map(keep));
        for (offset, line) in new[hunk.new].iter().enumerate() {
            let end = hunk.old.clone().nth(offset).and_then(end_at);
            result.push((found.indent.apply(line.text)?, end));
        }
        kept = hunk.old.end;
    }
    result.extend((kept..old.len()).map(keep));

    let mut bytes = Vec::new();
    for (index, ((text, end), given)) in result.iter().zip(new).enumerate() {
        bytes.extend_from_slice(text);
        if index + 1 < new.len() {
            // A bare `\r` may be data, such as a progress line in a string.
            let fallback = if given.end == b"\r" { None } else { local_end };
            bytes.extend_from_slice(end.or(fallback).unwrap_or(given.end));
        }
    }
    Some(bytes)
}

fn texts<'a>(lines: &[Line<'a>]) -> Vec<&'a [u8]> {
    lines.iter().map(|line| line.text).collect()
}

/// The end of the line that holds `offset`, or else of the line before it.
fn local_line_end(file: &[u8], offset: usize) -> Option<&'static [u8]> {
    let after = memchr::memchr(b'\n', &file[offset..]).map(|at| offset + at);
    match after.or_else(|| memchr::memrchr(b'\n', file)) {
        Some(at) if file[..at].ends_with(b"\r") => Some(b"\r\n"),
        Some(_) => Some(b"\n"),
        None => file.contains(&b'\r').then_some(b"\r"),
    }
}

/// The last line has no end, and may be empty.
fn split(mut bytes: &[u8]) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    while let Some(at) = memchr::memchr2(b'\n', b'\r', bytes) {
        let next = at + if bytes[at..].starts_with(b"\r\n") { 2 } else { 1 };
        lines.push(Line { text: &bytes[..at], end: &bytes[at..next] });
        bytes = &bytes[next..];
    }
    lines.push(Line { text: bytes, end: b"" });
    lines
}

impl Line<'_> {
    fn len(&self) -> usize {
        self.text.len() + self.end.len()
    }

    fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }
}

/// Turns a proposal's indentation into the file's: tabs for spaces or the reverse, then one shift
/// for every line, so that the code keeps its structure.
#[derive(Default)]
struct Reindent {
    swap: Option<(&'static str, &'static str)>,
    remove: String,
    add: String,
}

impl Reindent {
    /// The first way that turns `old` into `found`.
    fn fit(found: &[Line], old: &[Line]) -> Option<Self> {
        let pairs = || found.iter().zip(old).filter(|(_, old)| !old.is_blank());
        let (first_found, first_old) = pairs().next()?;
        let uses_tabs = pairs().any(|(found, _)| indentation(found.text).contains('\t'));
        let swaps = ["    ", "  ", "        "]
            .map(|spaces| Some(if uses_tabs { (spaces, "\t") } else { ("\t", spaces) }));
        swaps.into_iter().chain([None]).find_map(|swap| {
            let unshifted = Self { swap, ..Self::default() }.apply(first_old.text)?;
            let (given, wanted) = (indentation(&unshifted), indentation(first_found.text));
            let shifted = match (wanted.strip_suffix(given), given.strip_suffix(wanted)) {
                (Some(add), _) => Self { swap, add: add.into(), remove: String::new() },
                (_, Some(remove)) => Self { swap, add: String::new(), remove: remove.into() },
                _ => return None,
            };
            let fits = pairs().all(|(found, old)| {
                shifted
                    .apply(old.text)
                    .is_some_and(|old| indentation(&old) == indentation(found.text))
            });
            fits.then_some(shifted)
        })
    }

    /// `None` if the line has too little indentation to lose.
    fn apply(&self, line: &[u8]) -> Option<Vec<u8>> {
        let given = indentation(line);
        let rest = &line[given.len()..];
        if rest.is_empty() {
            return Some(line.to_owned());
        }
        let swapped = self.swap.map_or(given.to_owned(), |(from, to)| given.replace(from, to));
        Some([self.add.as_bytes(), swapped.strip_prefix(&self.remove)?.as_bytes(), rest].concat())
    }
}

fn indentation(line: &[u8]) -> &str {
    let length = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    str::from_utf8(&line[..length]).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// However loose the match, only white space may differ from a plain replacement.
        #[test]
        fn a_replacement_writes_the_new_text_and_loses_none(
            file in "[ab \t\r\n]{0,12}",
            old in "[ab \t\r\n]{1,4}",
            new in "[ax \t\r\n]{0,5}",
        ) {
            let Ok(result) = super::text(file.as_bytes(), &old, &new) else { return Ok(()) };
            let visible = |text: &str| text.split_whitespace().collect::<String>();
            let (before, after) = (visible(&file), visible(str::from_utf8(&result).unwrap()));
            let replaced_at = |at: usize| {
                Some([&before[..at], &visible(&new), before[at..].strip_prefix(&visible(&old))?].concat())
            };
            prop_assert!((0..=before.len()).any(|at| replaced_at(at).as_ref() == Some(&after)));
            prop_assert_eq!(super::text(file.as_bytes(), &old, &old).unwrap(), file.as_bytes());
        }
    }
}
