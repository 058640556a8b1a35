//! `GET /graph/preview`: a file as HTML in which nothing runs and nothing is fetched.

mod markup;
mod page;

use serde::Serialize;
use utoipa::ToSchema;

use page::Page;

use super::GraphFileQuery;
use crate::parse::error::{Result, WorkspaceError};
use crate::parse::formats::{Format, Reader, office};
use crate::parse::outline::Purpose;
use crate::parse::text::{self, Text};
use crate::parse::{Workspaces, document, paths};

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GraphPreview {
    pub path: String,
    pub format: String,
    /// Code is left in `code.language-*`, and TeX in `span.math`, for the page to highlight and typeset.
    pub html: String,
    pub truncated: bool,
}

impl Workspaces {
    pub fn preview(&self, query: &GraphFileQuery) -> Result<GraphPreview> {
        let settings = self.settings()?;
        let max_bytes = settings.preview_max_bytes;
        let (path, file) = self.open_file(&query.path)?;
        let format = Format::of(&path);
        let (html, truncated) = match format.reader {
            Reader::Unsupported => {
                return Err(WorkspaceError::invalid(format!("{path} is in an unsupported format")));
            }
            Reader::Office(read) => {
                let mut out = document::builder(&path, format, &settings, Purpose::Refresh);
                let blocks = document::guarded(&mut out, |out| office::read(file, read, out));
                let outcome = out.finish("");
                if let Some(problem) = outcome.diagnostics.first().filter(|_| blocks.is_empty()) {
                    return Err(WorkspaceError::invalid(format!("{path}: {}", problem.message)));
                }
                let (html, is_cut) = Page::render(max_bytes, |page| page.blocks(&blocks));
                (html, is_cut || !outcome.diagnostics.is_empty())
            }
            Reader::Text(_) => {
                // A web page's head can be far longer than what is left of it.
                let reach = if format.name == "html" { 4 * max_bytes } else { max_bytes };
                let text = Text::read(file, reach).map_err(|error| WorkspaceError::io(&path, error))?;
                let Text { content, cut, .. } = text.ok_or_else(|| WorkspaceError::binary(&path))?;
                let body = text::without_lone_returns(&content[text::body_start(&content)..]);
                let (html, is_cut) = match format.name {
                    "markdown" | "summary" => markup::markdown(&body, max_bytes),
                    "html" => markup::html(&body, max_bytes),
                    "csv" => Page::render(max_bytes, |page| page.delimited(&body)),
                    _ => Page::render(max_bytes, |page| page.code(&body, &language(format, &path))),
                };
                (html, is_cut || cut)
            }
        };
        Ok(GraphPreview { path, format: format.name.to_owned(), html, truncated })
    }
}

/// The name that a highlighter knows a file's language by.
fn language(format: &Format, path: &str) -> String {
    let extension = paths::extension(path).to_ascii_lowercase();
    let is_manifest = format.files.iter().all(|pattern| !pattern.starts_with('.'));
    let is_plain_word = !extension.is_empty() && extension.chars().all(|c| c.is_ascii_alphanumeric());
    if (is_manifest || format.name == "text") && is_plain_word { extension } else { format.name.to_owned() }
}
