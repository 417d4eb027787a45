//! `ados web check`.

use super::node::FRAME;
use crate::Category::*;
use crate::finding::Finding;
use crate::rule::*;

#[rustfmt::skip]
pub(super) const RULES: &[Rule] = &[
    cause("browser", "uncaught exception: |unhandled rejection: |console error: ", r"^(uncaught exception|unhandled rejection|console error): (?<message>((?<code>\w*Error): )?.*)").is(Runtime).read(script),
    cause("browser", "failed request: ", r"^failed request: (?<message>[A-Z]+ \S+: ((?<code>\d{3})\b)?.*)").is(Network).read(request),
    cause("browser", "stuck page: ", r"^stuck page: (?<message>.+)").is(Runtime).read(script),
    wrapper("browser", "web check failed: ", r"^(?<message>web check failed): \d+ problem"),
    boilerplate("web check passed: ", r"^web check passed: "),
];

fn script(finding: &mut Finding<'_>) -> Option<()> {
    finding.take_indented();
    let mut stack = finding.frames(&FRAME);
    // What is still a URL was served by another site.
    stack.retain(|frame| !frame.file.contains("://"));
    finding.set_stack(stack);
    if finding.error.message.contains("does not provide an export") {
        finding.error.category = Import;
    }
    Some(())
}

/// A server that answers was reached, so the fault is not the network's.
fn request(finding: &mut Finding<'_>) -> Option<()> {
    finding.error.category = match finding.error.code.as_deref() {
        Some("404" | "410") => File,
        Some("401" | "403") => Auth,
        Some(_) => Runtime,
        None if finding.error.message.ends_with("ERR_FILE_NOT_FOUND") => File,
        None => Network,
    };
    script(finding)
}
