//! Names that Python programmers know by heart: standard modules, built-ins and usual imports.

const TABLES: &str = include_str!("python_names.txt");

pub(crate) fn is_standard_module(name: &str) -> bool {
    standard_modules().any(|module| module == name)
}

pub(crate) fn standard_modules() -> impl Iterator<Item = &'static str> {
    table("modules")
}

pub(crate) fn builtins() -> impl Iterator<Item = &'static str> {
    table("builtins")
}

pub(crate) fn is_well_known_package(name: &str) -> bool {
    table("packages").any(|package| package == name)
}

/// The statement by which most code imports `name`. A package or its alias counts only before a dot.
pub(crate) fn usual_import(name: &str, is_dotted: bool) -> Option<String> {
    let is_import = |head: &str| head.ends_with(" import") || (is_dotted && head.ends_with(" as"));
    let row = rows()
        .find(|(head, names)| is_import(head) && names.split(' ').any(|listed| listed == name));
    let package = (is_dotted && is_well_known_package(name)).then_some("import");
    Some(format!("{} {name}", row.map(|(head, _)| head).or(package)?))
}

fn table(name: &'static str) -> impl Iterator<Item = &'static str> {
    rows().filter(move |(head, _)| *head == name).flat_map(|(_, names)| names.split(' '))
}

fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLES.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "))
}
