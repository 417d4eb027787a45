//! Errors of javac, also under Maven and Gradle.

use ados_diagnose::Error;

use super::{Advice, Fix, rename, spelling};
use crate::propose::code::{Files, Kind, SourceFile, add_import, table};

const CLASSES: &str = include_str!("classes.txt");

pub(super) fn missing_import(files: &Files, error: &Error) -> Option<Advice> {
    let unknown = regex!(
        r"^cannot find symbol: (?:class|variable) ([A-Z]\w*)$|^package ([A-Z]\w*) does not exist"
    )
    .captures(&error.message)?;
    let (name, (file, line)) = (unknown.get(1).or(unknown.get(2))?.as_str(), files.place(error)?);
    let at = rename::on_line(&file, line, name).filter(|&at| !file.is_member(at))?;
    let is_imported = |other: usize| {
        file.word(other) == name
            && file.word(other + 1) == ";"
            && file.is_member(other)
            && file.tokens()[other].depth == 0
    };
    if (0..at).any(is_imported) {
        return None;
    }
    let packages = packages_of(files, &file, name)
        .into_iter()
        .filter(|other| !other.is_empty() && other != package(&file));
    Advice::if_clear(&format!("`{name}` could come from"), packages.collect(), |package| {
        let import = format!("import {package}.{name};");
        Some(Fix::new(format!("add `{import}`"), [add_import(&file, &import, line)?]).into())
    })
}

/// An import that names the wrong package for its class, or misspells the class.
pub(super) fn wrong_import(files: &Files, error: &Error) -> Option<Advice> {
    regex!("^cannot find symbol|^package .* does not exist").find(&error.message)?;
    let (file, line) = files.place(error)?;
    let groups = regex!(r"^\s*import +([\w.]+)\.(\w+|\*);").captures(file.line(line))?;
    let (wrong, class) = (groups.get(1)?, &groups[2]);
    let span = file.line_start(line) + wrong.start()..file.line_start(line) + wrong.end();
    let wrong = wrong.as_str();
    let mut packages = packages_of(files, &file, class);
    if class == "*" {
        let own: Vec<String> =
            files.search(&file, "package ").iter().map(|other| package(other).to_owned()).collect();
        packages = spelling::closest(
            wrong,
            table::rows(CLASSES).map(|(head, _)| head.to_owned()).chain(own),
        )?
        .names()
        .to_vec();
    }
    // A library that is not on the class path may well have a class of the same name.
    packages.retain(|right| {
        right.split('.').next() == wrong.split('.').next()
            || strsim::osa_distance(right, wrong) <= 2
    });
    if packages.iter().any(|right| right == wrong) {
        return None;
    }
    let moved = Advice::if_clear(&format!("`{class}` could come from"), packages, |right| {
        Some(Fix::swap(wrong, right, [file.replace(span, right)]).into())
    });
    let respelt = || {
        let own = files
            .search(&file, wrong)
            .into_iter()
            .filter(|other| package(other) == wrong)
            .filter_map(|other| Some(other.path.file_stem()?.to_str()?.to_owned()));
        let uses = (0..file.tokens().len()).filter(|&at| file.word(at) == class);
        Some(
            spelling::closest(class, table::names(CLASSES, wrong).map(String::from).chain(own))?
                .advice(class, |right| uses.map(|at| file.replace_token(at, right)).collect()),
        )
    };
    moved.or_else(respelt).map(Advice::misleading)
}

