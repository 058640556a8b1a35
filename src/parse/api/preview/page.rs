//! Previews that are written here from text: code, tables and Office files. All text is escaped.

use quick_xml::escape::escape;

use crate::parse::formats::office::{Block, Passage};
use crate::parse::formats::{delimited, grid};
use crate::parse::text;

/// HTML within a size. Room for an end tag is set aside when its element opens.
pub struct Page {
    html: String,
    room: usize,
    is_cut: bool,
}

impl Page {
    /// The HTML, and whether anything was left out.
    pub fn render(max_bytes: usize, write: impl FnOnce(&mut Self)) -> (String, bool) {
        let mut page = Self { html: String::new(), room: max_bytes, is_cut: false };
        write(&mut page);
        (page.html, page.is_cut)
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.is_cut |= bytes > self.room;
        self.room = self.room.saturating_sub(bytes);
        !self.is_cut
    }

    /// `start` is what goes in the start tag: the element's name, then any attributes.
    fn element(&mut self, start: &str, content: impl FnOnce(&mut Self)) {
        let (start, end) = (format!("<{start}>"), format!("</{}>", start.split(' ').next().unwrap_or(start)));
        if self.spend(start.len() + end.len()) {
            self.html.push_str(&start);
            content(self);
            self.html.push_str(&end);
        }
    }

    fn text(&mut self, text: &str) {
        let escaped = escape(text);
        let mut kept = if self.is_cut { "" } else { text::prefix(&escaped, self.room) };
        if let Some(entity) = kept.rfind('&').filter(|&at| !kept[at..].contains(';')) {
            kept = &kept[..entity];
        }
        self.html.push_str(kept);
        self.spend(escaped.len());
    }

    pub fn code(&mut self, source: &str, language: &str) {
        let code = format!("code class=\"language-{language}\"");
        self.element("pre", |page| page.element(&code, |page| page.text(&source.replace("\r\n", "\n"))));
    }

    pub fn delimited(&mut self, source: &str) {
        let fields = delimited::fields(source);
        self.sheet(
            &fields.iter().map(|it| (it.cell.row, it.cell.column, it.value.as_str())).collect::<Vec<_>>(),
        );
    }

    /// Cells in reading order, under their column letters. Empty rows and columns are left out.
    fn sheet(&mut self, cells: &[(usize, usize, &str)]) {
        let mut columns: Vec<usize> = cells.iter().map(|cell| cell.1).collect();
        columns.sort_unstable();
        columns.dedup();
        let heading = |page: &mut Self, name: &str| page.element("th", |page| page.text(name));
        self.element("table", |page| {
            page.element("tr", |page| {
                heading(page, "");
                columns.iter().for_each(|&column| heading(page, &grid::column_name(column)));
            });
            for row in cells.chunk_by(|a, b| a.0 == b.0) {
                page.element("tr", |page| {
                    heading(page, &(row[0].0 + 1).to_string());
                    for column in &columns {
                        let value =
                            row.binary_search_by_key(column, |cell| cell.1).map_or("", |index| row[index].2);
                        page.element("td", |page| page.text(value));
                    }
                });
            }
        });
    }

    pub fn blocks(&mut self, blocks: &[Block]) {
        for run in blocks.chunk_by(|a, b| matches!((a, b), (Block::ListItem(_), Block::ListItem(_)))) {
            match run {
                [Block::ListItem(_), ..] => {
                    self.element("ul", |page| run.iter().for_each(|item| page.block(item)))
                }
                _ => run.iter().for_each(|block| self.block(block)),
            }
        }
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Heading(level, passage) => self.passage(&format!("h{}", level.clamp(&1, &6)), passage),
            Block::Paragraph(passage) => self.passage("p", passage),
            Block::ListItem(passage) => self.passage("li", passage),
            Block::Table(rows) => self.element("table", |page| {
                for row in rows {
                    page.element("tr", |page| row.iter().for_each(|cell| page.passage("td", cell)));
                }
            }),
            Block::Sheet { name, cells } => self.element("section class=\"sheet\"", |page| {
                page.element("h2", |page| page.text(name));
                // A formula that was saved without its value is shown as written.
                let formulas: Vec<_> =
                    cells.iter().map(|cell| cell.formula.as_ref().map(|it| format!("={it}"))).collect();
                let shown = cells.iter().zip(&formulas).map(|(cell, formula)| {
                    (
                        cell.row,
                        cell.column,
                        formula.as_deref().filter(|_| cell.value.is_empty()).unwrap_or(&cell.value),
                    )
                });
                page.sheet(&shown.collect::<Vec<_>>());
            }),
            Block::Slide { title, blocks } => self.element("section class=\"slide\"", |page| {
                if !title.is_empty() {
                    page.element("h2", |page| page.text(title));
                }
                page.blocks(blocks);
            }),
        }
    }

    fn passage(&mut self, element: &str, Passage { text, links, .. }: &Passage) {
        self.element(element, |page| {
            let mut written = 0;
            for (span, url) in links {
                let is_web =
                    url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "mailto"));
                if let (true, Some(before), Some(words)) =
                    (is_web, text.get(written..span.start), text.get(span.clone()))
                {
                    page.text(before);
                    let anchor = format!("a href=\"{}\" rel=\"noopener noreferrer\"", escape(url.as_str()));
                    page.element(&anchor, |page| page.text(words));
                    written = span.end;
                }
            }
            page.text(text.get(written..).unwrap_or_default());
        });
    }
}
