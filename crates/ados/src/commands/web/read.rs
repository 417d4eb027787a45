use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::slice;

use ados_web::{Document, Guard, paginate, parse_url};
use serde_json::json;

use super::TimeLimit;
use crate::context::Context;
use crate::error::{CliError, Result};
use crate::output::{self, count, safe};

const PAGE_BYTES: usize = 20_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An http or https address
    url: String,
    /// Which part of a long text to print
    #[arg(long, value_name = "N", default_value = "1")]
    page: NonZeroUsize,
    /// Run the page's scripts first, in Chromium
    #[arg(long)]
    render: bool,
    #[command(flatten)]
    time: TimeLimit,
}

pub(super) fn run(Args { url, page, render, time }: Args, context: &Context) -> Result<ExitCode> {
    let url = parse_url(&url)?;
    let guard = Guard::allowing(&context.config()?.web.allow, slice::from_ref(&url));
    let web = time.web(&guard, context)?;
    let Document { url, title, text } = if render { web.render(&url)? } else { web.read(&url)? };
    let all = paginate(&text, PAGE_BYTES);
    let (page, pages) = (page.get(), all.len());
    let text = all.get(page - 1).ok_or_else(|| {
        CliError::new(format!("there is no page {page}"))
            .with_hint(format!("the text has {}", count(pages, "page")))
    })?;
    if context.json {
        let url = url.as_str();
        output::json(
            &json!({"url": url, "title": title, "text": text, "page": page, "pages": pages}),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(title) = title.filter(|_| page == 1 && !text.starts_with("# ")) {
        output::line(format_args!("# {}\n", safe(&title)))?;
    }
    output::line(safe(text.trim_end()))?;
    if page < pages {
        output::note(format_args!("page {page} of {pages}; `--page {}` reads on", page + 1));
    } else if text.is_empty() && !render {
        output::note("the page has no text; if scripts write it, try --render");
    }
    Ok(ExitCode::SUCCESS)
}
