//! A model that is shown one function, and finds nothing to mend in it, tends to silence the error
//! there. The command may then pass, so such a rewrite is refused before it is tried.

use super::reply::Flaw;
use crate::propose::code::{Function, SourceFile};

const RAISES: &[&str] = &["raise", "throw", "panic", "abort", "bail", "unreachable"];
const HANDLERS: &[&str] = &["except", "catch", "suppress", "recover", "catch_unwind"];

pub(super) fn check(
    file: &SourceFile,
    old: &Function,
    code: &SourceFile,
    new: &Function,
) -> Result<(), Flaw> {
    let gained = |is_it: fn(&str) -> bool| {
        let count = |file: &SourceFile, function: &Function| {
            file.tokens_in(function.span.clone()).filter(|&at| is_it(file.word(at))).count()
        };
        count(code, new) as isize - count(file, old) as isize
    };
    let checks = gained(|word| RAISES.contains(&word) || word.starts_with("assert"));
    let handlers = gained(|word| HANDLERS.contains(&word));
    if checks < 0 || handlers > checks { Err(Flaw::Dodges) } else { Ok(()) }
}
