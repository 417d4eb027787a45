//! rustc, clippy, cargo, the test harness and nextest.

use crate::Category::{self, Compile, Dependency, Import, Lint, Runtime, Syntax, Test};
use crate::Frame;
use crate::finding::{Finding, Role, is_foreign};
use crate::pattern::pattern;
use crate::rule::Rule;

pub(super) const RULES: &[Rule] = &[
    Rule::wrapper("cargo", "error: ", r"^error: (?<message>(could not (compile|document)|aborting due to|(doc)?test failed, to rerun|test run failed|\d+ targets? failed|linking with|failed to run custom build command|process didn't exit successfully).*)"),
    Rule::cause("rustc", "error", r"^error(\[(?<code>E\d+)\])?: (?<message>.+)").is(Compile).read(diagnostic),
    Rule::cause("rustc", ": error", r"^(?<file>\S+\.rs):(?<line>\d+):(?<column>\d+): error(\[(?<code>E\d+)\])?: (?<message>.+)").is(Compile),
    Rule::cause("cargo", "error: ", r"^error: (?<message>(no matching package|failed to (select a version|get|load source|download)).*)").is(Dependency),
    Rule::cause("cargo", " stdout ----", r"^---- (?<test>.+) stdout ----$").is(Test).read(failed_test),
    Rule::cause("rust", "panicked at", r"^thread '.*'( \(\d+\))? panicked at ").is(Runtime).read(panic),
    Rule::mention("cargo", "... FAILED", r"^test (?<test>.+?)( - should panic)? \.\.\. FAILED$"),
    Rule::summary("test result: ", r"^test result: \w+\. (?<counts>.*)"),
];

fn diagnostic(finding: &mut Finding<'_>) -> Option<()> {
    let placed = finding.next().is_some_and(|next| next.body().starts_with("--> "));
    if !placed && finding.error.code.is_none() {
        return None;
    }
    let gutter = pattern!(r"^(-->|:::|\||=|\.\.\.|\d+ +[|+~-]|note: |help: )");
    finding
        .take_while(|line| !line.is_blank() && (line.indent() > 0 || gutter.is_match(line.body())));
    let places = pattern!(r"^(-->|:::) (?<file>.+?):(?<line>\d+):(?<column>\d+)$");
    let own = finding.matches(places).find(|(_, place)| !place.get("file").is_some_and(is_foreign));
    if let Some((at, place)) = own {
        finding.fill(at, &place);
    }
    let is_lint = finding
        .matches(pattern!(r"^= (note: .*(`-D |#\[deny|#\[forbid)|help: .*clippy)"))
        .next()
        .is_some();
    let error = &mut finding.error;
    error.category = match error.code.as_deref() {
        Some("E0432" | "E0433" | "E0463" | "E0583") => Import,
        Some(_) => Compile,
        None if error.file.as_deref().is_some_and(|file| file.ends_with(".toml")) => {
            Category::Config
        }
        None if is_lint => Lint,
        None if pattern!(r"^(expected|unexpected|unterminated|unknown start)|delimiter")
            .is_match(&error.message) =>
        {
            Syntax
        }
        None => Compile,
    };
    Some(())
}

fn failed_test(finding: &mut Finding<'_>) -> Option<()> {
    finding.take_until(pattern!(r"^(---- .+ stdout ----|failures:|successes:|test result: .*)$"));
    finding.error.message = "the test failed".to_owned();
    if read_panic(finding).is_none() {
        let returned = pattern!(r"^(Error|error(\[(?<code>E\d+)\])?|note): (?<message>.+)");
        // `--show-output` prints the same heading for tests that passed.
        finding.fill_from(returned)?;
    }
    Some(())
}

fn panic(finding: &mut Finding<'_>) -> Option<()> {
    let mut ended = false;
    finding.take_while(|line| {
        let belongs = !ended
            && !line.is_blank()
            && !pattern!(r"^(test |thread '|FAILED$|error: )").is_match(line.body());
        ended = line.body().starts_with("note: ");
        belongs
    });
    read_panic(finding);
    // The harness names a test's thread after the test. Under `--nocapture` nothing else does.
    let (_, groups) = finding.matches(pattern!(r"^thread '(?<name>[\w:]+)'")).next().unzip();
    if let Some(name) = groups.and_then(|groups| groups.owned("name")).filter(|name| name != "main")
    {
        finding.error.test = Some(name);
        finding.error.category = Test;
        finding.role = Role::Cause;
    }
    Some(())
}

fn read_panic(finding: &mut Finding<'_>) -> Option<()> {
    let at = finding.fill_from(pattern!(
        r"^thread '.*'(?: \(\d+\))? panicked at (?:'(?<message>.*)', )?(?<file>[^']+?):(?<line>\d+):(?<column>\d+):?$"
    ))?;
    let block = &finding.lines[at..finding.span.end];
    if let [heading, message, rest @ ..] = block
        && heading.text.ends_with(':')
    {
        let sides = rest
            .iter()
            .map(|line| line.body())
            .take_while(|text| text.starts_with("left:") || text.starts_with("right:"));
        finding.error.message =
            std::iter::once(message.body()).chain(sides).collect::<Vec<_>>().join(", ");
        finding.key = at + 1;
    }
    let frames = block.windows(2).filter_map(|pair| {
        let place = pair[1].body().strip_prefix("at ")?;
        let place = pattern!(r"^(\./)?(?<file>.+?):(?<line>\d+)(:\d+)?$").captures(place)?;
        let function = pair[0].body().split_once(": ").map(|(_, name)| name.to_owned());
        Some(Frame { file: place.owned("file")?, line: place.number("line"), function })
    });
    finding.set_stack(frames.collect());
    Some(())
}
