//! TeX: divisions, statements and their proofs, labels, citations and inputs.

mod environments;
mod resolve;
mod scanner;

use std::collections::HashMap;
use std::ops::Range;

use environments::Environment;
use scanner::{Scanner, Token};

use super::sections::{self, Heading};
use super::{Format, Reader};
use crate::parse::outline::{Builder, Draft, Kind, Problem, Reference, Via};
use crate::parse::text;

pub static FORMAT: Format = Format {
    name: "latex",
    files: &[".tex", ".ltx", ".sty", ".cls"],
    root: Kind::Document,
    reader: Reader::Text(read),
    resolve: resolve::resolve,
};

pub static BIBLIOGRAPHY: Format = Format {
    name: "bibtex",
    files: &[".bib"],
    root: Kind::Document,
    reader: Reader::Text(read_bibliography),
    resolve: resolve::resolve,
};

const DIVISIONS: [&str; 6] = ["part", "chapter", "section", "subsection", "subsubsection", "paragraph"];

struct Walk<'a> {
    text: &'a str,
    scanner: Scanner<'a>,
    open: Vec<Environment<'a>>,
    headings: Vec<Heading>,
    theorems: HashMap<&'a str, Kind>,
    document_end: usize,
}

fn read(text: &str, out: &mut Builder) {
    let scanner = Scanner::new(text);
    let mut walk = Walk {
        text,
        scanner,
        open: Vec::new(),
        headings: Vec::new(),
        theorems: HashMap::new(),
        document_end: text.len(),
    };
    let mut formula_until = 0;
    while let Some((token, range)) = walk.scanner.next(formula_until) {
        if walk.open.len() > out.settings.max_depth {
            out.depth_limit();
            break;
        } else if out.out_of_time() || range.start > walk.document_end {
            break;
        }
        match token {
            Token::Command(name) => drop(walk.command(name, range.start, out)),
            Token::Formula { is_display } => {
                formula_until = range.end;
                let label = if is_display { "display" } else { "inline" };
                out.add_detail(Draft::unnamed(Kind::Formula, range).label(label));
            }
        }
    }
    walk.abandon(0, text.len(), out);
    sections::add(&walk.headings, walk.document_end, out);
}

impl<'a> Walk<'a> {
    fn command(&mut self, name: &str, start: usize, out: &mut Builder) -> Option<()> {
        match name {
            "begin" => self.begin(start, out)?,
            "end" => self.end(start, out)?,
            "label" => {
                let label = self.argument()?.trim();
                let owner = self.open.iter_mut().rev().find(|open| open.kind.is_some());
                let at = owner.map_or(start, |owner| {
                    owner.label.get_or_insert(label);
                    owner.start
                });
                out.declare(at, format!("tex:{label}"));
            }
            "ref" | "eqref" | "cref" | "Cref" | "autoref" | "pageref" | "nameref" | "vref" | "uses" => {
                self.refer_to_each(Via::Label, start, out)?;
            }
            "hyperref" => out.refer(start, Reference::new(Via::Label, self.scanner.option()?.trim())),
            "proves" => {
                self.refer_to_each(Via::Proof, start, out)?;
                self.open.last_mut()?.has_subject = true;
            }
            "cite" | "citep" | "citet" | "parencite" | "textcite" | "autocite" | "footcite" => {
                self.refer_to_each(Via::Citation, start, out)?;
            }
            "bibitem" => {
                let key = self.argument()?;
                add_citable(key, name, start..self.scanner.at, out);
            }
            "input" | "include" | "subfile" | "bibliography" | "addbibresource" => {
                self.load(Kind::Importation, Via::Include, name, start, out)?;
            }
            "usepackage" | "RequirePackage" => self.load(Kind::Importation, Via::Import, name, start, out)?,
            "includegraphics" => self.load(Kind::Image, Via::Link, name, start, out)?,
            "documentclass" => out.option("class", self.argument()?),
            "newtheorem" | "declaretheorem" => {
                let environment = self.argument()?;
                let title = self.argument()?;
                self.theorems
                    .insert(environment, title.split_whitespace().rev().find_map(environments::kind_of)?);
            }
            // A definition's body is not part of the document until it is used.
            "newcommand" | "renewcommand" | "providecommand" | "newenvironment" | "renewenvironment" => {
                if self.scanner.argument().is_none() {
                    self.scanner.next(0);
                }
                self.argument()?;
                if name.ends_with("environment") {
                    self.scanner.argument();
                }
            }
            "verb" => self.scanner.skip_verbatim(),
            "todo" | "sorry" | "notready" => self.open.iter_mut().for_each(|open| open.has_gap = true),
            _ => {
                let level = DIVISIONS.iter().position(|division| *division == name)?;
                let title = self.argument()?;
                // A label may sit inside the title: leave it to be scanned.
                let (title, label) = title.split_at(title.find("\\label").unwrap_or(title.len()));
                let kind = *[Kind::Part, Kind::Chapter].get(level).unwrap_or(&Kind::Section);
                let (title, range) = (title.to_owned(), start..self.scanner.at);
                self.headings.push(Heading {
                    level: level as u8,
                    kind,
                    label: name.to_owned(),
                    title,
                    range,
                });
                self.scanner.at -= label.len() + 1;
            }
        }
        Some(())
    }

