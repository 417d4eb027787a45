//! `ados why`: the diagnosis of a session, a file or a pipe.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ados_diagnose::{Diagnosis, Options};
use ados_repair::evidence;

use crate::context::Context;
use crate::error::Result;
use crate::{log_file, output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A session, a log file, or `-` for standard input; by default a pipe, or else `last`
    #[arg(value_name = "ID | FILE | -")]
    source: Option<PathBuf>,
    /// The most bytes to print
    #[arg(long, value_name = "BYTES", default_value_t = Options::default().budget)]
    budget: usize,
}

pub(crate) fn run(Args { source, budget }: Args, context: &Context) -> Result<ExitCode> {
    let source = source.unwrap_or_else(|| if is_input_redirected() { "-" } else { "last" }.into());
    let diagnosis = match source.to_str() {
        Some(id) if id != "-" && is_session(id, context) => of_session(id, budget, context)?,
        _ => log_file::diagnose(&source, budget, context)?,
    };
    match context.json {
        true => output::json(&diagnosis)?,
        false => output::exact(diagnosis.render(budget).as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A terminal is a character device, and so is the `/dev/null` that agents give their commands.
fn is_input_redirected() -> bool {
    let input = io::stdin().as_fd().try_clone_to_owned().map(File::from);
    input.and_then(|input| input.metadata()).is_ok_and(|about| !about.file_type().is_char_device())
}

/// A file wins over a session of the same name, and a folder doesn't. A word that is neither is
/// reported as whichever it looks like.
fn is_session(word: &str, context: &Context) -> bool {
    let path = Path::new(word);
    if word.contains('/') || path.exists() && !path.is_dir() {
        return false;
    }
    !(word.contains('.') || path.is_dir()) || context.session(word).is_ok()
}

fn of_session(id: &str, budget: usize, context: &Context) -> Result<Diagnosis> {
    let sessions = context.sessions()?;
    let run = evidence::telling_run(sessions, context.session(id)?)?;
    if !run.status.state.has_ended() {
        output::note(format_args!("session {} has not ended; this is its log so far", run.id));
    }
    Ok(evidence::diagnose_run(sessions, &run, budget)?)
}
