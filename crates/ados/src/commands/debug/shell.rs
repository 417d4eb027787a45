//! `ados debug shell`: into the image, as it stood before a build's failing step.

use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;
use std::time::Duration;

use ados_diagnose::Options;
use ados_docker::{Build, StepImage};
use ados_repair::evidence;
use serde_json::json;

use crate::arguments::{CommandArguments, SessionArgument};
use crate::context::Context;
use crate::error::{CliError, Result};
use crate::output::{self, brief, safe};

/// Only reached when the cache has lost the earlier steps.
const BUILD_TIME: Duration = Duration::from_hours(1);

#[derive(clap::Args)]
#[command(after_help = "With a command, exits with its status; with none, opens a shell.")]
pub(crate) struct Args {
    #[command(flatten)]
    session: SessionArgument,
    #[command(flatten)]
    command: CommandArguments,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let command = args.command.command();
    if context.json && command.is_none() {
        return Err(CliError::new("a shell can't answer in JSON")
            .with_hint("add `-- PROGRAM ARG…` or `-c 'shell text'`"));
    }
    let build = failed_build(&args.session.id, context)?;
    let (step, file) = (build.instruction(), &build.invocation.file);
    let file = file.strip_prefix(&context.cwd).unwrap_or(file).to_string_lossy();
    let text = brief(&format!("{} {}", step.keyword, step.arguments), 100);
    output::note(format_args!("the image before {}:{}: {}", safe(&file), step.line(), safe(&text)));

    let image = StepImage::build(&build, BUILD_TIME)?;
    let words = command.map(|command| match (command.program(), command.arguments()) {
        ("bash", [flag, text]) if flag == "-c" => image.as_step(text),
        (program, arguments) => [&[program.into()], arguments].concat(),
    });
    let on_terminal = !context.json && io::stdin().is_terminal() && io::stdout().is_terminal();
    let mut process = image.command(words.as_deref(), on_terminal);
    let status = match context.json {
        false => process.status()?,
        true => {
            let ran = process.output()?;
            output::json(&json!({
                "file": file,
                "line": step.line(),
                "exit_code": ran.status.code(),
                "stdout": String::from_utf8_lossy(&ran.stdout),
                "stderr": String::from_utf8_lossy(&ran.stderr),
            }))?;
            ran.status
        }
    };
    Ok(ExitCode::from(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8))
}

fn failed_build(id: &str, context: &Context) -> Result<Build> {
    let sessions = context.sessions()?;
    let run = evidence::telling_run(sessions, context.session(id)?)?;
    let diagnosis = evidence::diagnose_run(sessions, &run, Options::default().budget)?;
    let build = Build::find(&diagnosis, &run.command.to_string(), &run.cwd, &run.tool_env);
    build.ok_or_else(|| match diagnosis.step.filter(|_| diagnosis.step_label.is_some()) {
        Some(step) => CliError::new(format!("no Dockerfile here has the step that failed: {step}"))
            .with_hint("if it was edited since, run the build again"),
        None => {
            CliError::new(format!("session {} did not fail in a step of an image build", run.id))
                .with_hint("run the build as `ados run -- docker build …` first")
        }
    })
}
