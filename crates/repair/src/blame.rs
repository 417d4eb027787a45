//! Whether an error on a line that an attempt edited is the attempt's own.

use ados_diagnose::{Category, Error};
use ados_workspace::WrittenLine;

/// It is, unless it is plainly about a name that was on the line before: one line can hold two faults.
pub(crate) fn is_to_blame(line: &WrittenLine, error: &Error) -> bool {
    let points_at_the_edit =
        error.column.is_some_and(|column| line.new.contains(&(column as usize).saturating_sub(1)));
    if points_at_the_edit || error.category == Category::Syntax {
        return true;
    }
    let quoted = error.message.split(['`', '\'', '‘', '’']).skip(1).step_by(2);
    let names: Vec<&[u8]> = quoted.map(str::as_bytes).collect();
    let (mut at, mut names_old, mut names_new) = (0, false, false);
    for word in
        line.text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_' && byte.is_ascii())
    {
        if !word.is_empty() && names.contains(&word) {
            let touches_the_edit = at <= line.new.end && line.new.start <= at + word.len();
            *(if touches_the_edit { &mut names_new } else { &mut names_old }) = true;
        }
        at += word.len() + 1;
    }
    names_new || !names_old
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_error_about_an_untouched_name_is_excused() {
        // The edit is between the brackets.
        for (line, message, blamed) in [
            ("recent.push(value)[;]", "cannot borrow `recent` as mutable", false),
            (
                "names.ap[p]end(os.path.jion(a))",
                "module 'posixpath' has no attribute 'jion'",
                false,
            ),
            ("names.ap[p]end(x)", "'tuple' object has no attribute 'append'", true),
            ("total = cou[]nt / n", "name 'count' is not defined", true),
            ("total = a / [c]", "division by zero", true),
            ("[import yaml]", "No module named 'yaml'", true),
        ] {
            let new = line.find('[').unwrap()..line.find(']').unwrap() - 1;
            let written = WrittenLine {
                path: "x".into(),
                number: 1,
                text: line.replace(['[', ']'], "").into(),
                new,
            };
            let error = Error { message: message.into(), ..Error::default() };
            assert_eq!(is_to_blame(&written, &error), blamed, "{line}");
        }
    }
}
