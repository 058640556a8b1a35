//! Forwarding, and all that is learnt or repaired on the way. Only `relay` does I/O.

mod analyst;
mod arrival;
mod caller;
mod churn;
mod dialect;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod inspection;
mod json;
mod lineage;
mod lines;
mod memory;
mod meter;
mod normalize;
mod observe;
mod prompt;
mod purpose;
mod record;
mod recording;
mod refusal;
mod relay;
mod shape;
mod snapshot;
mod step;
#[cfg(test)]
mod tests;

pub use arrival::Arrival;
pub use caller::stored_session_id;
pub use churn::{Change, Churn, Diff, Finding, Findings, Report, Tally};
pub use inspection::{PromptMap, Transcript};
pub use lines::clip;
pub use normalize::Strategy;
pub use record::{Outcome, Purpose, Record, label};
pub use recording::{Replay, Verdict};
pub use refusal::{Refusal, dialect_of_caller};
pub use relay::{BudgetStatus, Gateway, Latest, Sums, Target, Traces, account_names};
pub use snapshot::Memo;

/// For a prompt, before and after decoding.
pub const MAX_BODY_BYTES: usize = 64 << 20;
