//! Runs the cases in `cases/`. A case is:
//!
//! ```text
//! === what it shows
//! $ command
//! takes 2         the number of proposals until it passes, if not 1
//! refused TEXT    instead: nothing is proposed, and the remark holds TEXT
//! --- path
//! contents, with ⟦before¦after⟧ where the rules must change them
//! ```
//!
//! In contents, `⏎` is a line end, `␍` a carriage return, `␉` a tab and `␚` the byte 0xE9.

use ados_repair::propose::{Proposer, Rules};
use ados_testkit::require;
use regex::Regex;

use crate::project::Scratch;

#[test]
fn rustc() {
    require!("rustc");
    check(include_str!("cases/rustc.txt"), "RUSTC", "rustc --edition 2021 --emit metadata");
}

#[test]
fn clippy() {
    require!("clippy-driver");
    let clippy = "clippy-driver --edition 2021 --emit metadata --crate-type lib -D warnings";
    check(include_str!("cases/clippy.txt"), "CLIPPY", clippy);
}

#[test]
fn gcc() {
    require!("gcc", "g++", "make");
    check(include_str!("cases/c.txt"), "CC", "gcc");
    check(include_str!("cases/cpp.txt"), "CXX", "g++ -std=c++17 -fsyntax-only");
}

#[test]
fn clang() {
    require!("clang", "clang++", "make");
    check(include_str!("cases/c.txt"), "CC", "clang");
    check(include_str!("cases/cpp.txt"), "CXX", "clang++ -std=c++17 -fsyntax-only");
}

#[test]
fn python() {
    require!("python3");
    check(include_str!("cases/python-names.txt"), "PYTHON", "python3");
    check(include_str!("cases/python-imports.txt"), "PYTHON", "python3");
}

#[test]
fn pytest() {
    require!("pytest", "python3");
    check(include_str!("cases/pytest.txt"), "PYTEST", "pytest -p no:cacheprovider");
}

/// `variable` in the cases' commands stands for `program`.
fn check(cases: &str, variable: &str, program: &str) {
    let cases = cases.replace(&format!("${variable}"), program);
    let failed: Vec<String> =
        cases.split("=== ").skip(1).filter_map(|case| run(case).err()).collect();
    assert!(failed.is_empty(), "\n{}", failed.join("\n\n"));
}

fn run(case: &str) -> Result<(), String> {
    let mut parts = case.split("\n--- ");
    let head = parts.next().unwrap();
    let setting = |name: &str| head.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let files: Vec<(&str, &str)> =
        parts.map(|file| file.split_once('\n').unwrap_or((file, ""))).collect();
    let project = Scratch::new();
    for (path, contents) in &files {
        project.write(path, version(contents, "$1"));
    }

    let command = setting("$ ").unwrap();
    let mut story = format!("=== {head}");
    let (mut taken, mut refusal) = (0, None);
    while let Some(diagnosis) = project.run(command).filter(|_| taken < 9) {
        let offer = Rules::new().propose(&project.failure(command, &diagnosis)).unwrap();
        story += &format!("\n{}", diagnosis.errors[0].detail);
        let Some(proposal) = offer.proposals.first() else {
            refusal = Some(offer.remark.unwrap_or_default());
            break;
        };
        story += &format!("\n=> {}", proposal.summary);
        project.apply(proposal).map_err(|error| format!("{story}\n{error}"))?;
        taken += 1;
    }

    let ends_rightly = match (setting("refused"), &refusal) {
        (Some(text), Some(remark)) => taken == 0 && remark.contains(text),
        (None, None) => taken == setting("takes ").map_or(1, |count| count.parse().unwrap()),
        _ => false,
    };
    if !ends_rightly {
        return Err(format!("{story}\nended after {taken} proposals with {refusal:?}"));
    }
    match files.iter().find(|(path, contents)| project.read(path) != version(contents, "$2")) {
        Some((path, _)) => {
            Err(format!("{story}\n{path} is:\n{}", String::from_utf8_lossy(&project.read(path))))
        }
        None => Ok(()),
    }
}

fn version(contents: &str, group: &str) -> Vec<u8> {
    let text =
        Regex::new("⟦([^¦]*)¦([^⟧]*)⟧").unwrap().replace_all(contents.trim_end(), group) + "\n";
    let text = text.replace('⏎', "\n").replace('␍', "\r").replace('␉', "\t");
    text.split('␚').map(str::as_bytes).collect::<Vec<_>>().join(&0xE9)
}
