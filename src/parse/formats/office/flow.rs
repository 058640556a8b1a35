//! Paragraphs and tables. Word and PowerPoint spell them with the same local names.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::package::{OfficeError, Package, Relationships};
use super::{Block, Content, Passage};
use crate::parse::formats::xml::{Element, Step};

#[derive(Clone, Copy, Default)]
pub enum Style {
    #[default]
    Body,
    Heading(u8),
    ListItem,
}

impl Style {
    /// The style of `w:outlineLvl`, which counts from 0 and uses 9 for body text.
    pub fn of_outline_level(element: Element) -> Option<Self> {
        let level: u8 = element.attribute("val")?.parse().ok()?;
        (level < 9).then(|| Self::Heading(level + 1))
    }
}

struct Flow<'a> {
    content: &'a mut Content,
    styles: &'a HashMap<String, Style>,
    relationships: &'a Relationships,
    blocks: Vec<Block>,
    /// A text box puts paragraphs inside a paragraph.
    paragraphs: Vec<(Style, Passage)>,
    /// The rows of the outermost open table. An inner table's text joins the cell around it.
    rows: Vec<Vec<Passage>>,
    table_depth: usize,
    /// Depth within markup that repeats or predates the real content.
    skipped: usize,
    in_run: bool,
    in_text: bool,
    in_title_shape: bool,
    /// The open link: where it starts, its URL, and the element that ends it.
    link: Option<(usize, String, &'static str)>,
    formula_start: usize,
}

/// Reads a part's blocks. They are returned even if an error ends the part early.
pub fn read(
    package: &mut Package,
    part: &str,
    styles: &HashMap<String, Style>,
    content: &mut Content,
) -> (Vec<Block>, Result<(), OfficeError>) {
    let relationships = match package.relationships(part) {
        Ok(relationships) => relationships,
        Err(error) => return (Vec::new(), Err(error)),
    };
    let mut flow = Flow {
        content,
        styles,
        relationships: &relationships,
        blocks: Vec::new(),
        paragraphs: Vec::new(),
        rows: Vec::new(),
        table_depth: 0,
        skipped: 0,
        in_run: false,
        in_text: false,
        in_title_shape: false,
        link: None,
        formula_start: 0,
    };
    let outcome = package.walk(part, |step| {
        flow.step(step);
        if flow.content.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    flow.end_paragraph();
    flow.end_table();
    (flow.blocks, outcome)
}

impl Flow<'_> {
    fn step(&mut self, step: Step) {
        match step {
            Step::Open { name: "Fallback" | "pPrChange" | "moveFrom", .. } => self.skipped += 1,
            Step::Open { .. } if self.skipped > 0 => self.skipped += 1,
            Step::Close { .. } if self.skipped > 0 => self.skipped -= 1,
            Step::Open { name, element, .. } => self.open(name, element),
            Step::Close { name, .. } => self.close(name),
            Step::Text(text) if self.in_text => self.write(text),
            Step::Text(_) => {}
        }
    }

    fn position(&self) -> usize {
        self.paragraphs.last().map_or(0, |(_, passage)| passage.text.len())
    }

    fn write(&mut self, text: &str) {
        if let Some((_, passage)) = self.paragraphs.last_mut() {
            passage.text.push_str(self.content.admit(text));
        }
    }

    /// A heading stays one when it is also numbered.
    fn set_style(&mut self, style: Option<Style>) {
        if let (Some(style), Some((current @ (Style::Body | Style::ListItem), _))) =
            (style, self.paragraphs.last_mut())
        {
            *current = style;
        }
    }

    fn open(&mut self, name: &str, element: Element) {
        match name {
            "p" => {
                let style = if self.in_title_shape { Style::Heading(0) } else { Style::Body };
                self.paragraphs.push((style, Passage::default()));
            }
            "pStyle" => self.set_style(element.attribute("val").and_then(|id| self.styles.get(&id).copied())),
            "outlineLvl" => self.set_style(Style::of_outline_level(element)),
            "numId" if element.attribute("val").is_some_and(|id| id != "0") => {
                self.set_style(Some(Style::ListItem))
            }
            "buChar" | "buAutoNum" => self.set_style(Some(Style::ListItem)),
            "ph" => {
                self.in_title_shape =
                    matches!(element.attribute("type").as_deref(), Some("title" | "ctrTitle"))
            }
            "r" => self.in_run = true,
            "t" => self.in_text = true,
            "tab" if self.in_run => self.write("\t"),
            "br" | "cr" => self.write(" "),
            "noBreakHyphen" => self.write("-"),
            "oMath" => self.formula_start = self.position(),
            "hyperlink" => self.start_link(element, "hyperlink"),
            "hlinkClick" if self.in_run => self.start_link(element, "r"),
            "tbl" => self.table_depth += 1,
            "tr" | "tc" if self.table_depth == 1 => {
                self.content.admit_item();
                match self.rows.last_mut() {
                    Some(row) if name == "tc" => row.push(Passage::default()),
                    _ => self.rows.push(Vec::new()),
                }
            }
            _ => {}
        }
    }

    fn start_link(&mut self, element: Element, closer: &'static str) {
        let target = element.relationship().and_then(|id| self.relationships.get(&id));
        let url = target.filter(|target| target.role == "hyperlink").map(|it| self.content.admit(&it.target));
        self.link = url.map(|url| (self.position(), url.to_owned(), closer));
    }

    fn close(&mut self, name: &str) {
        let position = self.position();
        if let Some((_, passage)) = self.paragraphs.last_mut() {
            if let Some((start, url, _)) = self.link.take_if(|(_, _, closer)| *closer == name) {
                passage.links.push((start.min(position)..position, url));
            } else if name == "oMath" && self.formula_start < position {
                passage.formulas.push(self.formula_start..position);
            }
        }
        match name {
            "p" => self.end_paragraph(),
            "r" => self.in_run = false,
            "t" => self.in_text = false,
            "sp" => self.in_title_shape = false,
            "tbl" => {
                self.table_depth = self.table_depth.saturating_sub(1);
                if self.table_depth == 0 {
                    self.end_table();
                }
            }
            _ => {}
        }
    }

    fn end_paragraph(&mut self) {
        let Some((style, passage)) = self.paragraphs.pop().filter(|(_, it)| !it.text.trim().is_empty())
        else {
            return;
        };
        self.content.admit_item();
        if let Some(cell) = self.rows.last_mut().and_then(|row| row.last_mut()) {
            return append(cell, passage);
        }
        self.blocks.push(match style {
            Style::Body => Block::Paragraph(passage),
            Style::Heading(level) => Block::Heading(level, passage),
            Style::ListItem => Block::ListItem(passage),
        });
    }

    fn end_table(&mut self) {
        if !self.rows.is_empty() {
            self.blocks.push(Block::Table(std::mem::take(&mut self.rows)));
        }
    }
}

fn append(cell: &mut Passage, passage: Passage) {
    if !cell.text.is_empty() {
        cell.text.push(' ');
    }
    let offset = cell.text.len();
    let shifted = |range: std::ops::Range<usize>| range.start + offset..range.end + offset;
    cell.text.push_str(&passage.text);
    cell.links.extend(passage.links.into_iter().map(|(range, url)| (shifted(range), url)));
    cell.formulas.extend(passage.formulas.into_iter().map(shifted));
}
