//! Markdown: CommonMark with tables, task lists, footnotes, math and front matter.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::sections::{self, Heading};
use super::{Format, Reader, grid, html, links};
use crate::parse::outline::{Builder, Draft, Kind, Status};

pub static FORMAT: Format = Format {
    name: "markdown",
    files: &[".md", ".markdown", ".mdx"],
    root: Kind::Document,
    reader: Reader::Text(read),
    resolve: links::resolve,
};

pub fn parser(text: &str) -> Parser<'_> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_MATH
        | Options::ENABLE_HEADING_ATTRIBUTES;
    // Past the first line, text between two rules is not front matter.
    let front_matter =
        Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
    let has_front_matter = text.starts_with("---") || text.starts_with("+++");
    Parser::new_ext(text, if has_front_matter { options | front_matter } else { options })
}

#[derive(Default)]
struct Walk {
    headings: Vec<Heading>,
    in_heading: bool,
    /// The innermost list item so far.
    item: Range<usize>,
    cells: Vec<grid::Cell>,
    row: usize,
    column: usize,
}

fn read(text: &str, out: &mut Builder) {
    let mut walk = Walk::default();
    let mut depth = 0;
    for (event, range) in parser(text).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                depth += 1;
                if depth > out.settings.max_depth {
                    out.depth_limit();
                } else if out.out_of_time() {
                    break;
                } else {
                    walk.open(tag, range, text, out);
                }
            }
            Event::End(tag) => {
                depth -= 1;
                walk.close(tag, out);
            }
            event => walk.leaf(event, range, text, out),
        }
    }
    sections::add(&walk.headings, text.len(), out);
}

impl Walk {
    fn open(&mut self, tag: Tag, range: Range<usize>, text: &str, out: &mut Builder) {
        match tag {
            Tag::Heading { level, .. } => {
                self.headings.push(Heading::new(level as u8, String::new(), range));
                self.in_heading = true;
            }
            Tag::Paragraph => out.add_detail(Draft::unnamed(Kind::Paragraph, range)),
            Tag::BlockQuote(_) => out.add_detail(Draft::unnamed(Kind::Div, range).label("quote")),
            Tag::List(_) => out.add_detail(Draft::unnamed(Kind::Div, range).label("list")),
            Tag::Item => self.item = range,
            Tag::CodeBlock(kind) => {
                let info = if let CodeBlockKind::Fenced(info) = &kind { &**info } else { "" };
                let language = info.split([' ', ',', '{']).next().unwrap_or_default();
                let kind = if language == "math" { Kind::Formula } else { Kind::Code };
                out.add_detail(Draft::unnamed(kind, range).label(language));
            }
            Tag::HtmlBlock => {
                out.add_detail(Draft::unnamed(Kind::Div, range.clone()).label("html"));
                html::read_fragment(text, range, out);
            }
            Tag::MetadataBlock(_) => {
                out.add(Draft::new(Kind::Metadata, "front matter", range).label("front-matter"))
            }
            Tag::Link { link_type: LinkType::Email, .. } => links::add(Kind::Link, "", "mailto:", range, out),
            Tag::Link { dest_url, .. } => links::add(Kind::Link, "", &dest_url, range, out),
            Tag::Image { dest_url, .. } => links::add(Kind::Image, "", &dest_url, range, out),
            Tag::Table(_) => {
                out.add_detail(Draft::unnamed(Kind::Sheet, range).label("table"));
                (self.row, self.column) = (0, 0);
            }
            Tag::TableCell => {
                let content = text.get(range.clone()).unwrap_or_default().trim_start();
                if !content.is_empty() {
                    let range = range.end - content.len()..range.end;
                    self.cells.push(grid::Cell { row: self.row, column: self.column, range });
                }
                self.column += 1;
            }
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd, out: &mut Builder) {
        match tag {
            TagEnd::Heading(_) => self.in_heading = false,
            TagEnd::TableHead | TagEnd::TableRow => (self.row, self.column) = (self.row + 1, 0),
            TagEnd::Table => grid::add(&std::mem::take(&mut self.cells), out),
            _ => {}
        }
    }

    fn leaf(&mut self, event: Event, range: Range<usize>, text: &str, out: &mut Builder) {
        match event {
            Event::Text(words) | Event::Code(words) if self.in_heading => {
                self.headings.last_mut().into_iter().for_each(|heading| heading.title.push_str(&words));
            }
            // A paragraph directly above a rule is a heading too; its first line is enough of a name.
            Event::SoftBreak | Event::HardBreak => self.in_heading = false,
            Event::InlineMath(_) => out.add_detail(Draft::unnamed(Kind::Formula, range).label("inline")),
            Event::DisplayMath(_) => out.add_detail(Draft::unnamed(Kind::Formula, range).label("display")),
            Event::InlineHtml(tag) if tag.contains('=') => html::read_fragment(text, range, out),
            Event::TaskListMarker(done) => {
                let status = if done { Status::Complete } else { Status::Incomplete };
                out.add(
                    Draft::unnamed(Kind::Condition, self.item.clone()).label("task").status(Some(status)),
                );
            }
            _ => {}
        }
    }
}
