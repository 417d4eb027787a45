//! A patch, for people to read.

use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};

use crate::output::{self, BOLD, safe};

/// Prints a patch: exactly into a pipe or file, where `git apply` may take it, and readably on a terminal.
pub(crate) fn print(patch: &[u8]) -> io::Result<()> {
    if io::stdout().is_terminal() { output::line(readable(patch)) } else { output::exact(patch) }
}

/// Coloured, with control characters made visible, and without the lines that only Git needs.
pub(crate) fn readable(patch: &[u8]) -> String {
    let (text, mut in_hunk) = (String::from_utf8_lossy(patch), false);
    let mut lines = Vec::new();
    for line in text.lines() {
        in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
        let style = match line.as_bytes() {
            _ if line.starts_with("index ") => continue,
            _ if !in_hunk => BOLD,
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            [b'@', ..] => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        // These two name the file again.
        if in_hunk || !(line.starts_with("--- ") || line.starts_with("+++ ")) {
            lines.push(format!("{style}{}{style:#}", safe(line)));
        }
    }
    lines.join("\n")
}
