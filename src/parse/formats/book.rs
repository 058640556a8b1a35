//! `SUMMARY.md`: a book's table of contents, joined to the files that it lists.

use std::ops::Range;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::sections::{self, Heading};
use super::{Format, Reader, links, markdown};
use crate::parse::outline::{Builder, Draft, Kind};
use crate::parse::text;

pub static FORMAT: Format = Format {
    name: "summary",
    files: &["summary.md"],
    root: Kind::Book,
    reader: Reader::Text(read),
    resolve: links::resolve,
};

const MAX_NAME_BYTES: usize = 60;

const PEOPLE: &[&str] = &[
    "author",
    "authors",
    "editor",
    "editors",
    "person",
    "people",
    "characters",
    "作者",
    "编者",
    "人物",
    "角色",
];
const VENUES: &[&str] = &[
    "venue",
    "venues",
    "journal",
    "conference",
    "publisher",
    "places",
    "locations",
    "期刊",
    "会议",
    "出版社",
    "地点",
    "场所",
];

/// The kind of what a heading or a field such as `Author:` lists.
fn listed_kind(title: &str) -> Option<Kind> {
    let title = title.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let lists = [(PEOPLE, Kind::Person), (VENUES, Kind::Venue)];
    lists.into_iter().find(|(words, _)| words.contains(&title.as_str())).map(|(_, kind)| kind)
}

/// Tells a person's or a place's name from a sentence about them.
fn is_name(text: &str) -> bool {
    let text = text.trim();
    (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.ends_with(['.', '!', '?', '。', '！', '？'])
}

/// A list item, or a link outside any list.
#[derive(Default)]
struct Entry {
    range: Range<usize>,
    title: String,
    url: String,
    /// Its link has ended: what follows is a remark, not the title.
    is_titled: bool,
}

fn read(text: &str, out: &mut Builder) {
    let mut headings: Vec<Heading> = Vec::new();
    let mut open: Vec<Entry> = Vec::new();
    let (mut in_heading, mut depth) = (false, 0);
    for (event, range) in markdown::parser(text).into_offset_iter() {
        let closes_entry =
            event == Event::End(TagEnd::Item) || (event == Event::End(TagEnd::Link) && depth == 0);
        if closes_entry && let Some(entry) = open.pop() {
            add_entry(entry, depth, headings.last().and_then(|heading| listed_kind(&heading.title)), out);
        }
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let part = Heading::new(level as u8, String::new(), range);
                headings.push(Heading { kind: Kind::Part, label: String::new(), ..part });
                in_heading = true;
            }
            Event::End(TagEnd::Heading(_)) => in_heading = false,
            Event::Start(Tag::Item) => {
                depth += 1;
                open.push(Entry { range, ..Entry::default() });
            }
            Event::End(TagEnd::Item) => depth -= 1,
            Event::Start(Tag::Link { dest_url, .. }) => {
                if depth == 0 {
                    open.push(Entry { range, ..Entry::default() });
                }
                if let Some(entry) = open.last_mut().filter(|entry| !entry.is_titled) {
                    (entry.title, entry.url) = (String::new(), dest_url.into_string());
                }
            }
            Event::End(TagEnd::Link) => open.last_mut().into_iter().for_each(|entry| entry.is_titled = true),
            Event::Text(words) | Event::Code(words) => match (headings.last_mut(), open.last_mut()) {
                (Some(heading), _) if in_heading => heading.title.push_str(&words),
                (_, Some(entry)) if !entry.is_titled => entry.title.push_str(&words),
                _ => {}
            },
            _ => {}
        }
    }
    // A first-level heading at the top is the book's title, not a part.
    let is_titled =
        headings.first().is_some_and(|first| first.level == 1 && listed_kind(&first.title).is_none());
    if is_titled {
        let title = headings.remove(0);
        out.add(Draft::new(Kind::Heading, &title.title, title.range).label("title"));
    }
    sections::add(&headings, text.len(), out);
    add_fields(text, out);
}

fn add_entry(entry: Entry, depth: usize, listed: Option<Kind>, out: &mut Builder) {
    let lead = entry.title.split([':', '：', '—']).next().unwrap_or_default();
    let title = match listed {
        _ if entry.is_titled || depth == 0 => &entry.title,
        _ if listed_kind(lead).is_some() => return,
        Some(_) if is_name(lead) => lead,
        // An item with no link may be a sentence, and stays unnamed.
        _ => "",
    };
    let (kind, label) = match (listed, depth) {
        (Some(kind), _) => (kind, ""),
        (None, 0) => (Kind::Chapter, "unnumbered"),
        (None, 1) => (Kind::Chapter, ""),
        (None, 2) => (Kind::Article, ""),
        (None, _) => (Kind::Section, ""),
    };
    if !entry.url.is_empty() {
        links::refer(&entry.url, entry.range.start, out);
    }
    out.add(Draft::new(kind, title, entry.range).label(label));
}

/// Lines such as `Authors: A, B` and `Venue: C`, in front matter or anywhere else.
fn add_fields(text: &str, out: &mut Builder) {
    for line in text::lines(text) {
        let Some((field, value)) = text[line.clone()].split_once([':', '：']) else { continue };
        let Some(kind) = listed_kind(field).filter(|_| !value.contains("](")) else { continue };
        for name in value.split(|c| kind == Kind::Person && matches!(c, ',' | '，' | '、' | ';')) {
            let name = name.trim_matches(|c: char| c.is_whitespace() || "[]\"'*".contains(c));
            if is_name(name) {
                out.add(Draft::new(kind, name, line.clone()));
            }
        }
    }
}
