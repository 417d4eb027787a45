//! Tidies what servers and models write.

const LONGEST_MESSAGE: usize = 300;

/// A server's words, fit to be part of a message.
pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_MESSAGE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None if line.is_empty() => "no reason given".into(),
        None => line.trim_end_matches('.').to_owned(),
    }
}

/// Some servers leave reasoning in the content. Its opening tag may have been part of the prompt,
/// and its closing tag may never have come.
pub(crate) fn without_reasoning(mut text: &str) -> &str {
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        text = tags(text, close).last().map_or(text, |at| &text[at + close.len()..]);
        text = tags(text, open).next().map_or(text, |at| &text[..at]);
    }
    text
}

/// Where `tag` is, unless it is a string in code.
fn tags<'a>(text: &'a str, tag: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_quoted = move |at: usize| {
        let (before, after) = (&text[..at], &text[at + tag.len()..]);
        ['"', '\'', '`'].iter().any(|&quote| before.ends_with(quote) && after.starts_with(quote))
    };
    text.match_indices(tag).map(|(at, _)| at).filter(move |at| !is_quoted(*at))
}

/// What the model wrote, after its prefill and up to the first stop string.
pub(crate) fn answer(content: &str, prefill: &str, stop: &[&str]) -> String {
    // llama.cpp repeats the prefill, and vLLM does not.
    let written = without_reasoning(content.strip_prefix(prefill).unwrap_or(content));
    let written = if prefill.is_empty() { written.trim_start() } else { written };
    let end = stop.iter().filter_map(|stop| written.find(stop)).min().unwrap_or(written.len());
    format!("{prefill}{}", written[..end].trim_end())
}
