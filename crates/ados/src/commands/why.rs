//! `ados why`: the diagnosis of a session, a file or a pipe.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ados_diagnose::{Diagnosis, Options, Reader};
use ados_repair::evidence;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::context::Context;
use crate::error::{CliError, Result};
use crate::output;

const GZIP: &[u8] = b"\x1f\x8b";
/// How other packed logs start, and what unpacks each. Read as text, they would seem to be clean.
const PACKED: &[(&[u8], &str, &str)] = &[
    (b"PK\x03\x04", "zip", "unzip -p"),
    (b"\xfd7zXZ", "xz", "xzcat"),
    (b"\x28\xb5\x2f\xfd", "zstd", "zstdcat"),
    (b"BZh9", "bzip2", "bzcat"),
];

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
        Some("-") => of_log("standard input", Ok(io::stdin().lock()), budget, context)?,
        Some(id) if is_session(id, context) => of_session(id, budget, context)?,
        _ => of_log(&source.display().to_string(), File::open(&source), budget, context)?,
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

fn of_log(
    name: &str,
    log: io::Result<impl Read>,
    budget: usize,
    context: &Context,
) -> Result<Diagnosis> {
    let unreadable = |error: io::Error| {
        CliError::new(format!("cannot read {name}: {error}"))
            .with_hint("give a whole log file, a session from `ados ls`, or `-` for standard input")
    };
    let mut log = log.map_err(unreadable)?;
    let mut start = Vec::new();
    log.by_ref().take(8).read_to_end(&mut start).map_err(unreadable)?;
    if let Some((_, format, unpack)) = PACKED.iter().find(|(magic, ..)| start.starts_with(magic)) {
        return Err(CliError::new(format!(
            "{name} is packed with {format}, and only gzip is read"
        ))
        .with_hint(format!("unpack it: {unpack} FILE | ados why")));
    }
    if start.is_empty() {
        output::note(format_args!(
            "{} is empty; was the command's stderr kept (2>&1)?",
            output::safe(name)
        ));
    }

    let mut reader = Reader::new(Options { budget, failed: None });
    let log = start.as_slice().chain(log);
    match start.starts_with(GZIP) {
        true => feed(&mut reader, MultiGzDecoder::new(log)),
        false => feed(&mut reader, log),
    }
    .map_err(unreadable)?;
    let mut diagnosis = reader.finish();
    evidence::locate_files(&mut diagnosis, &context.project, &context.cwd);
    Ok(diagnosis)
}

/// UTF-16 with a byte order mark becomes UTF-8. All else passes unchanged.
fn feed(reader: &mut Reader, log: impl Read) -> io::Result<()> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(log);
    let mut buffer = vec![0; 64 << 10];
    while let count @ 1.. = text.read(&mut buffer)? {
        reader.feed(&buffer[..count]);
    }
    Ok(())
}
