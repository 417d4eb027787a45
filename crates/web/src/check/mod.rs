//! Loads a page, and reports what goes wrong in it, at places in the project's files.

mod places;
mod report;
mod source_map;

use std::path::Path;
use std::time::Duration;

use url::Url;

use crate::browser::{Ending, Tab};
use crate::{Guard, Result, Web};
use places::Places;
pub use report::{Frame, Kind, Problem, Report};

const MOST_PROBLEMS: usize = 50;

pub struct Check<'a> {
    pub url: &'a Url,
    /// How long the loaded page must have asked for nothing, to count as done.
    pub wait: Duration,
    pub screenshot: bool,
    /// Files are looked for in its project, and named from here.
    pub cwd: &'a Path,
}

impl Web<'_> {
    pub fn check(&self, check: &Check<'_>) -> Result<Report> {
        let url = check.url;
        if !(url.scheme() == "file" && matches!(self.guard, Guard::Open)) {
            self.guard.judge(url, &[])?;
        }
        let mut tab = Tab::open(self)?;
        let ending = tab.visit(url, check.wait)?;
        let can_draw = matches!(ending, Ending::Settled);
        let stuck = match ending {
            Ending::Settled => None,
            Ending::Crashed => Some(Problem::new(Kind::Page, "the page crashed", Vec::new())),
            Ending::Busy(stack) => {
                Some(Problem::new(Kind::Page, "timed out in a script that never yields", stack))
            }
            Ending::Loading => {
                let awaited = tab.seen.unanswered().min().unwrap_or("the page to load");
                Some(Problem::new(
                    Kind::Page,
                    &format!("timed out waiting for {awaited}"),
                    Vec::new(),
                ))
            }
        };
        let screenshot = (check.screenshot && can_draw).then(|| tab.screenshot()).transpose()?;

        let mut problems: Vec<Problem> = Vec::new();
        let mut omitted = 0;
        for problem in tab.seen.problems().chain(&stuck) {
            let has_room = problems.len() < MOST_PROBLEMS;
            match problems.iter_mut().find(|known| known.is_same(problem)) {
                Some(known) => known.count += 1,
                None if has_room => problems.push(problem.clone()),
                None => omitted += 1,
            }
        }
        let source_maps = std::mem::take(&mut tab.seen.source_maps);
        drop(tab);
        let mut places = Places::new(self.guard, check, source_maps);
        problems.iter_mut().flat_map(|problem| &mut problem.stack).for_each(|it| places.map(it));
        Ok(Report { url: url.clone(), problems, omitted, screenshot })
    }
}
