//! Source maps, as ECMA-426 defines them. An index map, which has sections, is not read.

use serde::Deserialize;
use url::Url;

const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

pub(super) struct SourceMap {
    sources: Vec<Option<Url>>,
    /// For each generated line: its column, then the source, line and column that it came from.
    lines: Vec<Vec<[i64; 4]>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    source_root: Option<String>,
    sources: Vec<Option<String>>,
    mappings: String,
}

impl SourceMap {
    /// Its sources count from `url`.
    pub(super) fn parse(json: &[u8], url: &Url) -> Option<Self> {
        let Stored { source_root, sources, mappings } = serde_json::from_slice(json).ok()?;
        let root = source_root.filter(|root| !root.is_empty());
        let root = root.map(|root| format!("{}/", root.trim_end_matches('/'))).unwrap_or_default();
        let sources = sources.into_iter().map(|name| url.join(&format!("{root}{}", name?)).ok());

        // Each number is the difference from the segment before.
        let (mut at, mut lines) = ([0_i64; 4], Vec::new());
        for line in mappings.split(';') {
            at[0] = 0;
            let mut segments = Vec::new();
            for segment in line.split(',') {
                let steps = numbers(segment)?;
                at.iter_mut().zip(&steps).for_each(|(value, step)| *value += step);
                segments.extend((steps.len() >= at.len()).then_some(at));
            }
            lines.push(segments);
        }
        Some(Self { sources: sources.collect(), lines })
    }

    /// Lines and columns count from one.
    pub(super) fn find(&self, line: u32, column: u32) -> Option<(&Url, u32, u32)> {
        let segments = self.lines.get((line as usize).checked_sub(1)?)?;
        let before = segments.iter().rfind(|segment| segment[0] < column.into());
        let &[_, source, line, column] = before.or(segments.first())?;
        let source = self.sources.get(usize::try_from(source).ok()?)?.as_ref()?;
        Some((source, (line + 1).try_into().ok()?, (column + 1).try_into().ok()?))
    }
}

/// Five bits a digit, the lowest first. The sixth says that more follow, and bit 0 is the sign.
fn numbers(segment: &str) -> Option<Vec<i64>> {
    let (mut numbers, mut value, mut shift) = (Vec::new(), 0, 0);
    for byte in segment.bytes() {
        let digit = DIGITS.iter().position(|&digit| digit == byte).filter(|_| shift <= 30)? as i64;
        value |= (digit & 31) << shift;
        shift += 5;
        if digit < 32 {
            numbers.push(if value & 1 == 1 { -(value >> 1) } else { value >> 1 });
            (value, shift) = (0, 0);
        }
    }
    Some(numbers)
}
