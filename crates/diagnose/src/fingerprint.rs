//! Names an error by what stays the same from one run to the next.

use crate::pattern::pattern;
use crate::{Error, Frame};

/// `file` is the error's file as [`portable_file`] gives it, or a longer form of that.
pub(crate) fn fingerprint(error: &Error, file: &str) -> String {
    let own_frame = error.stack.iter().find(|frame| !frame.is_foreign());
    // A Rust stack is printed only on request, so it must not count.
    let function =
        own_frame.filter(|_| !file.ends_with(".rs")).and_then(|frame| frame.function.as_deref());
    let message = steady(&error.message);
    let test = error.test.as_deref().map(steady_test);
    let parts = [
        error.tool.as_deref(),
        error.code.as_deref(),
        Some(&message),
        Some(file),
        function,
        test.as_deref(),
    ];
    let bytes = parts.into_iter().flat_map(|part| part.unwrap_or_default().bytes().chain([0]));
    format!("{:016x}", hash(bytes))
}

/// The part of the error's file that doesn't depend on where the project is: a relative path
/// whole, and an absolute one from the folder that all the user's frames share.
pub(crate) fn portable_file(error: &Error) -> &str {
    let file = error.file.as_deref().unwrap_or_default();
    if !is_absolute(file) {
        return file.trim_start_matches(['.', '/']);
    }
    let others =
        || error.stack.iter().filter(|frame| !frame.is_foreign() && is_absolute(&frame.file));
    let is_shared =
        |end: &usize| others().all(|frame: &Frame| frame.file.starts_with(&file[..*end]));
    let mut folders = file.rmatch_indices(['/', '\\']).map(|(at, _)| at + 1);
    let name = folders.clone().next().unwrap_or(0);
    &file[folders.find(is_shared).filter(|&end| end > 1).unwrap_or(name)..]
}

fn is_absolute(file: &str) -> bool {
    file.starts_with('/') || file.get(1..2) == Some(":")
}

/// `text` without folders, places, times, addresses, ids and temporary names.
fn steady(text: &str) -> String {
    let text = pattern!(r#"(^|[\s'"`(=\[]|file://)([A-Z]:)?([/\\][^/\\\s'"`:]+)*[/\\]"#)
        .replace_all(text, "$1");
    // The locale picks the quotation marks.
    let text = text.replace(['‘', '’'], "'");
    if !text.contains("tmp") && !text.contains(|c: char| c.is_ascii_digit()) {
        return text;
    }
    pattern!(concat!(
        r"\b0x[0-9a-fA-F]+|\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{12,}\b",
        r"|@[0-9a-f]{6,8}\b|' \(\d+\)|\b(\d+h)?\d+m[\d.]+s\b|\b[\d.]+ ?(ns|us|µs)\b",
        r"|\btmp[\w.-]{6,}|\bcc\w{6}\.[os]\b|\d{4}-\d\d-\d\dT?|\d+(:\d+)+(\.\d+)?|:\d+\b",
        r"|(?i:\b(line|column|pid|port|process|thread)[ =]?\d+)|\b\d+(\.\d+)? ?(ms|s|sec|seconds)\b|\b\d{4,}\b",
    ))
    .replace_all(&text, "#")
}

/// A documentation test's name holds its line.
fn steady_test(name: &str) -> String {
    name.split(" (line ").next().unwrap_or(name).to_owned()
}

/// A hash that is the same for lines that differ only in numbers, hexadecimal ids and spacing.
pub(crate) fn shape(line: &[u8]) -> u64 {
    hash(line.iter().copied().filter(|byte| !matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b' ')))
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
pub(crate) fn hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
