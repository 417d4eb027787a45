//! Names that an older Python had, and names imported from the wrong standard module.

use ados_diagnose::Error;

use super::{Site, import, name};
use crate::propose::code::{Files, SourceFile, add_import, python_names, table};
use crate::propose::rules::{Advice, Fix};

const OUTDATED: &str = include_str!("outdated.txt");

pub(crate) fn outdated(files: &Files, error: &Error) -> Option<Advice> {
    let lacks = regex!(concat!(
        r"^(?:NameError: name '(?<name>\w+)'|ModuleNotFoundError: No module named '(?<module>\w+)'",
        r"|AttributeError: (?:module )?'(?<owner>\w+)' (?:object )?has no attribute '(?<member>\w+)'",
        r"|ImportError: cannot import name '(?<imported>\w+)' from '(?<from>[\w.]+)')",
    ));
    let groups = lacks.captures(&error.message)?;
    let group = |name: &str| groups.name(name).map(|group| group.as_str());
    let fix = match (group("name"), group("module"), group("owner").zip(group("member"))) {
        (Some(old), ..) => variable(files, error, old),
        (_, Some(old), _) => module(files, error, old),
        (.., Some((owner, old))) => member(files, error, owner, old),
        _ => imported(files, error, group("from")?, group("imported")?),
    };
    fix.map(Advice::from)
}

fn successor(kind: &str, old: &str) -> Option<&'static str> {
    let mut pairs = table::rows(OUTDATED)
        .filter(|(head, _)| *head == kind)
        .flat_map(|(_, pairs)| pairs.split(' '));
    pairs.find_map(|pair| pair.strip_prefix(old)?.strip_prefix('='))
}

fn rename(file: &SourceFile, old: &str, new: &str, fits: impl Fn(usize) -> bool) -> Fix {
    let uses = (0..file.tokens().len()).filter(|&at| file.word(at) == old && fits(at));
    Fix::swap(old, new, uses.map(|at| file.replace_token(at, new)))
}

fn variable(files: &Files, error: &Error, old: &str) -> Option<Fix> {
    let (new, Site { file, at }) =
        (successor("name", old)?, Site::find(files, error, old, name::is_variable)?);
    // `long` is as likely to be a variable that is missing.
    let is_bound = |at| file.outline().visible(at).any(|binding| binding.name == old);
    let fits =
        |at| name::is_variable(&file, at) && !is_bound(at) && (old != "long" || file.is_called(at));
    fits(at).then(|| rename(&file, old, new, fits))
}

fn module(files: &Files, error: &Error, old: &str) -> Option<Fix> {
    let (new, Site { file, at }) =
        (successor("module", old)?, Site::find(files, error, old, |_, _| true)?);
    let keeps_name = file.word_before(at) != "from" && file.word(at + 1) != "as";
    let new = if keeps_name { format!("{new} as {old}") } else { new.into() };
    Some(Fix::swap(old, &new, [file.replace_token(at, &new)]))
}

fn member(files: &Files, error: &Error, owner: &str, old: &str) -> Option<Fix> {
    let site = Site::find(files, error, old, SourceFile::is_member)?;
    let file = &site.file;
    let receiver = file.word_before(site.at - 1);
    let is_alike = |at: usize| file.is_member(at) && file.word_before(at - 1) == receiver;
    if let Some(new) = successor(owner, old).or_else(|| successor("*", old)) {
        return Some(rename(file, old, new, is_alike));
    }
    let home = successor(&format!("from {owner}"), old).filter(|_| receiver == owner)?;
    let uses = (0..file.tokens().len()).filter(|&at| file.word(at) == old && is_alike(at));
    let changes = uses.map(|at| file.replace_token(at - 2, home)).chain(add_import(
        file,
        &format!("import {home}"),
        site.line(),
    ));
    Some(Fix::swap(&format!("{owner}.{old}"), &format!("{home}.{old}"), changes))
}

fn imported(files: &Files, error: &Error, from: &str, old: &str) -> Option<Fix> {
    let site = Site::find(files, error, old, |file, at| {
        matches!(file.word_before(at), "import" | "," | "(")
    })?;
    let (file, at) = (&site.file, site.at);
    if let Some(new) = successor(from, old) {
        return Some(rename(file, old, new, |at| name::is_variable(file, at)));
    }
    let usual =
        python_names::usual_import(old, false).filter(|_| python_names::is_standard_module(from));
    let statement = successor(&format!("from {from}"), old)
        .map(|home| format!("from {home} import {old}"))
        .or(usual)?;
    // The running Python may be too old to have it there.
    if statement == format!("from {from} import {old}") || file.word(at + 1) == "as" {
        return None;
    }
    let (tokens, whole) = (file.tokens(), file.outline().statement_at(at));
    let summary = format!("write `{statement}`");
    let removed = match (file.word_before(at), file.word(at + 1)) {
        (_, ",") if whole.contains(&(at + 2)) && file.is_name(at + 2) => {
            tokens[at].span.start..tokens[at + 2].span.start
        }
        (",", _) => tokens[at - 1].span.start..tokens[at].span.end,
        _ => {
            return Some(Fix::new(
                summary,
                [file.replace(
                    tokens[whole.start].span.start..tokens[whole.end - 1].span.end,
                    &statement,
                )],
            ));
        }
    };
    let below = file.line_of(tokens[whole.end - 1].span.end) + 1;
    let indent = file.indent(file.line_of(tokens[whole.start].span.start));
    let added = import::add(&site, &statement)
        .filter(|fix| !fix.changes[0].new.ends_with('\n'))
        .map(|fix| fix.changes);
    let added = added.unwrap_or_else(|| {
        vec![file.insert(file.line_start(below), &format!("{indent}{statement}\n"))]
    });
    Some(Fix::new(summary, [file.replace(removed, "")].into_iter().chain(added)))
}
