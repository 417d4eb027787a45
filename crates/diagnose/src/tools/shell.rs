//! The shell, and the signals that it reports.

use crate::Category::*;
use crate::finding::Finding;
use crate::pattern::pattern;
use crate::rule::*;

/// A message after the name of the script or shell, and perhaps a line.
macro_rules! said {
    ($message:literal) => {
        concat!(r"^(?<file>[^:]+): (-c: )?((line )?(?<line>\d+): )?(exec: |eval: )?", $message)
    };
}

/// The shell's report of a child's death.
macro_rules! died {
    ($how:literal) => {
        concat!(
            r"^((?<file>[^:]+): line (?<line>\d+): +\d+ )?(?<message>",
            $how,
            r")( +\(core dumped\)|$|  )"
        )
    };
}

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    cause("sh", "not found", said!(r"(?<message>(\.: )?[^:\s]+: (command )?not found|command not found: .+)$")).is(Dependency).read(shell),
    cause("sh", "env: ", r"^(\S*/)?env: (?<message>.+: No such file or directory)$").is(Dependency),
    cause("sh", "yntax error|unexpected EOF", said!(r"(?<message>([sS]yntax error|unexpected EOF).*)")).is(Syntax).read(shell),
    cause("sh", "Permission denied|No such file|unbound variable|parameter not set|ad substitution|required file not|can't cd|Exec format",
        said!(r"(?<message>.*(Permission denied|No such file or directory|unbound variable|parameter not set|[bB]ad substitution|required file not found|can't cd to .*|Exec format error))$"))
        .read(shell),
    cause("sh", "Illegal option|unexpected operator|[: missing|nonexistent|cannot open|bad variable name|parameter null",
        said!(r"(?<message>\w+: Illegal option.*|\[: (.*: unexpected operator|missing .*)|cannot create .*: Directory nonexistent|(\.: )?cannot open .*: No such file|.*: bad variable name|\w+: parameter null or not set)$"))
        .read(shell),
    // What `${NAME:?message}` prints.
    suspect("sh", ".sh: ", r"^(?<file>[^:]+\.sh): (line )?(?<line>\d+): (?<message>[A-Z][A-Z\d_]+: .+)").is(Config),
    cause("sh", "Segmentation fault|Bus error|Illegal instruction|Floating point exception",
        died!("Segmentation fault|Bus error|Illegal instruction|Floating point exception")).is(Crash).read(script),
    // Whatever aborts has usually said why.
    wrapper("sh", "Aborted", died!("Aborted")).is(Crash).read(script),
    // The kernel sends SIGKILL when memory runs out, and little else does.
    cause("sh", "Killed", died!("Killed")).is(Memory).read(script),
];

/// Any program starts a message with its name. It is a shell if it says so, or gives a line.
fn shell(finding: &mut Finding<'_>) -> Option<()> {
    let has_line = finding.error.line.is_some();
    script(finding);
    (has_line || finding.error.file.is_none()).then_some(())
}

/// A shell's own name, or a line of its `-c` text, is no place.
fn script(finding: &mut Finding<'_>) -> Option<()> {
    let is_shell =
        |name: &mut String| pattern!(r"^(\S*/|-)?((ba|da|z|a|k)?sh|ados)$").is_match(name);
    if finding.error.file.take_if(is_shell).is_some() {
        finding.error.line = None;
    }
    Some(())
}
