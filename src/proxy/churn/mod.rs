//! Why a request missed the cache, where, and at what price.

mod advice;
mod cause;
mod findings;
mod forecast;
mod locate;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use cause::{Diagnosis, diagnose, repeats};
pub use findings::{Finding, Findings, Report, Tally};
pub use forecast::Forecast;

use super::shape::Shape;
use crate::brands::Section;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Churn {
    pub cause: Cause,
    pub location: Option<Location>,
    /// What would have been read from cache had the prefix held, less what was.
    pub avoidable_tokens: u64,
    /// USD. Null for a model with no price.
    pub avoidable_cost: Option<f64>,
    /// The figures rest on estimates, because the provider's usage was missing.
    pub predicted: bool,
    /// Normalize mode repairs this habit.
    pub repairable: bool,
    /// It did so for this request.
    pub repaired: bool,
    pub predecessor_id: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A pure extension.
    #[default]
    None,
    ColdStart,
    Expired,
    ModelChanged,
    SettingsChanged,
    ToolsReordered,
    ToolsChanged,
    SystemChanged,
    SystemRepeated,
    HistoryEdited,
    ReplyNotReplayed,
    Compacted,
    Breakpoints,
    /// The prefix was intact and the provider missed anyway.
    Unexplained,
}

/// After a restart only `part` and `setting` are known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Location {
    pub part: Part,
    pub setting: Option<Section>,
    /// The index in the request's messages, from 0.
    pub message: Option<usize>,
    pub tool: Option<String>,
    /// The first changed line of the system prompt or the message, from 1.
    pub line: Option<usize>,
    /// Where that line's paragraph begins. It stays put while a list grows.
    pub paragraph: Option<usize>,
    pub shape: Option<Shape>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Part {
    Model,
    Settings,
    System,
    Tools,
    #[default]
    Messages,
}

/// Prompt text. It lives in memory and is shown to the operator alone.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Diff {
    /// What the client changed since the predecessor.
    pub changes: Vec<Change>,
    /// What the gateway changed in the client's request.
    pub rewrites: Vec<Change>,
}

/// Long lines and long runs of lines are clipped.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Change {
    pub part: Part,
    pub message: Option<usize>,
    pub line: Option<usize>,
    /// The enclosing tag or heading.
    pub context: Option<String>,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

impl Cause {
    pub fn is_unavoidable(self) -> bool {
        matches!(self, Self::ColdStart | Self::Expired | Self::Compacted)
    }

    /// Whether there are changed lines to show for it.
    pub fn has_text(self) -> bool {
        !self.is_unavoidable() && !matches!(self, Self::None | Self::Breakpoints | Self::Unexplained)
    }
}

impl Location {
    fn of(part: Part) -> Self {
        Self { part, ..Self::default() }
    }
}
