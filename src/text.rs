//! Keeps users' text harmless and short wherever we repeat it.

use std::borrow::Cow;

const QUOTE_LIMIT: usize = 200;
const MOST_LISTED: usize = 5;

/// A user's value for use in a message: in backticks, on one line, and cut if it is long.
pub fn quoted(value: &str) -> String {
    format!("`{}`", short_line(value, QUOTE_LIMIT))
}

/// The first few values, quoted, and how many more there are.
pub fn listed<'a>(values: impl IntoIterator<Item = &'a str>) -> String {
    let mut values = values.into_iter();
    let shown = values.by_ref().take(MOST_LISTED).map(quoted).collect::<Vec<_>>().join(", ");
    match values.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// [`shortened`], and then on [`one_line`].
pub fn short_line(text: &str, limit: usize) -> String {
    one_line(&shortened(text, limit)).into_owned()
}

/// Escapes whatever could start a new line, move a terminal's cursor or reorder the text around it.
pub fn one_line(text: &str) -> Cow<'_, str> {
    if !text.chars().any(disturbs_layout) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if disturbs_layout(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

fn disturbs_layout(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most `limit` bytes of `text`, ending in `...` if anything was cut.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}...", &text[..text.floor_char_boundary(limit.saturating_sub(3))]))
}

/// The candidate that `word` was most likely meant to be.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let tolerance = (word.len() / 4).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_escapes_line_breaks_and_terminal_codes() {
        assert_eq!(quoted("a\nb\u{1b}[2J\u{202e}é"), "`a\\nb\\u{1b}[2J\\u{202e}é`");
    }

    #[test]
    fn shortening_cuts_between_characters() {
        assert_eq!(shortened("ééééé", 8), "éé...");
        assert_eq!(shortened("short", 8), "short");
    }

    #[test]
    fn only_near_words_are_suggested() {
        assert_eq!(closest("sycnPolicy", ["source", "syncPolicy"]), Some("syncPolicy"));
        assert_eq!(closest("turbo", ["source", "syncPolicy"]), None);
    }
}
