use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;

use ados_diagnose::{Diagnosis, Options, Reader};
use ados_repair::evidence;

use crate::context::Context;
use crate::error::Result;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A session, a log file, or `-` for standard input; by default a pipe, or else `last`
    #[arg(value_name = "ID | FILE | -")]
    source: Option<String>,
    /// The most bytes to print
    #[arg(long, value_name = "BYTES", default_value_t = Options::default().budget)]
    budget: usize,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let diagnosis = match args.source.as_deref().unwrap_or(if io::stdin().is_terminal() {
        "last"
    } else {
        "-"
    }) {
        "-" => of_log(io::stdin().lock(), args.budget, context)?,
        path if Path::new(path).exists() => of_log(File::open(path)?, args.budget, context)?,
        id => of_session(id, args.budget, context)?,
    };
    match context.json {
        true => output::json(&diagnosis)?,
        false => output::exact(diagnosis.render(args.budget).as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn of_session(id: &str, budget: usize, context: &Context) -> Result<Diagnosis> {
    let sessions = context.sessions()?;
    let run = evidence::telling_run(sessions, context.session(id)?)?;
    Ok(evidence::diagnose_run(sessions, &run, budget)?)
}

fn of_log(mut log: impl Read, budget: usize, context: &Context) -> Result<Diagnosis> {
    let mut reader = Reader::new(Options { budget, failed: None });
    let mut buffer = vec![0; 64 << 10];
    while let count @ 1.. = log.read(&mut buffer)? {
        reader.feed(&buffer[..count]);
    }
    let mut diagnosis = reader.finish();
    evidence::locate_files(&mut diagnosis, &context.project, &context.cwd);
    Ok(diagnosis)
}
