//! HTML: its divisions, and what it links to and loads.

use std::ops::Range;

use tree_sitter::Node;

use super::syntax::{Grammar, Match, NodeExt, shallow_part};
use super::{Format, Reader, css, links, nesting};
use crate::parse::outline::{Builder, Draft, Kind};

pub static FORMAT: Format = Format {
    name: "html",
    files: &[".html", ".htm", ".xhtml"],
    root: Kind::Document,
    reader: Reader::Text(read),
    resolve: links::resolve,
};

static GRAMMAR: Grammar =
    Grammar::new(|| tree_sitter_html::LANGUAGE.into(), &["[(start_tag) (self_closing_tag)] @tag"]);

fn within_tags(html: &str, max_depth: usize) -> &str {
    nesting::within_tags(html, max_depth, usize::MAX)
}

fn read(text: &str, out: &mut Builder) {
    let text = shallow_part(text, out, within_tags);
    GRAMMAR.scan(text, out, |found, out| visit(found, text, out));
}

/// Reads the HTML that another format holds at `range`.
pub fn read_fragment(text: &str, range: Range<usize>, out: &mut Builder) {
    let fragment = shallow_part(text.get(range.clone()).unwrap_or_default(), out, within_tags);
    out.within(range.start, |out| {
        GRAMMAR.scan_fragment(fragment, out, |found, out| visit(found, fragment, out));
    });
}

fn visit(found: &Match, text: &str, out: &mut Builder) {
    let Some(tag) = found.get("tag") else { return };
    let name = tag.part("tag_name").map_or("", |name| name.text(text)).to_ascii_lowercase();
    // An element without an end tag runs on over what follows it, so only the tag itself is certain.
    let element = || tag.parent().filter(|element| element.part("end_tag").is_some()).unwrap_or(tag);
    let attribute = |wanted| attribute(tag, wanted, text);
    let mut link = |kind, source| {
        if let Some(url) = attribute(source) {
            links::add(kind, &name, &url, element().byte_range(), out);
        }
    };
    match name.as_str() {
        "a" | "link" | "area" => link(Kind::Link, "href"),
        "img" => link(Kind::Image, "src"),
        "iframe" | "source" | "video" | "audio" | "embed" => link(Kind::Link, "src"),
        "script" if attribute("src").is_some() => link(Kind::Script, "src"),
        "script" => out.add_detail(Draft::unnamed(Kind::Code, element().byte_range()).label("script")),
        "style" => {
            out.add_detail(Draft::unnamed(Kind::Code, element().byte_range()).label("style"));
            if let Some(sheet) = element().part("raw_text") {
                out.within(sheet.start_byte(), |out| css::read(sheet.text(text), out));
            }
        }
        "section" | "article" => {
            let id = attribute("id").unwrap_or_default();
            out.add(Draft::new(Kind::Section, &id, element().byte_range()).label(&name));
        }
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
            let kind = if name == "h1" { Kind::Chapter } else { Kind::Heading };
            out.add(Draft::new(kind, &inner_text(element(), text), element().byte_range()).label(&name));
        }
        "pre" | "code" => out.add_detail(Draft::unnamed(Kind::Code, element().byte_range()).label(&name)),
        "math" => out.add_detail(Draft::unnamed(Kind::Formula, element().byte_range()).label("mathml")),
        _ => {}
    }
}

fn attribute(tag: Node, wanted: &str, text: &str) -> Option<String> {
    let is_wanted = |attribute: &Node| {
        attribute.part("attribute_name").is_some_and(|name| name.text(text).eq_ignore_ascii_case(wanted))
    };
    Some(unescape(tag.parts().into_iter().find(is_wanted)?.named_child(1)?.unquoted(text)))
}

/// The words of an element, without its markup.
fn inner_text(element: Node, text: &str) -> String {
    let mut words = String::new();
    let mut read_to = element.start_byte();
    let mut pending = vec![element];
    while let Some(node) = pending.pop() {
        match node.kind() {
            "element" => {
                pending.extend(node.children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev())
            }
            "text" | "entity" => {}
            _ => {
                words.push_str(text.get(read_to..node.start_byte()).unwrap_or_default());
                read_to = node.end_byte();
            }
        }
    }
    unescape(&words)
}

fn unescape(text: &str) -> String {
    quick_xml::escape::unescape(text).unwrap_or(text.into()).into_owned()
}
