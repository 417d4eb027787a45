//! Trying an attempt on the failing test alone, which can spare a run of the whole command. That
//! can only turn an attempt down: a pass must come from the user's own command.

use std::path::Path;
use std::time::Duration;

use ados_diagnose::Error;
use ados_store::{Command, NewSession};

use crate::event::Event;
use crate::history::Attempt;
use crate::outcome::{Judgement, Outcome};
use crate::running::like;
use crate::{Result, Setup, Worker};

/// Below this, starting the runner a second time costs about as much as it could save.
const WORTH_SPARING: Duration = Duration::from_secs(2);
/// With more failing tests than this, the whole command is run.
const MOST_TRIED_ALONE: usize = 5;

impl Worker<'_> {
    /// Whether it took a step.
    pub(crate) fn try_alone(&mut self, attempt: &Attempt, setup: &Setup) -> Result<bool> {
        let Some(tests) = self.narrowed(attempt) else { return Ok(false) };
        for (error, command) in tests.clone() {
            if !self.fails_alone(error, command, setup)? {
                return Ok(true);
            }
        }
        let test = tests[0].0.test.as_deref().unwrap_or_default();
        let why = format!("{test} still fails, so the whole command was not run");
        self.record(Event::Judged(Judgement { outcome: Outcome::NoChange, why }))?;
        Ok(true)
    }

    fn fails_alone(&mut self, error: Error, command: Command, setup: &Setup) -> Result<bool> {
        let test = error.test.clone().unwrap_or_default();
        let run = self.create_run(NewSession { command, ..like(&self.repair.session) }, setup)?;
        self.record(Event::TryingAlone { run: run.id.clone(), test })?;
        let result = self.see_through(&run, setup)?;
        // Any other failure may come of running alone, or be the next step of real progress.
        let still_fails = result.diagnosis.errors.iter().any(|now| {
            let place = |it: &Error| (it.test.clone(), it.code.clone(), it.file.clone(), it.line);
            let is_same_check = error.line.is_some() && place(now) == place(&error);
            now.count >= error.count && (now.fingerprint == error.fingerprint || is_same_check)
        });
        self.record(Event::TriedAlone { time: result.time, failed: still_fails })?;
        Ok(still_fails)
    }

    /// Each failing test's error and command, the targeted one first, if they are still to be tried
    /// and worth it. An attempt that misses its target may have mended another.
    pub(crate) fn narrowed(&self, attempt: &Attempt) -> Option<Vec<(Error, Command)>> {
        let failure = self.repair.history.current().filter(|run| run.cost() >= WORTH_SPARING)?;
        let errors = &failure.diagnosis.errors;
        let target = errors.iter().find(|error| error.fingerprint == attempt.target)?;
        let others =
            errors.iter().filter(|error| error.test.is_some() && error.test != target.test);
        let is_open = attempt.alone.is_none() && attempt.source != crate::propose::Source::Outside;
        let alone =
            |error: &Error| Some((error.clone(), narrow(&self.repair.session.command, error)?));
        let tests: Vec<_> = [target].into_iter().chain(others).map(alone).collect::<Option<_>>()?;
        (is_open && tests.len() <= MOST_TRIED_ALONE).then_some(tests)
    }
}

