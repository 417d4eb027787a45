//! Ruby, PHP, Perl and Elixir, with their test runners.

use crate::Category::*;
use crate::finding::Finding;
use crate::pattern::pattern;
use crate::rule::*;

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    cause("ruby", ":in `|:in '", r"^(?<file>[^:]+):(?<line>\d+):in [`'].+?': (?<message>.+ \((?<code>[A-Z][\w:]*)\))$").is(Runtime).read(ruby),
    cause("minitest", ") Failure:|) Error:", r"^\d+\) (Failure|Error):$").is(Test).read(minitest),
    cause("phpunit", "::test", r"^\d+\) (?<test>[\w\\]+::test.*)").is(Test).read(phpunit),
    cause("exunit", ") test |) doctest ", r"^\d+\) (?<test>(doc)?test .+ \([\w.]+\))$").is(Test).read(exunit),
    cause("rspec", ") ", r"^\d+\) (?<test>.+)").is(Test).read(rspec),
    summary(" example", r"^(?<counts>\d+ examples?, \d+ failures?.*)"),
    summary(" assertions, ", r"^(?<counts>\d+ (runs|tests), \d+ assertions, .*)"),
    summary(" failure", r"^(\d+ doctests?, )?(?<counts>\d+ tests?, \d+ failures?.*)"),
    summary("Assertions: |OK (", r"^(OK \()?(?<counts>Tests: \d+, Assertions: .*|\d+ tests?, \d+ assertions?)"),
    wrapper("rake", "rake aborted", r"^rake aborted!$"),
    cause("bundler", "Could not find|Bundler could not|requires Ruby|Your Ruby version|error occurred while installing",
        r"^(Could not find (gem '|\S+ in (any of the sources|locally))|Bundler could not find|\S+ requires Ruby version|Your Ruby version is)").is(Dependency).indented(),
    cause("php", "error: ", r"^(PHP )?(Fatal|Parse) error: +(?<message>.+) in (?<file>\S+\.php)( on line |:)(?<line>\d+)$").is(Runtime),
    cause("perl", "Can't locate ", r"^(?<message>Can't locate \S+ in @INC).* at (?<file>\S+) line (?<line>\d+)\.$").is(Import),
    cause("elixir", "** (", r"^\*\* \((?<code>[\w.]+)\) (?<message>.+)").is(Runtime).indented(),
];

fn ruby(finding: &mut Finding<'_>) -> Option<()> {
    finding.take_indented_paragraphs();
    let frame = pattern!(r"^(from )?(?<file>[^:]+):(?<line>\d+):in [`'](?<function>.+?)'");
    finding.set_stack(finding.frames(frame));
    Some(())
}

fn minitest(finding: &mut Finding<'_>) -> Option<()> {
    finding.take_while(|line| !line.is_blank());
    finding.key =
        finding.fill_from(pattern!(r"^(?<test>\S+#.+?)( \[(?<file>.+):(?<line>\d+)\])?:$"))?;
    finding.message_from_next()?;
    if let Some((at, _)) = finding.matches(pattern!(r"^Actual: ")).next() {
        finding.error.message += &format!(", {}", finding.lines[at].body());
    }
    Some(())
}

fn phpunit(finding: &mut Finding<'_>) -> Option<()> {
    // Skipped and risky tests are listed in the same way.
    let mut before = finding.lines[..finding.key].iter().rev().take(500);
    let heading = before.find(|line| line.text.starts_with("There w"))?;
    if !heading.text.contains("failure") && !heading.text.contains("error") {
        return None;
    }
    finding.take_until(pattern!(r"^(\d+\) |--$|FAILURES!|ERRORS!|There w|Tests: )"));
    finding.set_stack(finding.frames(pattern!(r"^(?<file>\S+\.php):(?<line>\d+)$")));
    finding.message_from_next()
}

fn exunit(finding: &mut Finding<'_>) -> Option<()> {
    finding.take_indented_paragraphs();
    finding.key = finding.fill_from(pattern!(r"^(?<file>\S+\.exs?):(?<line>\d+)$"))?;
    finding.message_from_next()
}

fn rspec(finding: &mut Finding<'_>) -> Option<()> {
    finding.take_indented_paragraphs();
    finding.fill_from(pattern!(r"^(?<message>Failure/Error:.*)"))?;
    finding.set_stack(
        finding.frames(pattern!(r"^# (?<file>[^:]+):(?<line>\d+)(:in [`'](?<function>.+)')?")),
    );
    Some(())
}
