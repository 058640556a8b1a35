//! Previews of Markdown and HTML, whose own markup has to be sanitized.

use std::borrow::Cow;
use std::sync::LazyLock;

use ammonia::{Builder, UrlRelative};
use pulldown_cmark::{Event, Tag, TagEnd};

use crate::parse::formats::{markdown, nesting};
use crate::parse::text;

/// An HTML parser looks through, and may reopen, every open element at each tag.
const MAX_DEPTH: usize = 256;
const MAX_DEPTH_SUM: usize = 500_000;

static SANITIZER: LazyLock<Builder> = LazyLock::new(|| {
    let mut sanitizer = Builder::default();
    sanitizer
        .rm_tags(["img", "map", "area"])
        .add_tags(["section"])
        .add_clean_content_tags(["title"])
        .url_schemes(["http", "https", "mailto"].into())
        // A relative link would lead to one of the gateway's own routes.
        .url_relative(UrlRelative::Deny)
        .add_tag_attributes("code", ["class"])
        .add_allowed_classes("span", ["math", "math-inline", "math-display"])
        .attribute_filter(|element, attribute, value| {
            let is_language = value.starts_with("language-") && !value.contains(char::is_whitespace);
            ((element, attribute) != ("code", "class") || is_language).then_some(Cow::Borrowed(value))
        });
    sanitizer
});

/// An image is shown as its description, and a task's box as a character.
fn markdown_to_html(source: &str) -> String {
    let events = markdown::parser(source).filter_map(|event| match event {
        Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
        Event::TaskListMarker(done) => Some(Event::Text(if done { "☑ " } else { "☐ " }.into())),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// Sanitized HTML of at most `max_bytes`, and whether anything was left out.
pub fn markdown(source: &str, max_bytes: usize) -> (String, bool) {
    fit(source, max_bytes, markdown_to_html)
}

pub fn html(source: &str, max_bytes: usize) -> (String, bool) {
    fit(source, max_bytes, str::to_owned)
}

/// Renders as long a start of `source` as fits. Cutting the result instead could split a tag.
fn fit(source: &str, max_bytes: usize, render: fn(&str) -> String) -> (String, bool) {
    let mut kept = source;
    loop {
        let rendered = render(kept);
        let shallow = nesting::within_tags(&rendered, MAX_DEPTH, MAX_DEPTH_SUM);
        let html = SANITIZER.clean(shallow).to_string();
        if html.len() <= max_bytes {
            return (html, kept.len() < source.len() || shallow.len() < rendered.len());
        }
        let share = max_bytes as f64 / html.len() as f64;
        kept = text::prefix(kept, (kept.len() as f64 * share * 0.95) as usize);
    }
}
