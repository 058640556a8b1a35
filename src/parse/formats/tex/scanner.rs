//! Splits TeX into commands and formulas. Nothing is expanded.

use std::ops::Range;

use crate::parse::text;

/// An argument that is still open after this much is taken to be unclosed.
const MAX_ARGUMENT_BYTES: usize = 4096;

pub enum Token<'a> {
    /// A command's name, without its backslash or star.
    Command(&'a str),
    Formula {
        is_display: bool,
    },
}

pub struct Scanner<'a> {
    text: &'a str,
    pub at: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Moves past the next `end`, or to the end of the text.
    pub fn skip_past(&mut self, end: &str) {
        self.at += self.rest().find(end).map_or(self.rest().len(), |found| found + end.len());
    }

    /// Moves past the delimited text of `\verb`.
    pub fn skip_verbatim(&mut self) {
        if let Some(delimiter) = self.rest().chars().next() {
            self.at += delimiter.len_utf8();
            self.at += self.rest().find([delimiter, '\n']).unwrap_or(0);
            self.at += self.rest().chars().next().map_or(0, char::len_utf8);
        }
    }

    /// The next `{...}`, if it comes next.
    pub fn argument(&mut self) -> Option<&'a str> {
        self.group(b'{', b'}')
    }

    /// The next `[...]`, if it comes next.
    pub fn option(&mut self) -> Option<&'a str> {
        self.group(b'[', b']')
    }

    fn group(&mut self, open: u8, close: u8) -> Option<&'a str> {
        let rest = self.rest().trim_start();
        if rest.as_bytes().first() != Some(&open) {
            return None;
        }
        let (mut braces, mut is_escaped) = (0_usize, false);
        for (index, &byte) in rest.as_bytes().iter().enumerate().take(MAX_ARGUMENT_BYTES).skip(1) {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = true,
                _ if byte == close && braces == 0 => {
                    self.at = self.text.len() - rest.len() + index + 1;
                    return Some(&rest[1..index]);
                }
                b'{' => braces += 1,
                b'}' => braces = braces.checked_sub(1)?,
                _ => {}
            }
        }
        None
    }

    /// Where the formula that opened just before ends. The scan goes on inside it, for its references.
    fn formula_end(&self, close: &str) -> Option<usize> {
        let rest = text::prefix(self.rest(), MAX_ARGUMENT_BYTES);
        let (found, _) = rest.match_indices(close).find(|&(at, _)| !rest[..at].ends_with('\\'))?;
        Some(self.at + found + close.len())
    }

    /// The next token and its range. Dollar signs before `formula_until` belong to a formula already seen.
    pub fn next(&mut self, formula_until: usize) -> Option<(Token<'a>, Range<usize>)> {
        loop {
            let start = self.at + memchr::memchr3(b'\\', b'%', b'$', self.rest().as_bytes())?;
            self.at = start;
            let rest = self.rest();
            let delimiters =
                [("$$", "$$", true), ("$", "$", false), ("\\[", "\\]", true), ("\\(", "\\)", false)];
            if let Some((open, close, is_display)) =
                delimiters.into_iter().find(|(open, ..)| rest.starts_with(open))
            {
                self.at += open.len();
                if let Some(end) = (start >= formula_until).then(|| self.formula_end(close)).flatten() {
                    return Some((Token::Formula { is_display }, start..end));
                }
            } else if rest.starts_with('%') {
                self.skip_past("\n");
            } else {
                let name = &rest[1..];
                let name = &name[..name.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(name.len())];
                if name.is_empty() {
                    self.at += rest.chars().take(2).map(char::len_utf8).sum::<usize>();
                    continue;
                }
                self.at += 1 + name.len();
                self.at += usize::from(self.rest().starts_with('*'));
                return Some((Token::Command(name), start..self.at));
            }
        }
    }
}
