//! What CI systems and container tools put in front of each line that a program prints.

use crate::pattern::pattern;

/// The length of the timestamp, service name and the like at the start of `text`.
pub(crate) fn length(text: &str) -> usize {
    let mut length = 0;
    // Prefixes nest: a runner's timestamp, a service's name, then the builder's step.
    for _ in 0..3 {
        match one(&text[length..]) {
            Some(more) => length += more,
            None => break,
        }
    }
    length
}

fn one(text: &str) -> Option<usize> {
    let prefix = match text.as_bytes() {
        [b'0'..=b'9', b'0'..=b'9', ..] | [b'[', b'0'..=b'9', ..] => pattern!(
            r"^\[?(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?\]?( \d\d[OE][ +]| |$)"
        ),
        [b'#', b'0'..=b'9', ..] => pattern!(r"^#\d+ \d+\.\d+( |$)"),
        [b'a'..=b'z', ..] if text.contains(" |") => pattern!(r"^[\w.-]+[-_]\d+ +\|( |$)"),
        _ => return None,
    };
    Some(prefix.captures(text)?.end())
}
