//! Which name was meant, if that is clear.

use super::{Advice, Fix};
use crate::propose::code::Change;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Meant {
    Clearly(String),
    /// Two or more, sorted.
    OneOf(Vec<String>),
}

/// Words that look alike and mean something else.
const OPPOSITES: &[[&str; 2]] = &[
    ["min", "max"],
    ["get", "set"],
    ["row", "col"],
    ["lhs", "rhs"],
    ["lat", "lon"],
    ["src", "dst"],
    ["asc", "desc"],
    ["inc", "dec"],
    ["sum", "sub"],
    ["sin", "cos"],
    ["head", "read"],
    ["next", "text"],
];
const OPPOSITE_PREFIXES: &[[&str; 2]] = &[
    ["en", "de"],
    ["in", "de"],
    ["im", "ex"],
    ["in", "ex"],
    ["un", ""],
    ["de", ""],
    ["re", ""],
    ["in", ""],
];

/// The candidate nearest to `wrong`, if a slip of the fingers explains the difference. `None` also
/// when `wrong` is itself a candidate, since then the spelling is not what is wrong.
pub(super) fn closest<S: AsRef<str>>(
    wrong: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<Meant> {
    let mut near = Vec::new();
    for candidate in candidates {
        let candidate = candidate.as_ref();
        if candidate == wrong {
            return None;
        }
        let slips = match wrong.chars().count().max(candidate.chars().count()) {
            ..3 => 0,
            3..6 => 1,
            _ => 2,
        };
        if wrong.len().abs_diff(candidate.len()) <= 4 && distance(wrong, candidate).0 <= slips {
            near.push(candidate.to_owned());
        }
    }
    nearest(wrong, near)
}

/// A compiler's suggestion, unless a rival is as near. It may be further off than a slip, because
/// the compiler knows more: `len` for `length`.
pub(super) fn confirm<S: AsRef<str>>(
    wrong: &str,
    suggested: &str,
    rivals: impl IntoIterator<Item = S>,
) -> Option<Meant> {
    let limit = distance(wrong, suggested);
    if wrong.chars().count().max(suggested.chars().count()) < 3 && limit.0 > 0 {
        return None;
    }
    let rivals = rivals.into_iter().map(|rival| rival.as_ref().to_owned());
    let mut near: Vec<String> = rivals
        .filter(|rival| rival != wrong && distance(wrong, rival) <= limit && limit.0 <= 2)
        .collect();
    near.push(suggested.to_owned());
    decide(wrong, near)
}

impl Meant {
    pub(super) fn names(&self) -> &[String] {
        match self {
            Self::Clearly(name) => std::slice::from_ref(name),
            Self::OneOf(names) => names,
        }
    }

    /// `changes` is given the right name.
    pub(super) fn advice(self, wrong: &str, changes: impl FnOnce(&str) -> Vec<Change>) -> Advice {
        match self {
            Self::Clearly(right) => Fix::swap(wrong, &right, changes(&right)).into(),
            Self::OneOf(names) => {
                let names: Vec<&str> = names.iter().take(4).map(String::as_str).collect();
                Advice::Doubt(format!("`{wrong}` could be `{}`", names.join("` or `")))
            }
        }
    }
}

fn nearest(wrong: &str, mut near: Vec<String>) -> Option<Meant> {
    let best = near.iter().map(|name| distance(wrong, name)).min()?;
    near.retain(|name| distance(wrong, name) == best);
    decide(wrong, near)
}

fn decide(wrong: &str, mut names: Vec<String>) -> Option<Meant> {
    names.sort();
    names.dedup();
    match &names[..] {
        [only] if are_siblings(wrong, only) => None,
        [only] => Some(Meant::Clearly(only.clone())),
        _ => Some(Meant::OneOf(names)),
    }
}

/// Slips, first without and then with regard to case and underscores. A swap of neighbours is one
/// slip, and the likeliest: `itesm` is nearer to `items` than to `item`.
fn distance(a: &str, b: &str) -> (usize, usize, bool) {
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let is_swap = strsim::osa_distance(a, b) < strsim::levenshtein(a, b);
    (strsim::osa_distance(&plain(a), &plain(b)), strsim::osa_distance(a, b), !is_swap)
}

/// Whether the names are two of a kind, such as `pos_x` and `pos_y`, `v1` and `v2`, or `min_size`
/// and `max_size`. Then the missing one is more likely missing than misspelt.
fn are_siblings(a: &str, b: &str) -> bool {
    let (a, b) = (words(a), words(b));
    let is_label =
        |word: &str| word.chars().count() == 1 || word.starts_with(|c: char| c.is_ascii_digit());
    let are_opposite = |a: &str, b: &str| {
        let prefixed = |[x, y]: &[&str; 2]| {
            a.strip_prefix(x).is_some_and(|stem| stem.len() > 3 && b.strip_prefix(y) == Some(stem))
        };
        OPPOSITES.contains(&[a, b]) || OPPOSITE_PREFIXES.iter().any(prefixed)
    };
    let contrast = |(a, b): (&String, &String)| {
        a != b && ((is_label(a) && is_label(b)) || are_opposite(a, b) || are_opposite(b, a))
    };
    a.len() == b.len() && a.iter().zip(&b).any(contrast)
}

/// The lower-case words of a name, in any style.
pub(super) fn words(name: &str) -> Vec<String> {
    regex!(r"\p{Lu}?\p{Ll}+|\p{Lu}+|[0-9]+")
        .find_iter(name)
        .map(|word| word.as_str().to_lowercase())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_mended() {
        for (wrong, right) in [
            ("lne", "len"),
            ("recieve", "receive"),
            ("amnt", "amount"),
            ("unitPrice", "unit_price"),
            ("größ", "größe"),
            ("item", "items"),
        ] {
            assert_eq!(closest(wrong, ["other", right, right]), Some(Meant::Clearly(right.into())));
        }
    }

    #[test]
    fn other_names_are_not_slips() {
        for (wrong, other) in [
            ("x", "y"),
            ("start", "state"),
            ("pos_x", "pos_y"),
            ("sha256", "sha512"),
            ("row2", "row1"),
            ("min_size", "max_size"),
            ("encode", "decode"),
            ("unlock", "lock"),
            ("getName", "setName"),
            ("same", "same"),
        ] {
            assert_eq!(closest(wrong, [other]), None, "{wrong}");
        }
    }

    #[test]
    fn a_tie_is_a_doubt() {
        let tie = || Some(Meant::OneOf(vec!["cart".into(), "cast".into()]));
        assert_eq!(closest("cant", ["cast", "cart"]), tie());
        assert_eq!(confirm("cant", "cart", ["cast", "far_off"]), tie());
    }
}
