//! An undefined name or method: a forgotten import, or a slip.

use ados_diagnose::Error;

use super::{NAMES, export, is_builtin, is_module, is_typescript, path};
use crate::propose::code::{Files, SourceFile, add_import, table};
use crate::propose::rules::{Advice, Fix, rename, spelling};

pub(crate) fn undefined_name(files: &Files, error: &Error) -> Option<Advice> {
    let unknown = regex!(r"(?:^|: )(\w+) is not defined$|^Cannot find name '(\w+)'")
        .captures(&error.message)?;
    let wrong = unknown.get(1).or(unknown.get(2))?.as_str();
    let (file, line) = files.place(error)?;
    let is_use = |&at: &usize| file.word(at) == wrong && !file.is_member(at);
    let at = file.tokens_in(file.line_span(line)).find(is_use)?;
    let names = declared(&file);
    if names.contains(&wrong) {
        // It is out of scope here.
        return None;
    }
    let import = |clause: &str, from: &str| {
        let quote = if file.text.matches('"').count() > file.text.matches('\'').count() {
            '"'
        } else {
            '\''
        };
        let end = if regex!(r"(?m);\r?$").is_match(&file.text) { ";" } else { "" };
        let statement = match is_module(&file) {
            true => format!("import {clause} from {quote}{from}{quote}{end}"),
            false => format!("const {clause} = require({quote}{from}{quote}){end}"),
        };
        let peer = path::specifiers(&file).find(|(_, path)| *path == from).and_then(|(span, _)| {
            let close = file
                .tokens_in(file.line_start(file.line_of(span.start))..span.start)
                .find(|&at| file.word(at) == "}")?;
            Some(file.insert(file.tokens()[close - 1].span.end, &format!(", {wrong}")))
                .filter(|_| clause != wrong && file.is_name(close - 1))
        });
        Some(
            Fix::new(
                format!("import `{wrong}`"),
                [peer.or_else(|| add_import(&file, &statement, line))?],
            )
            .into(),
        )
    };
    let braced = format!("{{ {wrong} }}");
    let with_ending = match path::specifiers(&file).find(|(_, path)| path.starts_with('.')) {
        Some((_, path)) => path.ends_with("js"),
        None => is_module(&file) && !is_typescript(&file),
    };
    let givers = files.search(&file, wrong).into_iter().filter(|other| {
        other.path != file.path && export::exports(other).iter().any(|name| name == wrong)
    });
    let own = givers
        .map(|other| {
            path::spelling(
                &file,
                &other.path,
                with_ending || other.path.extension().is_some_and(|end| end == "cjs"),
            )
        })
        .collect();
    if let Some(advice) =
        Advice::if_clear(&format!("`{wrong}` could come from"), own, |from| import(&braced, from))
    {
        return Some(advice);
    }
    if is_builtin(wrong)
        && wrong != "process"
        && (file.word(at + 1) == "." || wrong == "assert")
        && is_member_of_module(&file, at)
    {
        return import(wrong, &format!("node:{wrong}"));
    }
    if let Some(from) = table::heads(NAMES, wrong).find(|head| head.starts_with("node:")) {
        return import(&braced, from);
    }
    // A variable of another function is out of sight.
    let near = rename::item(&file, at);
    let in_sight = |name: &&str| {
        (0..file.tokens().len()).any(|other| {
            file.word(other) == *name
                && (near.contains(&other)
                    || file.tokens()[other].depth == 0
                    || is_imported(&file, other))
        })
    };
    let is_being_made = |name: &&str| {
        file.tokens_in(file.line_start(line)..file.tokens()[at].span.start).any(|other| {
            file.word(other) == *name
                && matches!(file.word_before(other), "const" | "let")
                && !file.line(line).contains("for")
        })
    };
    let names = names.iter().copied().filter(in_sight).filter(|name| !is_being_made(name));
    let uses = near.clone().filter(is_use);
    Some(
        spelling::closest(
            wrong,
            names.chain(table::names(NAMES, "globals").map(|name| -> &str { name })),
        )?
        .advice(wrong, |right| uses.map(|at| file.replace_token(at, right)).collect()),
    )
}

