//! javac and the JVM.

use crate::Category::{Compile, Import, Runtime, Syntax};
use crate::finding::Finding;
use crate::pattern::pattern;
use crate::rule::Rule;

pub(super) const RULES: &[Rule] = &[
    Rule::cause("javac", ".java:", r"^(?<file>.+\.java):(?<line>\d+): error: (?<message>.+)")
        .is(Compile)
        .read(diagnostic),
    Rule::cause(
        "java",
        "Exception in thread",
        r#"^Exception in thread ".*?" (?<message>([\w$]+\.)*(?<code>[\w$]+).*)"#,
    )
    .is(Runtime)
    .read(exception),
];

fn diagnostic(finding: &mut Finding<'_>) -> Option<()> {
    if let Some(caret) = finding.lines.get(finding.key + 2).filter(|line| line.body() == "^") {
        finding.error.column = u32::try_from(caret.indent() + 1).ok();
        finding.span.end += 2;
    }
    finding.take_indented();
    // "cannot find symbol" alone would make all missing names one error.
    if let Some((_, groups)) = finding.matches(pattern!(r"^symbol *: +(?<symbol>.+)")).next() {
        finding.error.message += &format!(": {}", groups.get("symbol")?);
    }
    let error = &mut finding.error;
    if pattern!(r"^package .* does not exist").is_match(&error.message) {
        error.category = Import;
    } else if pattern!(r" expected$|^(illegal start|reached end of file|unclosed|not a statement)")
        .is_match(&error.message)
    {
        error.category = Syntax;
    }
    Some(())
}

fn exception(finding: &mut Finding<'_>) -> Option<()> {
    finding.take_while(|line| {
        pattern!(r"^(at |Caused by: |Suppressed: |\.\.\. \d+ )").is_match(line.body())
    });
    let frame = pattern!(r"^at (\S+/)?(?<function>[^(\s]+)\((?<file>[^:)]+):(?<line>\d+)\)");
    finding.set_stack(finding.frames(frame));
    Some(())
}
