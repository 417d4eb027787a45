//! What is particular to a failure inside an image build: its places, and what progress means.

use std::collections::BTreeMap;
use std::path::Path;

use ados_diagnose::{Diagnosis, DockerfilePlace, Error};
use ados_docker::Build;
use ados_workspace::WrittenLine;

use crate::event::RunResult;
use crate::evidence::relative;

/// Names the failing instruction, and turns the image's paths into this machine's. `command` is
/// empty for a log from elsewhere.
pub(crate) fn place(
    diagnosis: &mut Diagnosis,
    command: &str,
    cwd: &Path,
    tool_env: &BTreeMap<String, String>,
) {
    let Some(build) = Build::find(diagnosis, command, cwd, tool_env) else { return };
    let shown = |path: &Path| Some(relative(path, cwd)?.to_str()?.to_owned());
    let Some(file) = shown(&build.invocation.file) else { return };
    diagnosis.map_paths(|logged| shown(&build.source_of(logged).filter(|it| it.is_file())?));
    let line = build.instruction().line() as u32;
    if let Some(root) = diagnosis.errors.first_mut()
        && root.file.is_none()
        && root.test.is_none()
    {
        (root.file, root.line, root.column) = (Some(file.clone()), Some(line), None);
    }
    // Those passed in an earlier step, which the next build will take from the cache.
    diagnosis.tests.take_if(|tests| tests.failed == 0);
    let (instruction, instructions) =
        (build.failed as u32 + 1, build.dockerfile.instructions.len() as u32);
    diagnosis.dockerfile = Some(DockerfilePlace { file, line, instruction, instructions });
}

/// Whether a build now gets past the instruction that failed. Instructions may have been added on
/// either side of it, so the new one must be both further from the start and nearer to the end.
pub(crate) fn got_further(before: &RunResult, after: &RunResult) -> bool {
    let left = |place: &DockerfilePlace| place.instructions - place.instruction;
    let places = before.diagnosis.dockerfile.as_ref().zip(after.diagnosis.dockerfile.as_ref());
    places.is_some_and(|(was, is)| {
        was.file == is.file && is.instruction > was.instruction && left(is) < left(was)
    })
}

/// An instruction holds many commands and all their errors have its line, so an edit there is to
/// blame only for an error that names something which it wrote.
pub(crate) fn is_to_blame(line: &WrittenLine, error: &Error) -> bool {
    let is_break = |c: char| !c.is_alphanumeric() && !"_-.".contains(c);
    let written = String::from_utf8_lossy(&line.text[line.new.clone()]);
    let named: Vec<&str> = error.message.split(is_break).filter(|word| word.len() > 2).collect();
    written.split(is_break).any(|word| named.contains(&word))
}
