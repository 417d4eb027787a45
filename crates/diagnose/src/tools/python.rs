//! Python's tracebacks, and unittest.

use crate::Category::{Import, Runtime, Syntax, Test};
use crate::finding::Finding;
use crate::pattern::{Pattern, pattern};
use crate::rule::Rule;

pub(super) const RULES: &[Rule] = &[
    Rule::cause("python", "Traceback (most", r"Traceback \(most recent call last\):$")
        .is(Runtime)
        .read(traceback),
    Rule::cause("python", "File \"", r#"^File ".+", line \d+$"#).is(Syntax).read(syntax_error),
    Rule::cause("python", "No module named", r"^\S*python[\d.]*: (?<message>No module named .+)")
        .is(Import),
    Rule::cause("unittest", "FAIL: ", r"^FAIL: \w+ \([\w.]+\)").is(Test).read(failed_test),
    Rule::cause("unittest", "ERROR: ", r"^ERROR: \w+ \([\w.]+\)").is(Test).read(failed_test),
    Rule::summary("Ran ", r"^Ran (?<total>\d+) tests? in [\d.]+s$"),
];

pub(super) static FRAME: Pattern =
    Pattern::new(r#"^(E +|\| +)?File "(?<file>.+)", line (?<line>\d+)(, in (?<function>.+))?$"#);
static EXCEPTION: Pattern =
    Pattern::new(r"^(\| )?(?<message>([\w<>]+\.)*(?<code>[A-Za-z_]\w*)(:.*)?)$");

/// Reads a chain of tracebacks as one error: the exception that ended the program.
fn traceback(finding: &mut Finding<'_>) -> Option<()> {
    let mut last = finding.span.start;
    loop {
        take_exception(finding, finding.lines[last].indent());
        let mut after = finding.lines[finding.span.end..].iter().take(12).map(|line| line.body());
        let link = after.position(|text| {
            text.starts_with("During handling of the above")
                || text.starts_with("The above exception was")
        });
        let heading = link.map(|link| finding.span.end + link + 2);
        match heading.filter(|&at| {
            finding.lines.get(at).is_some_and(|line| line.text.contains("Traceback (most"))
        }) {
            Some(heading) => (last, finding.span.end) = (heading, heading + 1),
            None => break,
        }
    }
    let start = std::mem::replace(&mut finding.span.start, last);
    set_stack(finding);
    finding.span.start = start;
    Some(())
}

/// A file that doesn't compile is reported without the `Traceback` heading.
fn syntax_error(finding: &mut Finding<'_>) -> Option<()> {
    take_exception(finding, finding.first().indent().checked_sub(2)?)?;
    set_stack(finding);
    Some(())
}

fn take_exception(finding: &mut Finding<'_>, indent: usize) -> Option<()> {
    finding.take_while(|line| {
        line.indent() > indent || line.is_blank() || line.body().starts_with("|  ")
    });
    let groups = EXCEPTION.captures(finding.next()?.body())?;
    finding.fill(finding.span.end, &groups);
    finding.span.end += 1;
    Some(())
}

fn set_stack(finding: &mut Finding<'_>) {
    let mut stack = finding.frames(&FRAME);
    stack.reverse();
    finding.set_stack(stack);
}

fn failed_test(finding: &mut Finding<'_>) -> Option<()> {
    let heading = pattern!(r"^\w+: (?<method>\w+) \((?<class>[\w.]+)\)(?<case>.*)");
    let groups = heading.captures(finding.first().body())?;
    let (method, class) = (groups.get("method")?, groups.get("class")?);
    // Since Python 3.11 the brackets hold the method too.
    let class = class.strip_suffix(&format!(".{method}")).unwrap_or(class);
    if class.ends_with("._FailedTest") {
        finding.error.category = Runtime;
    } else {
        finding.error.test = Some(format!("{class}.{method}{}", groups.get("case").unwrap_or("")));
    }
    let mut rules = 0;
    finding.take_while(|line| {
        rules += usize::from(line.text.starts_with("----------------------------------------"));
        rules < 2 && !line.text.starts_with("========================================")
    });
    let whole = finding.span.clone();
    if let Some((at, _)) = finding.matches(pattern!(r"^Traceback \(most")).next() {
        finding.span = at..at + 1;
        traceback(finding);
    }
    finding.span = whole;
    Some(())
}
