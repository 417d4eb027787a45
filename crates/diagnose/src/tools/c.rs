//! gcc, clang, the linkers and the sanitizers.

use crate::Category::{Compile, Import, Link, Lint, Syntax};
use crate::finding::Finding;
use crate::pattern::pattern;
use crate::rule::Rule;

pub(super) const RULES: &[Rule] = &[
    Rule::wrapper("ld", "error: ", r"error: (?<message>(ld returned \d+ exit status|linker command failed).*)").is(Link),
    Rule::cause("cc", "error: ", r"^(?<file>([A-Z]:)?[^:]+):(?<line>\d+):((?<column>\d+):)? (fatal )?error: (?<message>.+?)( \[(?<code>-[Wf][^\]]+)\])?$").is(Compile).read(diagnostic),
    Rule::cause("ld", "undefined reference", r"^(= note: )?(\S*\bld(\.\w+)?: )?((?<file>[^:\s]+):((?<line>\d+)|\(\S+\)): )?(.*: )?(?<message>undefined reference to .+)").is(Link).read(in_function),
    Rule::cause("ld", "multiple definition", r"(?<message>multiple definition of [^;]+)").is(Link).read(in_function),
    Rule::cause("ld", "ld", r"^(= note: )?(\S*[/-])?(ld(\.\w+)?|lld): (error: )?(?<message>(cannot (find|open)|unable to find|undefined symbol|duplicate symbol|library not found).*)").is(Link),
    Rule::cause("cc", "error: ", r"^(\S*[/-])?(gcc|g\+\+|cc|c\+\+|cc1|cc1plus|clang|clang\+\+)(-[\d.]+)?: (fatal )?error: (?<message>.+)"),
];

fn diagnostic(finding: &mut Finding<'_>) -> Option<()> {
    let context = pattern!(
        r"^(In file included from|from \S+:\d|\S+: (In|At) |\S+:\d+:\d+: +(required|in) )"
    );
    finding.take_back(12, |line| context.is_match(line.body()));
    let indent = finding.lines[finding.key].indent();
    let follows = pattern!(r"^([^:]+:\d+:(\d+:)? note: |fix-it:|\d+ \||\+\+\+ \||[~^][~^ ]*$)");
    finding.take_while(|line| line.indent() > indent || follows.is_match(line.body()));
    let error = &mut finding.error;
    if pattern!(r"No such file or directory$|file not found$").is_match(&error.message) {
        error.category = Import;
    } else if pattern!(r"^(expected|stray|missing terminating|unterminated) ")
        .is_match(&error.message)
    {
        error.category = Syntax;
    } else if error.code.as_deref().is_some_and(|code| code.contains("unused")) {
        error.category = Lint;
    }
    Some(())
}

fn in_function(finding: &mut Finding<'_>) -> Option<()> {
    finding.take_back(1, |line| line.text.contains("n function "));
    Some(())
}
