//! From a run's log to a diagnosis whose files are the project's.

use std::io;
use std::path::{Path, PathBuf};

use ados_diagnose::{Diagnosis, Options, Reader};
use ados_session::Sessions;
use ados_session::log::{Chunk, LogReader};
use ados_store::{Reason, Session, State};
use ados_workspace::{Locator, Project};

/// Diagnoses what the run has printed since its latest start, with the marked secrets masked.
pub fn diagnose_run(sessions: &Sessions, run: &Session, budget: usize) -> io::Result<Diagnosis> {
    let failed = run.status.state.has_ended().then_some(run.status.state == State::Failed);
    let mut reader = Reader::new(Options { budget, failed });
    let mut log = LogReader::new(&sessions.folder(run), run.status.log_start).masked()?;
    while let Some(chunk) = log.next_chunk()? {
        match chunk {
            Chunk::Bytes(bytes) => reader.feed(bytes),
            Chunk::Gap(length) => reader
                .feed(format!("\n[ados: {length} bytes of output were not kept]\n").as_bytes()),
        }
    }
    if let Some(ending) = ending(run) {
        reader.feed(format!("\nados: {ending}\n").as_bytes());
    }
    let mut diagnosis = reader.finish();
    locate_files(&mut diagnosis, &Project::find(&run.cwd), &run.cwd);
    Ok(diagnosis)
}

/// Rewrites the files that are in the project as paths from `cwd`.
pub fn locate_files(diagnosis: &mut Diagnosis, project: &Project, cwd: &Path) {
    let mut locator = Locator::new(project, cwd);
    diagnosis.map_paths(|logged| Some(relative(&locator.locate(logged)?, cwd)?.to_str()?.into()));
}

/// How a run ended, where its own output can't say. A shell would print the same.
fn ending(run: &Session) -> Option<String> {
    match (run.status.reason?, run.status.signal) {
        (Reason::Timeout, _) => Some("error: the command timed out".into()),
        (Reason::Signal, Some(signal)) => Some(format!(
            "error: the command was terminated by {}",
            ados_session::signal_name(signal)
        )),
        _ => None,
    }
}

fn relative(path: &Path, from: &Path) -> Option<PathBuf> {
    from.ancestors().enumerate().find_map(|(levels, ancestor)| {
        Some(
            PathBuf::from_iter(std::iter::repeat_n("..", levels))
                .join(path.strip_prefix(ancestor).ok()?),
        )
    })
}

/// The run that shows why a session failed: itself, or for a repair its first.
pub fn telling_run(sessions: &Sessions, session: Session) -> ados_session::Result<Session> {
    Ok(sessions.runs_of(&session)?.into_iter().next().unwrap_or(session))
}
