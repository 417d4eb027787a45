//! The stacks that Python's `faulthandler` writes.

use crate::Snapshot;
use crate::snapshot::{Frame, Thread, source_around};

pub(super) fn parse(text: &str, pid: i32) -> Option<Snapshot> {
    let mut threads: Vec<Thread> = Vec::new();
    for line in text.lines() {
        if let Some(name) = line.strip_suffix(" (most recent call first):") {
            threads.push(Thread { name: name.into(), frames: Vec::new() });
        } else if let Some((thread, frame)) = threads.last_mut().zip(frame(line)) {
            thread.frames.push(frame);
        }
    }
    // It lists the newest first.
    threads.reverse();
    (!threads.is_empty()).then(|| Snapshot {
        message: "inside C code, where its locals can't be read".into(),
        pid: pid.try_into().ok(),
        threads,
        ..Snapshot::default()
    })
}

fn frame(line: &str) -> Option<Frame> {
    let (file, rest) = line.strip_prefix("  File \"")?.rsplit_once("\", line ")?;
    let (number, function) = rest.split_once(" in ")?;
    let line = number.parse().ok()?;
    Some(Frame {
        function: function.into(),
        file: Some(file.into()),
        line: Some(line),
        library: file.contains("/lib/python3") || file.starts_with("<frozen "),
        source: source_around(file, line),
        locals: Vec::new(),
    })
}