/// `path.trim()` and `url.length` are uses of a string that is missing.
fn is_member_of_module(file: &SourceFile, at: usize) -> bool {
    !regex!(r"^(length|trim|split|replace|slice|push|map|filter|includes|startsWith|endsWith|forEach|to\w+Case)$").is_match(file.word(at + 2))
}

fn is_imported(file: &SourceFile, at: usize) -> bool {
    file.tokens()[at].depth == 1
        && file
            .opener(at)
            .is_some_and(|open| matches!(file.word_before(open), "import" | "const" | ","))
}

/// The names that a file binds anywhere: variables, functions, classes, parameters and imports.
fn declared(file: &SourceFile) -> Vec<&str> {
    let binds_all_inside = |open: usize| {
        let after = file.closer(open).map_or("", |close| file.word(close + 1));
        let is_condition = matches!(file.word_before(open), "if" | "while" | "for" | "switch");
        matches!(file.word_before(open), "import" | "const" | "let" | "var")
            || after == "from"
            || file.word(open) == "(" && matches!(after, "=>" | "{" | ":") && !is_condition
    };
    let binds = |&at: &usize| {
        let openers = || std::iter::successors(file.opener(at), |&open| file.opener(open)).take(2);
        let starts_item = matches!(file.word_before(at), "(" | "{" | "[" | "," | ":" | "." | "as");
        file.is_name(at)
            && (matches!(
                file.word_before(at),
                "const"
                    | "let"
                    | "var"
                    | "function"
                    | "class"
                    | "import"
                    | "as"
                    | "type"
                    | "interface"
                    | "enum"
            ) || file.word(at + 1) == "=>"
                || starts_item
                    && openers().enumerate().any(|(level, open)| {
                        binds_all_inside(open)
                            && (level == 0 || matches!(file.word(open + 1), "{" | "["))
                    })
                    && !(file.word_before(at) == ":" && is_typescript(file)))
    };
    (0..file.tokens().len()).filter(binds).map(|at| file.word(at)).collect()
}

pub(crate) fn misspelt_member(files: &Files, error: &Error) -> Option<Advice> {
    let lacks = regex!(
        r"\.(\w+) is not a function|^(?:Property|Object literal may only .*) '(\w+)' does not exist"
    );
    let groups = lacks.captures(&error.message)?;
    let wrong = groups.get(1).or(groups.get(2))?.as_str();
    let (file, line) = files.place(error)?;
    let at = rename::on_line(&file, line, wrong)?;
    let suggested = regex!(r"Did you mean (?:to write )?'(\w+)'").captures(&error.message);
    let mut names: Vec<String> = Vec::new();
    for other in files.search(&file, "") {
        let is_defined = |&at: &usize| {
            let is_method = other.is_called(at)
                && other
                    .closer(at + 1)
                    .is_some_and(|close| matches!(other.word(close + 1), "{" | ":"));
            other.is_name(at)
                && (is_method && !other.is_member(at)
                    || other.word(at + 1) == if other.is_member(at) { "=" } else { ":" })
        };
        names.extend(
            (0..other.tokens().len()).filter(is_defined).map(|at| other.word(at).to_owned()),
        );
    }
    let meant = match (&suggested, groups.get(1)) {
        (Some(suggested), _) => spelling::confirm(wrong, &suggested[1], names)?,
        (None, Some(_)) => spelling::closest(
            wrong,
            names.into_iter().chain(table::names(NAMES, "methods").map(String::from)),
        )?,
        (None, None) => spelling::closest(wrong, names)?,
    };
    let is_alike = |&other: &usize| {
        file.word(other) == wrong
            && file.is_member(other)
            && file.word_before(other - 1) == file.word_before(at - 1)
            || other == at
    };
    Some(meant.advice(wrong, |right| {
        (0..file.tokens().len()).filter(is_alike).map(|at| file.replace_token(at, right)).collect()
    }))
}
