//! Cheap checks that keep extreme nesting from parsers whose cost grows faster than their input.

use std::sync::LazyLock;

use regex::Regex;

/// Elements that are empty, or that the next of their kind closes.
const UNNESTED_TAGS: [&str; 25] = [
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track",
    "wbr", "p", "li", "dt", "dd", "tr", "td", "th", "option", "thead", "tbody", "tfoot",
];

/// The start of some code, up to where more than `max_depth` brackets are open. Those in strings and
/// comments count too, so the depth given should be generous.
pub fn within_brackets(code: &str, max_depth: usize) -> &str {
    let (mut brackets, mut angles) = (0_usize, 0_usize);
    let excess = code.bytes().position(|byte| {
        match byte {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            b'<' => angles += 1,
            b'>' => angles = angles.saturating_sub(1),
            // A `<` that a statement leaves open was a comparison.
            b';' | b':' => angles = 0,
            _ => {}
        }
        brackets.max(angles) > max_depth
    });
    &code[..excess.unwrap_or(code.len())]
}

/// The start of some HTML, up to where more than `max_depth` elements are open, or the depths of
/// all its tags add up to more than `max_work`.
pub fn within_tags(html: &str, max_depth: usize, max_work: usize) -> &str {
    static TAG: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new("</?[A-Za-z][A-Za-z0-9:-]*[^<>]*").ok());
    let mut open: Vec<&str> = Vec::new();
    let mut work = 0;
    let excess = TAG.iter().flat_map(|tags| tags.find_iter(html)).find(|tag| {
        let tag = tag.as_str();
        let name =
            tag.trim_start_matches(['<', '/']).split([' ', '\t', '\r', '\n', '/']).next().unwrap_or_default();
        if tag.starts_with("</") {
            if let Some(index) = open.iter().rposition(|open| open.eq_ignore_ascii_case(name)) {
                open.remove(index);
            }
        } else if !tag.ends_with('/')
            && !UNNESTED_TAGS.iter().any(|unnested| unnested.eq_ignore_ascii_case(name))
        {
            open.push(name);
        }
        work += open.len();
        open.len() > max_depth || work > max_work
    });
    &html[..excess.map_or(html.len(), |tag| tag.start())]
}
