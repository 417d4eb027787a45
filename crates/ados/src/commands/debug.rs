use std::env;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use ados_debug::listener::Remote;
use ados_debug::{Answer, LARGEST_ANSWER, Scope, Stopped};
use ados_store::{Reason, Session, Stop};

use crate::arguments;
use crate::context::Context;
use crate::error::{CliError, Result};
use crate::view::session::standing;
use crate::view::stop::{self, Inspected};

const LARGEST_CODE: usize = 1 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the order and the calls that led to it
    Stack {
        #[command(flatten)]
        target: Target,
        /// Leave out the first N frames
        #[arg(long, value_name = "N", default_value_t = 0)]
        skip: usize,
    },
    /// List a frame's variables, or what one of them holds
    #[command(after_help = "Example: `ados debug vars last rows 0` lists what rows[0] holds.")]
    Vars {
        #[command(flatten)]
        target: Target,
        /// A variable, then a key, index or attribute of it, and so on
        #[arg(value_name = "NAME")]
        path: Vec<String>,
        #[command(flatten)]
        frame: FrameArgument,
        /// List globals, not locals
        #[arg(long)]
        globals: bool,
        /// Leave out the first N
        #[arg(long, value_name = "N", default_value_t = 0)]
        skip: usize,
    },
    /// Run code in a frame, and print the value of its last expression
    #[command(
        after_help = "Assignments stick, and the stop stays open. Exits 1 if the code raised."
    )]
    Eval {
        #[command(flatten)]
        target: Target,
        /// An expression or statements; `-` reads them from standard input
        #[arg(allow_hyphen_values = true)]
        code: String,
        #[command(flatten)]
        frame: FrameArgument,
        /// Interrupt the code after this long
        #[arg(long, value_name = "TIME", default_value = "30s", value_parser = arguments::time_limit)]
        timeout: Duration,
    },
    /// Answer an order, and let the program go on
    #[command(after_help = "Exits 1 if the code raised or the order's check complained; the \
                            program is then still waiting.")]
    Answer {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        answer: AnswerArguments,
        #[command(flatten)]
        patience: Patience,
    },
    /// Let the program go on, as `c` does at the prompt
    Continue {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        patience: Patience,
    },
}

#[derive(clap::Args)]
struct Target {
    /// A session's id, the start of one, its name, `last`, or a listener's tcp:// address
    id: String,
    /// Only this stop will do; by default, the oldest that can be answered
    #[arg(long, value_name = "STOP")]
    stop: Option<String>,
}

#[derive(clap::Args)]
struct FrameArgument {
    /// As `debug stack` numbers it; 0 is the one that gave the order
    #[arg(long, value_name = "N", default_value_t = 0)]
    frame: usize,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct AnswerArguments {
    /// Return the value of this Python expression; `-` reads it from standard input
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    result: Option<String>,
    /// Return the bytes of this file; `-` is standard input
    #[arg(long, value_name = "FILE")]
    result_file: Option<PathBuf>,
    /// Run this code in the frame; it may `return`, or set pal.RESULT; `-` reads standard input
    #[arg(long, value_name = "CODE", allow_hyphen_values = true)]
    exec: Option<String>,
    /// Raise this exception, such as 'ValueError("no such user")'
    #[arg(long, value_name = "EXPR")]
    raise: Option<String>,
}

#[derive(clap::Args)]
struct Patience {
    /// Wait this long for the outcome; an EXPR is then interrupted, and CODE runs on
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = arguments::time_limit)]
    timeout: Duration,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    match args.action {
        Action::Stack { target, skip } => {
            let (mut stopped, stops) = attach(&target, context)?;
            let frames = stopped.stack(skip)?;
            stop::print_stack(
                context,
                Inspected { stop: &stopped.stop, stops: &stops },
                &frames,
                skip,
            )
        }
        Action::Vars { target, path, frame, globals, skip } => {
            let (mut stopped, stops) = attach(&target, context)?;
            let (number, frame) = (frame.frame, stopped.frame(frame.frame)?);
            let scope = if globals { Scope::Globals } else { Scope::Locals };
            let variables = stopped.variables(&frame, scope, &path, skip)?;
            let inspected = Inspected { stop: &stopped.stop, stops: &stops };
            stop::print_variables(context, inspected, (number, &frame), &variables, skip)
        }
        Action::Eval { target, code, frame, timeout } => {
            let code = read_code(code)?;
            let (mut stopped, _) = attach(&target, context)?;
            let frame = stopped.frame(frame.frame)?;
            let ran = stopped.evaluate(&frame, &code, timeout)?;
            let stop = stopped.stop.clone();
            stopped.detach();
            stop::print_evaluation(context, &stop, &ran)
        }
        Action::Answer { target, answer, patience } => {
            let give = |answer| give(answer, &target, &patience, context);
            match answer {
                AnswerArguments { result: Some(code), .. } => {
                    give(Answer::Result(read_code(code)?))
                }
                AnswerArguments { exec: Some(code), .. } => give(Answer::Exec(read_code(code)?)),
                AnswerArguments { raise: Some(code), .. } => give(Answer::Raise(code)),
                AnswerArguments { result_file, .. } => {
                    let hint = "store it with `ados value set NAME --file FILE`, and answer \
                                `--result 'pal.receive(\"NAME\")'`";
                    let path = result_file.unwrap_or_default();
                    give(Answer::Bytes(arguments::read_input(&path, LARGEST_ANSWER, hint)?))
                }
            }
        }
        Action::Continue { target, patience } => {
            give(Answer::Continue, &target, &patience, context)
        }
    }
}

