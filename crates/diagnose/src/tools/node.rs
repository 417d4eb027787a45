//! Node.js.

use crate::Category::Runtime;
use crate::finding::Finding;
use crate::pattern::pattern;
use crate::rule::Rule;

pub(super) const RULES: &[Rule] =
    &[Rule::cause("node", "Error", r"^(Uncaught )?(?<message>(?<code>\w*Error)( \[\w+\])?: .*)")
        .is(Runtime)
        .read(exception)];

fn exception(finding: &mut Finding<'_>) -> Option<()> {
    let mut after = finding.lines[finding.span.end..].iter().take(12);
    finding.span.end +=
        after.position(|line| line.indent() > 0 && line.body().starts_with("at "))?;
    finding.take_indented();
    // An uncaught exception is preceded by its place, the line of source and a caret.
    let place = pattern!(r"^(file://)?(?<file>\S.*\.[cm]?[jt]sx?):(?<line>\d+)$");
    for at in finding.key.saturating_sub(5)..finding.key {
        if let Some(groups) = place.captures(finding.lines[at].body()) {
            finding.span.start = at;
            finding.fill(at, &groups);
        }
    }
    let frame = pattern!(
        r"^at (async )?((?<function>.+?) \()?(file://)?(?<file>[^()]+?):(?<line>\d+):\d+\)?( \{)?$"
    );
    finding.set_stack(finding.frames(frame));
    Some(())
}