pub(super) fn misspelt(files: &Files, error: &Error) -> Option<Advice> {
    let unknown =
        regex!(r"^cannot find symbol: (class|variable|method) (\w+)|^package (\w+) does not exist")
            .captures(&error.message)?;
    let (wrong, (file, line)) = (unknown.get(2).or(unknown.get(3))?.as_str(), files.place(error)?);
    let at = rename::on_line(&file, line, wrong)?;
    let (kind, is_member) =
        (unknown.get(1).map_or("variable", |kind| kind.as_str()), file.is_member(at));
    // An array has a `length`, a string a `length()` and a collection a `size()`.
    let owner = regex!(r"location: .*(?:type|class) ([\w.]+)(\[\])?").captures(&error.detail);
    if let (Some(owner), "length" | "size", true) = (&owner, wrong, is_member) {
        let is_collection = regex!(r"(List|Set|Map|Queue|Deque|Collection)$").is_match(&owner[1]);
        let right = match () {
            _ if owner.get(2).is_some() => "length",
            _ if owner[1].contains("String") => "length()",
            _ if is_collection => "size()",
            _ => return None,
        };
        let span = file.tokens()[at].span.start
            ..file.tokens()[if file.is_called(at) { at + 2 } else { at }].span.end;
        return Some(
            Fix::swap(&file.text[span.clone()], right, [file.replace(span, right)]).into(),
        );
    }
    let mut names: Vec<String> = Vec::new();
    let is_global = is_member || kind != "variable" || wrong.starts_with(char::is_uppercase);
    for other in files.search(&file, "").iter().take(if is_global { usize::MAX } else { 1 }) {
        let fits = |&other_at: &usize| {
            let is_class =
                matches!(other.word_before(other_at), "class" | "interface" | "enum" | "record");
            let is_field = other.tokens()[other_at].depth == 1
                && other.opener(other_at).is_some_and(|open| other.word(open) == "{" || is_member);
            match kind {
                _ if is_class => !is_member && kind != "method",
                "method" => {
                    other.is_called(other_at)
                        || is_field && is_member && other.text.contains("record ")
                }
                "variable" => {
                    !other.is_called(other_at)
                        && (is_field
                            || other.path == file.path
                                && !is_member
                                && in_same_member(&file, other_at, at))
                }
                _ => false,
            }
        };
        names.extend(
            (0..other.tokens().len())
                .filter(|&at| declares(other, at))
                .filter(fits)
                .map(|at| other.word(at).to_owned()),
        );
    }
    match kind {
        "method" if is_member => names.extend(table::names(CLASSES, "methods").map(String::from)),
        "method" => {}
        _ if is_member => names.extend(["length", "out", "err"].map(String::from)),
        _ if kind == "class" || file.word(at + 1) == "." => {
            let classes = table::rows(CLASSES)
                .filter(|(head, _)| *head != "methods")
                .flat_map(|(_, names)| names.split(' '));
            names.extend(
                classes
                    .filter(|class| {
                        table::names(CLASSES, "known").any(|known| known == *class)
                            || file.text.contains(class)
                    })
                    .map(String::from),
            );
        }
        _ => {}
    }
    Some(
        spelling::closest(wrong, names)?.advice(wrong, |right| vec![file.replace_token(at, right)]),
    )
}

pub(super) fn punctuation(files: &Files, error: &Error) -> Option<Advice> {
    let sign =
        regex!(r"^'([;)])'(?: or ',')? expected$").captures(&error.message)?.get(1)?.as_str();
    let (file, line) = files.place(error)?;
    let on_line = file.tokens_in(file.line_span(line));
    let last = &file.tokens()[on_line.clone().last()?];
    let count = |sign: &str| on_line.clone().filter(|&at| file.word(at) == sign).count();
    // javac points just past the last token that it could read, with tabs widened.
    let is_at_end = error.column.is_some_and(|column| {
        column as usize >= file.text[file.line_start(line)..last.span.end].chars().count()
    });
    let at = match (sign, &file.text[last.span.clone()]) {
        (";", word) if is_at_end && word != ";" && word != "{" => last.span.end,
        (")", ";")
            if is_at_end
                && count("(") == count(")") + 1
                && regex!(r"^\s*[\w.]+\(").is_match(file.line(line)) =>
        {
            last.span.start
        }
        _ => return None,
    };
    Some(Fix::new(format!("add `{sign}`"), [file.insert(at, sign)]).into())
}

