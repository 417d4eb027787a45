//! A stop: its frames and variables, and what came of code or an answer.

use std::process::ExitCode;

use ados_debug::{Frame, Outcome, Page, Ran, Variable};
use ados_store::Stop;
use serde_json::{Value, json};

use super::session::describe_stop;
use crate::context::Context;
use crate::error::Result;
use crate::output::{self, BOLD, DIM, brief, safe};

/// The code raised, or the check complained.
const FAILED: u8 = 1;
const WIDEST_NAME: usize = 200;

/// The stop that was looked into, and all those of its session.
pub(crate) struct Inspected<'a> {
    pub stop: &'a Stop,
    pub stops: &'a [Stop],
}

pub(crate) fn print_stack(
    context: &Context,
    Inspected { stop, stops }: Inspected<'_>,
    frames: &Page<Frame>,
    skipped: usize,
) -> Result<ExitCode> {
    let numbered = (skipped..).zip(&frames.items);
    if context.json {
        let each: Vec<_> = numbered.map(frame_json).collect();
        output::json(
            &json!({"stop": stop, "stops": stops, "frames": each, "total": frames.total}),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let message = stop.message.as_ref().map(|text| format!(": {}", safe(text))).unwrap_or_default();
    output::line(format_args!("{BOLD}stop {} ({}){BOLD:#}{message}", safe(&stop.id), stop.reason))?;
    for (number, frame) in numbered {
        output::line(describe_frame((number, frame)))?;
        if let Some(code) = frame.code.as_deref().filter(|code| !code.is_empty()) {
            output::line(format_args!("    {}", safe(code)))?;
        }
    }
    note_rest(frames, skipped);
    note_others(stop, stops);
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn print_variables(
    context: &Context,
    Inspected { stop, stops }: Inspected<'_>,
    frame: (usize, &Frame),
    variables: &Page<Variable>,
    skipped: usize,
) -> Result<ExitCode> {
    if context.json {
        let describe = |variable: &Variable| {
            let Variable { name, type_name, value, .. } = variable;
            json!({"name": name, "type": type_name, "value": value, "has_children": variable.has_children()})
        };
        output::json(&json!({
            "stop": stop,
            "stops": stops,
            "frame": frame_json(frame),
            "variables": variables.items.iter().map(describe).collect::<Vec<_>>(),
            "total": variables.total,
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    output::note(format_args!("{DIM}stop {}, {}{DIM:#}", safe(&stop.id), describe_frame(frame)));
    for Variable { name, value, .. } in &variables.items {
        let value = safe(value).replace('\n', "\n    ");
        output::line(format_args!("{} = {value}", brief(name, WIDEST_NAME)))?;
    }
    if variables.total == 0 {
        output::note("no variables");
    }
    note_rest(variables, skipped);
    note_others(stop, stops);
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn print_evaluation(context: &Context, stop: &Stop, ran: &Ran) -> Result<ExitCode> {
    print_ran(context, stop, ran, || {
        // As at Python's own prompt, `None` is not shown.
        if let Some(value) =
            ran.value.as_deref().filter(|_| ran.type_name.as_deref() != Some("NoneType"))
        {
            output::line(safe(value))?;
        }
        if let Some(next) = &ran.next_stop {
            output::note(format_args!(
                "the code is waiting at stop {}, and goes on once that is answered",
                safe(next)
            ));
        }
        Ok(())
    })
}

pub(crate) fn print_answer(context: &Context, stop: &Stop, ran: &Ran) -> Result<ExitCode> {
    print_ran(context, stop, ran, || {
        let value = brief(ran.value.as_deref().unwrap_or_default(), 400);
        let now = ran.next_stop.as_deref().unwrap_or(&stop.id);
        let outcome = match ran.outcome {
            Outcome::Returned if ran.value.is_none() => "the program goes on".into(),
            Outcome::Returned => format!("returned {value}"),
            Outcome::Raised => format!("raised {value}"),
            Outcome::Rejected => format!("not taken; the program is waiting at stop {now}"),
            Outcome::Stopped => format!("taken; the program has stopped again, at stop {now}"),
            Outcome::Running => "taken; its code is still running".into(),
            Outcome::Exited => "taken; the program ended while its code ran".into(),
        };
        output::note(safe(&format!("stop {}: {outcome}", stop.id)));
        Ok(())
    })
}

fn print_ran(
    context: &Context,
    stop: &Stop,
    ran: &Ran,
    conclude: impl FnOnce() -> Result<()>,
) -> Result<ExitCode> {
    let printed = ran.output.as_deref().unwrap_or_default();
    if context.json {
        output::json(&json!({
            "stop": stop,
            "outcome": ran.outcome,
            "value": ran.value,
            "type": ran.type_name,
            "message": ran.message,
            "output": printed,
            "next_stop": ran.next_stop,
        }))?;
    } else {
        if !printed.is_empty() {
            output::line(safe(printed.strip_suffix('\n').unwrap_or(printed)))?;
        }
        if let Some(message) = &ran.message {
            output::note(safe(message));
        }
        conclude()?;
    }
    Ok(if ran.message.is_some() { FAILED.into() } else { ExitCode::SUCCESS })
}

fn frame_json((number, frame): (usize, &Frame)) -> Value {
    let Frame { function, line, code, .. } = frame;
    json!({"number": number, "function": function, "file": frame.file(), "line": line, "code": code})
}

fn describe_frame((number, frame): (usize, &Frame)) -> String {
    let (function, file) = (brief(&frame.function, WIDEST_NAME), safe(frame.file().unwrap_or("?")));
    format!("#{number} {function} at {file}:{}", frame.line)
}

fn note_rest<T>(page: &Page<T>, skipped: usize) {
    let shown = skipped + page.items.len();
    if shown < page.total {
        output::note(format_args!(
            "{} more; `--skip {shown}` goes on from here",
            page.total - shown
        ));
    }
}

fn note_others(stop: &Stop, stops: &[Stop]) {
    for other in stops.iter().filter(|other| other.id != stop.id) {
        output::note(format_args!(
            "also open: --stop {}  {}",
            safe(&other.id),
            describe_stop(other)
        ));
    }
}
