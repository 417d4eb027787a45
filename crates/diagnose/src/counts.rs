//! Reads the numbers in a test runner's summary.

use crate::TestCounts;
use crate::pattern::Captures;

/// Adds the summary in the group `counts`: numbers, each beside a word that says what it counts.
/// The group `among` is the same, for tests that an earlier line already gave as a total.
/// The group `total` is for a total that stands apart.
pub(crate) fn add(sum: &mut TestCounts, groups: &Captures<'_>) {
    let among = groups.get("among");
    let (mut passed, mut failed, mut skipped, mut total) = (None, 0_u32, 0_u32, 0);
    for part in among.or(groups.get("counts")).unwrap_or_default().split([',', ';', '|']) {
        let part = part.to_ascii_lowercase();
        let words: Vec<_> = part.split(|c: char| !c.is_ascii_alphanumeric()).collect();
        let Some(number) = words.iter().find_map(|word| word.parse::<u32>().ok()) else { continue };
        let says = |stems: &[&str]| {
            words.iter().any(|word| stems.iter().any(|stem| word.starts_with(stem)))
        };
        if says(&["skip", "ignored", "pending", "xfail", "todo", "expected", "incomplete"]) {
            skipped = skipped.saturating_add(number);
        } else if says(&["fail", "error", "timed", "unexpected"]) {
            failed = failed.saturating_add(number);
        } else if says(&["pass", "xpass", "succe"]) {
            passed = Some(number.saturating_add(passed.unwrap_or(0)));
        } else if says(&["test", "run", "total", "example"]) {
            total = number;
        }
    }
    let others = failed.saturating_add(skipped);
    sum.passed = match among {
        Some(_) => sum.passed.saturating_sub(others),
        None => sum.passed.saturating_add(
            passed.unwrap_or(groups.number("total").unwrap_or(total).saturating_sub(others)),
        ),
    };
    sum.failed = sum.failed.saturating_add(failed);
    sum.skipped = sum.skipped.saturating_add(skipped);
}
