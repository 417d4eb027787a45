//! One of the project's own modules, imported from a place where it is not.

use std::path::Path;

use ados_diagnose::Error;

use super::module;
use crate::propose::code::{Change, Files, Import, SourceFile};
use crate::propose::rules::{Advice, Fix};

/// A file of the project's module or package of this name, wherever that is.
pub(crate) fn own_module<'a>(files: &'a Files, name: &str) -> Option<&'a Path> {
    let is_it = |path: &&std::path::PathBuf| {
        module::stem(path).is_some_and(|stem| stem.iter().any(|part| part == name))
    };
    files.paths().iter().find(is_it).map(|path| &**path)
}

pub(crate) fn misplaced_module(files: &Files, error: &Error) -> Option<Advice> {
    let (file, line) = files.place(error)?;
    let on_line = file.tokens_in(file.line_span(line));
    let import =
        file.outline().imports.iter().find(|import| on_line.contains(&import.statement.start))?;
    if error.message.contains("relative import with no known parent") {
        // A file that is run as a script has its own folder on the path. One in a package should
        // be run with `-m` instead.
        let bare = import.module.strip_prefix('.').filter(|bare| !bare.starts_with('.'))?;
        let is_loose = !module::is_package(files, file.folder());
        return is_loose.then(|| reroute(&file, import, bare).map(Advice::from))?;
    }
    let missing =
        regex!(r"^ModuleNotFoundError: No module named '([\w.]+)'").captures(&error.message)?;
    let last = import.module.rsplit('.').next().filter(|last| !last.is_empty())?;
    let is_it = |path: &&std::path::PathBuf| {
        **path != file.path && module::stem(path).is_some_and(|stem| stem.ends_with(last))
    };
    let has_the_name = |path: &&std::path::PathBuf| {
        import.name.as_ref().is_none_or(|name| {
            files.get(path).is_some_and(|other| name == "*" || module::defines(&other, name))
        })
    };
    // A package that is merely not installed may have a namesake here.
    if crate::propose::code::python_names::is_well_known_package(missing[1].split('.').next()?) {
        return None;
    }
    let found: Vec<_> = files.paths().iter().filter(is_it).filter(has_the_name).collect();
    Advice::if_clear(
        &format!("`{last}` could be"),
        found.iter().map(|path| files.shown(path)).collect(),
        |_| {
            let mut names = module::names(files, &file, found[0]);
            // `src` is a folder to install from or to put on the path, and no package.
            names.retain(|name| !name.starts_with("src."));
            if names.contains(&import.module) {
                return None;
            }
            if found[0].parent() == Some(file.folder()) && module::is_package(files, file.folder())
            {
                names.push(format!(".{last}"));
            }
            Some(Advice::Fixes(
                names.iter().filter_map(|name| reroute(&file, import, name)).collect(),
            ))
        },
    )
}

/// Imports the same names from another module. An empty one stands for the top level.
fn reroute(file: &SourceFile, import: &Import, to: &str) -> Option<Fix> {
    let (tokens, start) = (file.tokens(), import.statement.start);
    let keyword = import.statement.clone().find(|&at| file.word(at) == "import")?;
    let change: Change = match (&import.name, to.rsplit_once('.')) {
        (Some(_), _) if to.is_empty() => {
            file.replace(tokens[start].span.start..tokens[keyword].span.start, "")
        }
        (Some(_), _) => {
            file.replace(tokens[start + 1].span.start..tokens[keyword - 1].span.end, to)
        }
        (None, Some((package, _)))
            if !import.module.contains('.')
                && import.statement.clone().all(|at| file.word(at) != ",") =>
        {
            let package = if package.is_empty() { "." } else { package };
            file.insert(tokens[start].span.start, &format!("from {package} "))
        }
        _ => return None,
    };
    Some(Fix::new(format!("import `{}` from where it is", import.bound), [change]))
}
