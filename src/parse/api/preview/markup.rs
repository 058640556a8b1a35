//! Previews of Markdown and HTML, whose own markup has to be sanitized.

use std::borrow::Cow;
use std::sync::LazyLock;

use ammonia::{Builder, UrlRelative};
use pulldown_cmark::{Event, Tag, TagEnd};

use crate::parse::formats::markdown;
use crate::parse::text;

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

pub fn sanitize(html: &str) -> String {
    SANITIZER.clean(html).to_string()
}

/// An image is shown as its description, and a task's box as a character.
pub fn markdown(source: &str) -> String {
    let events = markdown::parser(source).filter_map(|event| match event {
        Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
        Event::TaskListMarker(done) => Some(Event::Text(if done { "☑ " } else { "☐ " }.into())),
        other => Some(other),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    sanitize(&html)
}

/// Renders as long a start of `source` as fits. Cutting the result instead could split a tag.
pub fn fit(source: &str, max_bytes: usize, render: fn(&str) -> String) -> (String, bool) {
    let mut kept = source;
    loop {
        let html = render(kept);
        if html.len() <= max_bytes {
            return (html, kept.len() < source.len());
        }
        let share = max_bytes as f64 / html.len() as f64;
        kept = text::prefix(kept, (kept.len() as f64 * share * 0.95) as usize);
    }
}
