//! Runs a tree-sitter grammar and its query under the time and depth limits.

use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;
use std::time::Instant;

use tree_sitter::{
    Language, Node, ParseOptions, Parser, Query, QueryCapture, QueryCursor, QueryCursorOptions,
    StreamingIterator, Tree,
};

use crate::parse::outline::{Builder, Problem};

/// A rough count of nesting may exceed the depth limit this many times before the parser is spared the rest.
const NESTING_SLACK: usize = 8;

/// The start of `text` that is shallow enough to parse, by a rough count such as those in `nesting`.
pub fn shallow_part<'a>(text: &'a str, out: &mut Builder, within: fn(&str, usize) -> &str) -> &'a str {
    let kept = within(text, NESTING_SLACK * out.settings.max_depth);
    if kept.len() < text.len() {
        out.depth_limit();
    }
    kept
}

pub struct Grammar {
    language: fn() -> Language,
    queries: &'static [&'static str],
    /// Compiled on first use: it takes time and memory that most workspaces need for few languages.
    compiled: OnceLock<Result<Query, String>>,
}

/// One match of a query pattern.
pub struct Match<'a, 'tree> {
    pub pattern: usize,
    names: &'a [&'a str],
    captures: &'a [QueryCapture<'tree>],
}

impl<'a, 'tree> Match<'a, 'tree> {
    pub fn captures(&self) -> impl Iterator<Item = (&'a str, Node<'tree>)> {
        self.captures.iter().map(|capture| (self.names[capture.index as usize], capture.node))
    }

    pub fn get(&self, name: &str) -> Option<Node<'tree>> {
        self.captures().find(|(captured, _)| *captured == name).map(|(_, node)| node)
    }
}

impl Grammar {
    pub const fn new(language: fn() -> Language, queries: &'static [&'static str]) -> Self {
        Self { language, queries, compiled: OnceLock::new() }
    }

    /// Parses `text` and passes each match to `visit`. Syntax errors are reported and parsed around.
    pub fn scan(
        &'static self,
        text: &str,
        out: &mut Builder,
        visit: impl FnMut(&Match<'_, '_>, &mut Builder),
    ) {
        if let Some(tree) = self.scan_fragment(text, out, visit) {
            report_errors(tree.root_node(), out);
        }
    }

    /// Like [`Self::scan`], for a piece of a document that need not be well formed by itself.
    pub fn scan_fragment(
        &'static self,
        text: &str,
        out: &mut Builder,
        mut visit: impl FnMut(&Match<'_, '_>, &mut Builder),
    ) -> Option<Tree> {
        let language = (self.language)();
        let compile = || Query::new(&language, &self.queries.concat()).map_err(|error| error.to_string());
        let query = match out.off_the_clock(|| self.compiled.get_or_init(compile)) {
            Ok(query) => query,
            Err(error) => {
                out.diagnose(0, Problem::ParserFailure, error);
                return None;
            }
        };
        let deadline = out.deadline();
        let Some(tree) = parse(&language, text, deadline) else {
            out.out_of_time();
            return None;
        };
        let max_depth = out.settings.max_depth;
        if is_deeper_than(tree.root_node(), max_depth) {
            out.depth_limit();
        }

        let mut cursor = QueryCursor::new();
        cursor.set_max_start_depth(Some(max_depth as u32));
        let mut progress = |_: &_| stop_at(deadline);
        let options = QueryCursorOptions::new().progress_callback(&mut progress);
        let mut matches = cursor.matches_with_options(query, tree.root_node(), text.as_bytes(), options);
        while let Some(found) = matches.next() {
            let names = query.capture_names();
            visit(&Match { pattern: found.pattern_index, names, captures: found.captures() }, out);
        }
        drop(matches);
        out.out_of_time();
        Some(tree)
    }
}

fn stop_at(deadline: Instant) -> ControlFlow<()> {
    if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

fn parse(language: &Language, text: &str, deadline: Instant) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let mut progress = |_: &_| stop_at(deadline);
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
}

/// Enters only subtrees with enough nodes to reach the depth, so most of a tree is never walked.
fn is_deeper_than(root: Node, max_depth: usize) -> bool {
    let mut pending = vec![(root, 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > max_depth {
            return true;
        }
        let can_reach = |child: &Node| depth + child.descendant_count() > max_depth;
        pending.extend(node.children(&mut node.walk()).filter(can_reach).map(|child| (child, depth + 1)));
    }
    false
}

fn report_errors(root: Node, out: &mut Builder) {
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if node.is_missing() {
            out.diagnose(node.start_byte(), Problem::SyntaxError, format!("expected `{}`", node.kind()));
        } else if node.is_error() {
            out.diagnose(node.start_byte(), Problem::SyntaxError, "unexpected syntax");
        } else if node.has_error() {
            let flawed: Vec<_> = node.children(&mut node.walk()).filter(Node::has_error).collect();
            if flawed.is_empty() {
                out.diagnose(node.start_byte(), Problem::SyntaxError, "incomplete syntax");
            }
            pending.extend(flawed.into_iter().rev());
        }
    }
}

/// Shorthands on tree-sitter's nodes.
pub trait NodeExt<'tree> {
    fn text(self, source: &str) -> &str;
    /// The text without the quotes or angle brackets around it.
    fn unquoted(self, source: &str) -> &str;
    fn field(self, name: &str) -> Option<Node<'tree>>;
    fn parts(self) -> Vec<Node<'tree>>;
    fn part(self, kind: &str) -> Option<Node<'tree>>;
    /// The byte range, less the comments that an indented block takes in after its last statement.
    fn code_range(self) -> Range<usize>;
}

impl<'tree> NodeExt<'tree> for Node<'tree> {
    fn text(self, source: &str) -> &str {
        source.get(self.byte_range()).unwrap_or_default()
    }

    fn unquoted(self, source: &str) -> &str {
        self.text(source).trim_matches(['"', '\'', '`', '<', '>'])
    }

    fn field(self, name: &str) -> Option<Self> {
        self.child_by_field_name(name)
    }

    fn parts(self) -> Vec<Self> {
        self.named_children(&mut self.walk()).filter(|child| !child.is_extra()).collect()
    }

    fn part(self, kind: &str) -> Option<Self> {
        self.children(&mut self.walk()).find(|child| child.kind() == kind)
    }

    fn code_range(self) -> Range<usize> {
        let last_code = |node: &Self| {
            (0..node.child_count())
                .rev()
                .filter_map(|index| node.child(index))
                .find(|child| !child.is_extra())
        };
        self.start_byte()..std::iter::successors(Some(self), last_code).last().unwrap_or(self).end_byte()
    }
}