/// Passes a checked exception on, which hides nothing. Whether to catch it is the author's choice.
pub(super) fn undeclared_exception(files: &Files, error: &Error) -> Option<Advice> {
    let name =
        regex!(r"^unreported exception ([\w.]+); must be caught").captures(&error.message)?;
    let (file, line) = files.place(error)?;
    let class = name[1].rsplit('.').next()?;
    let first = file.tokens_in(file.line_span(line)).last()?;
    let openers: Vec<usize> =
        std::iter::successors(file.opener(first), |&open| file.opener(open)).collect();
    let [.., body, _] = openers[..] else { return None };
    // A lambda or an overriding method can't throw more than its interface does.
    let head = (0..body).rev().take_while(|&at| !matches!(file.word(at), ";" | "{" | "}"));
    let head: Vec<&str> = head.map(|at| file.word(at)).collect();
    let is_fixed = head.contains(&"Override")
        || file.line(line).contains("->")
        || openers.iter().any(|&open| file.word_before(open) == "->");
    if is_fixed || file.word(body) != "{" || !head.contains(&")") || head.contains(&"=") {
        return None;
    }
    let lead = if head.contains(&"throws") { "," } else { " throws" };
    let mut changes =
        vec![file.insert(file.tokens()[body - 1].span.end, &format!("{lead} {class}"))];
    if let [home] = &packages_of(files, &file, class)[..]
        && !home.is_empty()
        && home != package(&file)
        && !file.text.contains(&format!("import {home}.*"))
    {
        changes.extend(add_import(&file, &format!("import {home}.{class};"), line));
    }
    Some(Fix::new(format!("add `throws {class}`"), changes).into())
}

fn package(file: &SourceFile) -> &str {
    let named = regex!(r"(?m)^\u{feff}?package +([\w.]+)")
        .captures(&file.text)
        .and_then(|groups| groups.get(1));
    named.map_or("", |name| name.as_str())
}

/// Where a class of this name is: in the project, or where its other files find it, or in the JDK.
fn packages_of(files: &Files, file: &SourceFile, class: &str) -> Vec<String> {
    let holders = files.search(file, class);
    let own = holders
        .iter()
        .filter(|other| other.path.file_stem().is_some_and(|stem| stem == class))
        .map(|other| package(other).to_owned());
    let imports = holders
        .iter()
        .filter(|other| other.path != file.path)
        .flat_map(|other| regex!(r"(?m)^import +([\w.]+)\.(\w+);").captures_iter(&other.text));
    let imported = imports.filter(|groups| &groups[2] == class).map(|groups| groups[1].to_owned());
    let standard =
        table::heads(CLASSES, class).filter(|head| head.starts_with("java")).map(String::from);
    let sources: [Vec<String>; 3] = [own.collect(), imported.collect(), standard.collect()];
    sources.into_iter().find(|packages| !packages.is_empty()).unwrap_or_default()
}

fn declares(file: &SourceFile, at: usize) -> bool {
    let before = file.word_before(at);
    let follows_type = file.is_name(at.wrapping_sub(1))
        && !matches!(
            before,
            "return"
                | "new"
                | "throw"
                | "else"
                | "case"
                | "extends"
                | "implements"
                | "instanceof"
                | "throws"
                | "assert"
        )
        || matches!(before, ">" | "]")
            && file.tokens()[at - 2].span.end == file.tokens()[at - 1].span.start;
    let is_constant = matches!(before, "{" | ",")
        && !file.word(at).contains(char::is_lowercase)
        && file.tokens()[at].depth == 1;
    let ends_rightly = matches!(file.word(at + 1), "=" | ";" | "," | ")" | ":" | "(" | "{" | "}")
        || matches!(before, "class" | "interface" | "enum" | "record");
    file.tokens()[at].kind == Kind::Name
        && ((follows_type || is_constant) && ends_rightly || file.word(at + 1) == "->")
}

/// Whether `earlier` is in the same method as `at`, before it.
fn in_same_member(file: &SourceFile, earlier: usize, at: usize) -> bool {
    earlier < at
        && (earlier..at)
            .all(|between| file.word(between) != "}" || file.tokens()[between].depth > 1)
}
