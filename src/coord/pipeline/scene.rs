//! What a scene forbids and requires.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::coord::selection::SceneRules;

/// DSH's tools that run commands, and those that reach the web.
const SHELL_TOOLS: [&str; 4] = ["bash", "pwsh", "terminal_open", "terminal_send"];
const WEB_TOOLS: [&str; 2] = ["web_search", "web_fetch"];

/// A step that a scene requires, or a kind of tool that it forbids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = SceneRule)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    Plan,
    Outline,
    Revision,
    Shell,
    Web,
}

impl Rule {
    pub fn all_of(rules: &SceneRules) -> impl Iterator<Item = Self> + use<> {
        let all = [
            (Self::Plan, rules.plan),
            (Self::Outline, rules.outline),
            (Self::Revision, rules.revision),
            (Self::Shell, !rules.shell),
            (Self::Web, !rules.web),
        ];
        all.into_iter().filter_map(|(rule, holds)| holds.then_some(rule))
    }

    /// The rule that forbids a tool, if one does.
    pub fn against(tool: &str, rules: &SceneRules) -> Option<Self> {
        Self::all_of(rules).find(|rule| match rule {
            Self::Shell => SHELL_TOOLS.contains(&tool),
            Self::Web => WEB_TOOLS.contains(&tool),
            Self::Plan | Self::Outline | Self::Revision => false,
        })
    }
}
