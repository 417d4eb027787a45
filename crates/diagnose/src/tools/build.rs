//! make, ninja, CMake, meson and configure.

use crate::Category::{Config, File, Syntax};
use crate::rule::Rule;

pub(super) const RULES: &[Rule] = &[
    Rule::cause("make", "*** No ", r"^\S*make(\[\d+\])?: \*\*\* (?<message>No (rule to make|targets).*?)\.?(  Stop\.)?$").is(File),
    Rule::cause("make", "*** ", r"^(?<file>[^:\s]+):(?<line>\d+): \*\*\* (?<message>(missing separator|recipe commences|unterminated|missing 'endif').*?)\.  Stop\.$").is(Syntax),
    Rule::cause("make", "*** ", r"^(?<file>[^:\s]+):(?<line>\d+): \*\*\* (?<message>.*?)\.  Stop\.$").is(Config),
    Rule::wrapper("make", "*** [", r"^\S*make(\[\d+\])?: \*\*\* (?<message>\[((?<file>[^:\s]+):(?<line>\d+): )?.*\] .*)"),
];
