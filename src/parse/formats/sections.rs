//! Turns a run of headings into the chapters and sections that they open.

use std::ops::Range;

use crate::parse::outline::{Builder, Draft, Kind};

pub struct Heading {
    /// 1 is the outermost.
    pub level: u8,
    pub kind: Kind,
    pub label: String,
    pub title: String,
    pub range: Range<usize>,
}

impl Heading {
    /// A heading as Markdown and Word have them: the first level opens a chapter.
    pub fn new(level: u8, title: String, range: Range<usize>) -> Self {
        let kind = if level == 1 { Kind::Chapter } else { Kind::Section };
        Self { level, kind, label: format!("h{level}"), title, range }
    }
}

/// Each heading's division runs up to the next heading of its level or above, or to `end`.
pub fn add(headings: &[Heading], end: usize, out: &mut Builder) {
    for (index, heading) in headings.iter().enumerate() {
        let next = headings[index + 1..].iter().find(|later| later.level <= heading.level);
        let range = heading.range.start..next.map_or(end, |next| next.range.start);
        out.add(Draft::new(heading.kind, &heading.title, range).label(&heading.label));
        out.add_detail(
            Draft::new(Kind::Heading, &heading.title, heading.range.clone()).label(&heading.label),
        );
    }
}
