use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use ados_web::{Check, Guard, Url, parse_url};
use serde_json::json;

use super::{LONGEST_WAIT, TimeLimit};
use crate::arguments;
use crate::context::Context;
use crate::error::{CliError, Result};
use crate::output::{self, safe};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address of your running app, or an HTML file
    url: String,
    /// Save a picture of the page, as PNG
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// How long to go on watching once the page has loaded and asks for nothing more
    #[arg(long, value_name = "TIME", default_value = "0.5s", value_parser = arguments::duration)]
    wait: Duration,
    #[command(flatten)]
    time: TimeLimit,
}

pub(super) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (url, wait) = (&address(&args.url, context)?, args.wait.min(LONGEST_WAIT));
    let mut web = args.time.web(&Guard::Open, context)?;
    web.deadline += wait;
    let check = Check { url, wait, screenshot: args.screenshot.is_some(), cwd: &context.cwd };
    let report = web.check(&check)?;
    if !context.json {
        output::line(safe(&report.to_string()))?;
    }
    let picture = args.screenshot.as_ref().zip(report.screenshot.as_ref());
    if let Some((path, png)) = picture {
        fs::write(path, png).map_err(|error| {
            CliError::new(format!("cannot write {}: {error}", path.display()))
                .with_hint("give --screenshot a file in a folder that exists")
        })?;
    } else if args.screenshot.is_some() {
        output::note("no screenshot was taken, since the page is stuck");
    }
    let passed = report.problems.is_empty();
    if context.json {
        output::json(&json!({
            "url": url.as_str(),
            "passed": passed,
            "problems": report.problems,
            "omitted": report.omitted,
            "screenshot": picture.map(|(path, _)| path.to_string_lossy()),
        }))?;
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn address(text: &str, context: &Context) -> Result<Url> {
    let file = context.cwd.join(text);
    match Url::from_file_path(&file) {
        Ok(url) if file.is_file() => Ok(url),
        // A misspelt `index.html` must not be taken for a host.
        _ if text.ends_with(".html") && !text.contains(':') => {
            Err(CliError::new(format!("there is no file {text}"))
                .with_hint("give a file, or a URL with its http://"))
        }
        _ => Ok(parse_url(text)?),
    }
}
