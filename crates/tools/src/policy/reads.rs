//! Plain reads: known programs that only look, and only at the project's ordinary files.

use super::judge::Judge;
use super::shell::Word;
use super::{Ruling, resolve};
use crate::is_private;

/// A program, and the short and long flags with which it writes, starts another, waits for ever or
/// reads files that the command doesn't name.
const READERS: &[(&str, &str, &[&str])] = &[
    ("cat", "", &[]),
    ("cmp", "", &[]),
    ("comm", "", &[]),
    ("cut", "", &[]),
    ("diff", "r", &["recursive"]),
    ("du", "L", &["dereference", "files0-from"]),
    ("egrep", "R", &["dereference-recursive"]),
    ("fgrep", "R", &["dereference-recursive"]),
    ("file", "Cf", &["compile", "files-from"]),
    ("grep", "R", &["dereference-recursive"]),
    ("head", "", &[]),
    ("ls", "L", &["dereference"]),
    ("md5sum", "c", &["check"]),
    ("nl", "", &[]),
    ("nm", "", &["plugin"]),
    ("od", "", &[]),
    ("readelf", "", &[]),
    ("readlink", "", &[]),
    ("realpath", "", &[]),
    ("rg", "Lzu.", &["pre", "hostname-bin", "follow", "search-zip", "hidden", "unrestricted"]),
    ("sha256sum", "c", &["check"]),
    ("sort", "o", &["output", "compress-program", "files0-from"]),
    ("stat", "", &[]),
    ("tac", "", &[]),
    ("tail", "fF", &["follow"]),
    ("tree", "olR", &[]),
    ("wc", "", &["files0-from"]),
];

/// These open no file.
const HARMLESS: &[&str] = &[
    "basename", "dirname", "echo", "false", "id", "nproc", "pwd", "seq", "tr", "true", "type",
    "uname", "which", "whoami",
];

/// These only print their version when that is all that they are asked.
const VERSIONED: &[&str] =
    &["cc", "clang", "cmake", "g++", "gcc", "java", "javac", "make", "ninja"];

impl Judge<'_> {
    pub(super) fn reads(&self, name: &str, arguments: &[Word]) -> Ruling {
        let operands: Vec<&Word> = arguments.iter().filter(|word| !word.is_flag()).collect();
        let only_looks = match name {
            _ if HARMLESS.contains(&name) => return Ruling::Run,
            _ if VERSIONED.contains(&name) => {
                matches!(arguments, [flag] if flag.text == "--version")
            }
            // Its second operand is written.
            "uniq" => operands.len() < 2 && !arguments.iter().any(|word| word.is_glob),
            "sed" => prints_lines(arguments),
            _ => READERS.iter().any(|(reader, short, long)| {
                let is_unsafe = |word: &Word| {
                    word.sets(short, "") || long.iter().any(|long| word.sets("", long))
                };
                *reader == name && !arguments.iter().any(is_unsafe)
            }),
        };
        if only_looks { self.read_all(arguments) } else { Ruling::Approve }
    }

    /// Any argument may be a path, also as the value of a flag.
    pub(super) fn read_all(&self, arguments: &[Word]) -> Ruling {
        let path = |word: &Word| match word.text.split_once('=') {
            _ if !word.is_flag() => word.clone(),
            Some((_, value)) => word.with_text(value),
            None => word.with_text(word.text.get(2..).unwrap_or_default()),
        };
        let here = self.read(&Word::literal("."));
        arguments.iter().map(|word| self.read(&path(word))).fold(here, Ord::max)
    }

    pub(super) fn read(&self, word: &Word) -> Ruling {
        let Some(paths) = self.paths(word) else { return Ruling::Approve };
        let rule = |path: &std::path::PathBuf| {
            let real = resolve(path);
            if real.is_file() && (is_private(path) || is_private(&real)) {
                Ruling::Person(format!("it reads {}, which holds secrets", self.policy.shown(path)))
            } else if real.starts_with(&self.policy.root) || real.as_os_str() == "/dev/null" {
                Ruling::Run
            } else {
                Ruling::Approve
            }
        };
        paths.iter().map(rule).max().unwrap_or(Ruling::Run)
    }
}

/// `sed -n 10,20p`, which is how files are read in pieces. Other scripts can write and execute.
fn prints_lines(arguments: &[Word]) -> bool {
    let [quiet, script, files @ ..] = arguments else { return false };
    let is_range = |range: &str| range.chars().all(|c| c.is_ascii_digit() || ",$+".contains(c));
    quiet.text == "-n"
        && script.text.split(';').all(|part| part.trim().strip_suffix('p').is_some_and(is_range))
        && !files.iter().any(Word::is_flag)
}
