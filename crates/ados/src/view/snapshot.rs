//! Snapshots, as `why` and `debug hold` show them.

use std::path::Path;

use ados_debug::Snapshot;
use ados_debug::snapshot::Frame;

use super::place::{WIDEST_NAME, local_lines, source_lines};
use crate::output::{brief, count, safe};

/// Of a thread's frames, when several snapshots must share little room.
const MOST_FRAMES: usize = 12;

/// Every frame of every thread.
pub(crate) fn threads(snapshot: &Snapshot, cwd: &Path) -> String {
    lines(snapshot, cwd, usize::MAX).join("\n")
}

/// As many as fit in `room` bytes, each after an empty line. Says what it left out.
pub(crate) fn evidence(snapshots: &[Snapshot], cwd: &Path, room: usize) -> String {
    const LAST_WORDS: usize = 60;
    let mut text = String::new();
    for (number, snapshot) in snapshots.iter().enumerate() {
        let test = snapshot.test.as_ref().map(|test| format!(" in {test}")).unwrap_or_default();
        let title = format!("\nstack and locals{}: {}", safe(&test), safe(&snapshot.message));
        let whole = [vec![title], lines(snapshot, cwd, MOST_FRAMES)].concat();
        let mut size = text.len() + LAST_WORDS;
        let fits = |line: &&String| {
            size += line.len() + 1;
            size <= room
        };
        let shown = whole.iter().take_while(fits).count();
        // Half of the first is worth having, and half of a later one is noise.
        if shown == whole.len() || number == 0 {
            text.extend(whole[..shown].iter().map(|line| format!("{line}\n")));
        }
        if shown < whole.len() {
            if room >= LAST_WORDS {
                let rest = count(snapshots.len() - number, "snapshot");
                text += &format!("[{rest} cut; a larger --budget shows more]\n");
            }
            break;
        }
    }
    text
}

fn lines(snapshot: &Snapshot, cwd: &Path, most_frames: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for thread in &snapshot.threads {
        if snapshot.threads.len() > 1 {
            lines.push(format!("[{}]", brief(&thread.name, WIDEST_NAME)));
        }
        let (mut previous, mut shown): (Option<&Frame>, _) = (None, 0);
        for (number, frame) in thread.frames.iter().enumerate() {
            let is_dull = previous.is_some_and(|previous| {
                let is_repeat = (&previous.file, previous.line) == (&frame.file, frame.line);
                frame.locals.is_empty() && (is_repeat || previous.library && frame.library)
            });
            if !is_dull && shown < most_frames {
                lines.extend(frame_lines(number, frame, previous, cwd));
                shown += 1;
            } else if lines.last().is_none_or(|last| last != "…") {
                lines.push("…".into());
            }
            previous = Some(frame);
        }
    }
    lines
}

fn frame_lines(number: usize, frame: &Frame, previous: Option<&Frame>, cwd: &Path) -> Vec<String> {
    let place = frame.file.as_deref().map(Path::new).map(|file| {
        let line = frame.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!(" at {}{line}", safe(&file.strip_prefix(cwd).unwrap_or(file).to_string_lossy()))
    });
    let function = brief(&frame.function, WIDEST_NAME);
    let mut lines = vec![format!("#{number} {function}{}", place.unwrap_or_default())];
    let is_repeat = previous.is_some_and(|previous| previous.source == frame.source);
    if !is_repeat && (!frame.library || !frame.locals.is_empty()) {
        lines.extend(source_lines(&frame.source, frame.line.unwrap_or(0)));
    }
    lines.extend(local_lines(&frame.locals));
    lines
}
