//! Frames and their variables, a page at a time.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Stopped, parse};
use crate::dap::{self, Frame, Variable};
use crate::{Error, Result};

/// A variable is looked for by name among this many of its siblings.
const MOST_SEARCHED: usize = 10_000;

pub struct Page<T> {
    pub items: Vec<T>,
    pub total: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Locals,
    Globals,
}

impl Stopped {
    pub fn stack(&mut self, skip: usize) -> Result<Page<Frame>> {
        let body = self.ask("stackTrace", json!({"threadId": self.thread, "startFrame": skip}))?;
        page(body, "stackFrames", "totalFrames", skip)
    }

    pub fn frame(&mut self, number: usize) -> Result<Frame> {
        let arguments = json!({"threadId": self.thread, "startFrame": number, "levels": 1});
        let frames: Vec<Frame> = parse(self.ask("stackTrace", arguments)?["stackFrames"].take())?;
        frames.into_iter().next().ok_or(Error::NoFrame(number))
    }

    /// A frame's variables, or the items or attributes that `path` leads to. Evaluates nothing.
    pub fn variables(
        &mut self,
        frame: &Frame,
        scope: Scope,
        path: &[String],
        skip: usize,
    ) -> Result<Page<Variable>> {
        let mut reference = self.scope(frame, scope)?;
        for (depth, name) in path.iter().enumerate() {
            let variable = self.child(reference, name)?;
            reference = variable.variables_reference;
            match path.get(depth + 1) {
                _ if variable.has_children() => {}
                Some(next) => return Err(Error::NoVariable(next.clone())),
                None => return Ok(Page { items: vec![variable], total: 1 }),
            }
        }
        self.children(reference, skip)
    }

    pub(super) fn scope(&mut self, frame: &Frame, scope: Scope) -> Result<i64> {
        let scopes: Vec<dap::Scope> =
            parse(self.ask("scopes", json!({"frameId": frame.id}))?["scopes"].take())?;
        let hint = if scope == Scope::Locals { "locals" } else { "globals" };
        Ok(scopes
            .iter()
            .find(|scope| scope.presentation_hint.as_deref() == Some(hint))
            .ok_or_else(|| Error::Refused(format!("this frame has no {hint}")))?
            .variables_reference)
    }

    fn child(&mut self, parent: i64, name: &str) -> Result<Variable> {
        let mut seen = 0;
        while seen < MOST_SEARCHED {
            let page = self.children(parent, seen)?;
            seen += page.items.len();
            let is_last = page.items.is_empty() || seen >= page.total;
            match page.items.into_iter().find(|variable| variable.name == name) {
                Some(variable) => return Ok(variable),
                None if is_last => return Err(Error::NoVariable(name.into())),
                None => {}
            }
        }
        Err(Error::Refused(format!("`{name}` is not among the first {MOST_SEARCHED} entries")))
    }

    fn children(&mut self, parent: i64, skip: usize) -> Result<Page<Variable>> {
        let body = self.ask("variables", json!({"variablesReference": parent, "start": skip}))?;
        page(body, "variables", "total", skip)
    }
}

pub(super) fn page<T: DeserializeOwned>(
    mut body: Value,
    items: &str,
    total: &str,
    skipped: usize,
) -> Result<Page<T>> {
    let items: Vec<T> = parse(body[items].take())?;
    let total = body[total].as_u64().map_or(skipped + items.len(), |total| total as usize);
    Ok(Page { items, total })
}