fn give(
    answer: Answer,
    target: &Target,
    patience: &Patience,
    context: &Context,
) -> Result<ExitCode> {
    let (mut stopped, _) = attach(target, context)?;
    let ran = stopped.answer(answer, patience.timeout)?;
    stop::print_answer(context, &stopped.stop, &ran)
}

/// Also gives all the session's stops.
fn attach(target: &Target, context: &Context) -> Result<(Stopped, Vec<Stop>)> {
    let token = env::var("ADOS_TOKEN").ok();
    let remote = Remote::parse(&target.id, token.as_deref()).transpose()?;
    let (stops, none_open) = match &remote {
        Some(remote) => {
            let error = CliError::new(format!("the listener at {} has no open stop", remote.place));
            (remote.stops()?, error.with_hint("try again once a program has given an order"))
        }
        None => {
            let session = context.session(&target.id)?;
            if session.status.reason == Some(Reason::User) {
                let id = &session.id;
                return Err(CliError::new(format!(
                    "session {id} is frozen, so its stops can't reply"
                ))
                .with_hint(format!("`ados resume {id}` lets them")));
            }
            (session.status.stops.clone(), no_open_stop(&session))
        }
    };
    let is_wanted = |stop: &&Stop| target.stop.as_ref().is_none_or(|id| *id == stop.id);
    let attached = Stopped::first_of(stops.iter().filter(is_wanted), |stop| match &remote {
        Some(remote) => remote.attach(stop),
        None => Stopped::attach(stop),
    });
    match (attached, &target.stop) {
        (Some(attached), _) => Ok((attached?, stops)),
        (None, None) => Err(none_open),
        (None, Some(id)) => {
            let message = format!("stop {id} is not open: if it was, it has been answered already");
            Err(CliError::new(message).with_hint("`ados debug stack ID` lists those that are"))
        }
    }
}

fn no_open_stop(session: &Session) -> CliError {
    let (id, status) = (&session.id, &session.status);
    let hint = match status.state.has_ended() {
        true => format!("`ados show {id} --events` lists its orders and answers"),
        false => format!("`ados wait {id}` returns when it next stops"),
    };
    let state = standing(status, false);
    let message = format!(
        "session {id} is {state} and has no open stop: any that it had is answered already"
    );
    CliError::new(message).with_hint(hint)
}

fn read_code(code: String) -> Result<String> {
    if code != "-" {
        return Ok(code);
    }
    let bytes =
        arguments::read_input(code.as_ref(), LARGEST_CODE, "put it in a module, and import that")?;
    match String::from_utf8(bytes) {
        Ok(code) => Ok(code.trim_start_matches('\u{feff}').into()),
        Err(_) => Err(CliError::new("the code is not UTF-8").with_hint("save it as UTF-8")),
    }
}