/// The user's command with all its options, selecting one test. Only where the command is the
/// runner itself: a script may build or set up what the test needs.
fn narrow(command: &Command, error: &Error) -> Option<Command> {
    let test = error.test.as_deref().filter(|test| !test.starts_with('-'))?;
    let text = command.to_string();
    let is_plain =
        command.program() != "bash" || !text.contains(|c| "|&;<>()$`*?~={[#\n".contains(c));
    let mut words = shlex::split(&text).filter(|_| is_plain)?;
    let names: Vec<&str> = words.iter().map(|word| name_of(word)).collect();
    let names = match names[..] {
        ["uv" | "poetry" | "pdm" | "pipenv", "run", ..] => &names[2..],
        ["npx", ..] => &names[1..],
        _ => &names[..],
    };
    let end_of = |mark: &str| words.iter().position(|word| word == mark);
    let is_jest = error.tool.as_deref() == Some("jest");
    let jest_filter = || format!("--testNamePattern={}", regex::escape(&test.replace(" › ", " ")));
    let (at, filter) = match names {
        ["pytest" | "py.test", ..] => (end_of("--"), pytest_filter(test)?),
        [python, "-m", "pytest", ..] if python.starts_with("python") => {
            (end_of("--"), pytest_filter(test)?)
        }
        // A documentation test's name has spaces, and holds a line that an edit may move.
        ["cargo", "test", ..] if !test.contains(' ') => {
            let dashes = end_of("--").is_none().then_some("--");
            (None, dashes.into_iter().chain(["--exact", test]).map(String::from).collect())
        }
        ["go", "test", ..] => {
            let levels = test.split('/').map(|level| format!("^{}$", regex::escape(level)));
            (end_of("-args"), vec![format!("-run={}", levels.collect::<Vec<_>>().join("/"))])
        }
        ["jest", ..] | ["yarn" | "pnpm", "test" | "jest", ..] if is_jest => {
            (None, vec![jest_filter()])
        }
        ["npm", "test", ..] if is_jest => {
            let dashes = end_of("--").is_none().then(|| "--".into());
            (None, dashes.into_iter().chain([jest_filter()]).collect())
        }
        _ => return None,
    };
    let at = at.unwrap_or(words.len());
    words.splice(at..at, filter);
    Some(Command::new(words.remove(0), words))
}

/// `-k` narrows whatever paths the command names. A node id would add to them.
fn pytest_filter(test: &str) -> Option<Vec<String>> {
    let (_, name) = test.split('[').next()?.rsplit_once("::")?;
    Some(vec!["-k".into(), name.into()])
}

fn name_of(word: &str) -> &str {
    Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn narrowed(command: &str, tool: &str, test: &str) -> Option<String> {
        let error = Error { tool: Some(tool.into()), test: Some(test.into()), ..Error::default() };
        let command = narrow(&Command::shell(command.into()), &error)?;
        Some(format!("{} {}", command.program(), command.arguments().join(" ")))
    }

    #[test]
    fn a_runner_keeps_its_options_and_selects_the_test() {
        for (command, tool, test, expected) in [
            ("pytest -q tests", "pytest", "t.py::A::test_a[x::y]", "pytest -q tests -k test_a"),
            (
                "uv run python3 -m pytest",
                "pytest",
                "t.py::test_a",
                "uv run python3 -m pytest -k test_a",
            ),
            ("cargo test -p a", "cargo", "m::adds", "cargo test -p a -- --exact m::adds"),
            (
                "cargo test -- --nocapture",
                "cargo",
                "adds",
                "cargo test -- --nocapture --exact adds",
            ),
            (
                "go test ./... -args x",
                "go",
                "TestA/b+c",
                r"go test ./... -run=^TestA$/^b\+c$ -args x",
            ),
            (
                "npm test",
                "jest",
                "cart › sums (2)",
                r"npm test -- --testNamePattern=cart sums \(2\)",
            ),
        ] {
            assert_eq!(narrowed(command, tool, test).as_deref(), Some(expected));
        }
    }

    #[test]
    fn anything_that_may_do_more_than_run_tests_is_left_whole() {
        for (command, tool, test) in [
            ("make test", "pytest", "t.py::test_a"),
            ("pytest | tee log", "pytest", "t.py::test_a"),
            ("pytest", "pytest", "t.py"),
            ("cargo test", "cargo", "src/lib.rs - add (line 3)"),
            ("npm test", "node", "sums"),
        ] {
            assert_eq!(narrowed(command, tool, test), None, "{command}");
        }
    }
}
