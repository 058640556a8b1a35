//! Hold and append: keep sending the head that the provider has cached, and tell the model what has
//! changed in a note after the newest message.

mod held;
mod note;
mod placeholder;
mod splice;
mod wanted;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use held::Held;
pub use splice::Plan;

use super::lineage::Link;
use super::meter::Meter;
use super::prompt::View;
use wanted::Wanted;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Strategy {
    /// Touch only what has been seen to change.
    #[default]
    Hold,
    /// Also mask values that look volatile, from the first request on.
    Placeholder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rewrite {
    /// The earlier system text went upstream in place of the client's.
    SystemHeld,
    /// Volatile values in the system text were masked.
    Placeholders,
    /// The tools and their keys were put back in first-seen order.
    ToolsRestored,
    /// A copy of the system prompt in the history was reduced to a note.
    RepeatReduced,
    NoteAppended,
}

/// What to send for `view`, and what to hold for its successor. `None` if it must be left alone.
///
/// `is_named` says that the client named the session, so that a like request is no stranger's.
pub fn normalize(
    view: &View,
    link: Option<&Link>,
    is_named: bool,
    strategy: Strategy,
    meter: &Meter,
) -> Option<(Held, Plan)> {
    if !view.policy().automatic_prefix_cache || view.prompt.settings.held_by_server.is_some() {
        return None;
    }
    let wanted = Wanted::of(view, strategy);
    let carried = link.and_then(|link| {
        let held = Held::carry(view, link, &wanted, is_named, meter)?;
        Plan::new(view, &wanted, &held).map(|plan| (held, Plan { keeps_prefix: true, ..plan }))
    });
    carried.or_else(|| {
        let held = Held::start(view, link, &wanted, meter)?;
        Plan::new(view, &wanted, &held).map(|plan| (held, plan))
    })
}