    /// The first required argument, after any optional ones.
    fn argument(&mut self) -> Option<&'a str> {
        while self.scanner.option().is_some() {}
        self.scanner.argument()
    }

    /// The items of a comma-separated argument. One that holds a macro is only known when TeX runs.
    fn list(&mut self) -> Option<Vec<&'a str>> {
        let items = self.argument()?.split(',').map(str::trim);
        Some(items.filter(|item| !item.is_empty() && !item.contains(['\\', '#'])).collect())
    }

    fn refer_to_each(&mut self, via: Via, at: usize, out: &mut Builder) -> Option<()> {
        self.list()?.into_iter().for_each(|key| out.refer(at, Reference::new(via, key)));
        Some(())
    }

    fn load(&mut self, kind: Kind, via: Via, command: &str, start: usize, out: &mut Builder) -> Option<()> {
        let bare = |walk: &Self| walk.text[walk.scanner.at..].strip_prefix(' ')?.split_whitespace().next();
        let files = self.list().or_else(|| Some(vec![bare(self).filter(|_| command == "input")?]))?;
        for file in files {
            out.add(Draft::new(kind, file, start..self.scanner.at).label(command));
            out.refer(start, Reference::new(via, file));
        }
        Some(())
    }

    fn begin(&mut self, start: usize, out: &mut Builder) -> Option<()> {
        let name = self.scanner.argument()?.trim();
        let kind = self.theorems.get(name).copied().or_else(|| environments::kind_of(name));
        if kind == Some(Kind::Code) {
            self.scanner.skip_past(&format!("\\end{{{name}}}"));
            out.add_detail(Draft::unnamed(Kind::Code, start..self.scanner.at).label(name));
            return Some(());
        }
        let takes_title = kind.is_some_and(|kind| kind != Kind::Formula);
        let title = takes_title.then(|| self.scanner.option()).flatten().unwrap_or_default();
        let subject = subject(title).filter(|_| kind == Some(Kind::Proof));
        if let Some(label) = subject {
            out.refer(start, Reference::new(Via::Proof, label));
        }
        let (body_start, has_subject) = (self.scanner.at, subject.is_some());
        self.open.push(Environment {
            name,
            kind,
            start,
            body_start,
            title,
            label: None,
            has_subject,
            has_gap: false,
        });
        Some(())
    }

    fn end(&mut self, start: usize, out: &mut Builder) -> Option<()> {
        let name = self.scanner.argument()?.trim();
        if name == "document" {
            self.document_end = start;
        }
        let Some(index) = self.open.iter().rposition(|open| open.name == name) else {
            out.diagnose(start, Problem::SyntaxError, "an environment is closed that was never opened");
            return None;
        };
        self.abandon(index + 1, start, out);
        self.open.pop()?.close(start..self.scanner.at, self.text, out);
        Some(())
    }

    /// Ends at `at` the environments that were left open above `depth`.
    fn abandon(&mut self, depth: usize, at: usize, out: &mut Builder) {
        self.open.drain(depth..).for_each(|unclosed| unclosed.close(at..at, self.text, out));
    }
}

/// The label in a title such as `Proof of Theorem~\ref{main}`.
fn subject(title: &str) -> Option<&str> {
    Some(title.split_once("ref{")?.1.split_once('}')?.0.trim())
}

fn add_citable(key: &str, label: &str, range: Range<usize>, out: &mut Builder) {
    out.declare(range.start, format!("cite:{}", key.trim()));
    out.add(Draft::new(Kind::Article, key, range).label(label));
}

/// Each `@type{key, ...}` that starts a line is an entry, up to the next.
fn read_bibliography(text: &str, out: &mut Builder) {
    let starts = text::lines(text).filter(|line| text[line.clone()].trim_start().starts_with('@'));
    let starts: Vec<usize> = starts.map(|line| line.start).chain([text.len()]).collect();
    for bounds in starts.windows(2) {
        let range = bounds[0]..bounds[1];
        let Some((kind, fields)) = text[range.clone()].trim_start()[1..].split_once(['{', '(']) else {
            continue;
        };
        let kind = kind.trim().to_lowercase();
        let key = fields.split(',').next().unwrap_or_default().trim();
        if !matches!(kind.as_str(), "comment" | "string" | "preamble") && !key.contains(char::is_whitespace) {
            add_citable(key, &kind, range, out);
        }
    }
}
