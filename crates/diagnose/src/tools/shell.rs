//! The shell, the kernel's signals, and wording that many programs share.

use crate::Category::{Crash, Dependency, Syntax};
use crate::rule::Rule;

pub(super) const RULES: &[Rule] = &[
    Rule::cause("sh", "not found", r"^((\S*/)?(ba|da|z|a)?sh: |(?<file>[^:]+): )?((line )?(?<line>\d+): )?(?<message>[^:\s]+: command not found)$").is(Dependency),
    Rule::cause("sh", ": not found", r"^((\S*/)?(ba|da|z|a)?sh|(?<file>[^:]+)): ((line )?(?<line>\d+): )?(exec: )?(?<message>[^:\s]+: not found)$").is(Dependency),
    Rule::cause("sh", "yntax error", r"^((\S*/)?(ba|da|z|a)?sh(: -c)?|(?<file>[^:]+)): (line )?(?<line>\d+): (?<message>[sS]yntax error.*)").is(Syntax),
    Rule::cause("sh", ": ", r"^((\S*/)?(ba|da|z|a)?sh:( (line )?\d+:)?|(?<file>[^:]+): (line )?(?<line>\d+):) (?<message>.*(Permission denied|No such file or directory|unbound variable|parameter not set|bad interpreter.*|[bB]ad substitution|required file not found))$"),
    Rule::cause("sh", "Segmentation fault", r"(^|\d )(?<message>Segmentation fault)").is(Crash),
    Rule::suspect("", "rror: ", r"^([\w./-]+: )?([fF]atal )?[eE]rror: (?<message>.+)"),
    Rule::suspect("", "No such file or directory", r": No such file or directory"),
    Rule::suspect("", "Permission denied", r": Permission denied"),
];
