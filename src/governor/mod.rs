//! Token estimates, context pressure and budgets. Values in, decisions out.

pub mod budget;
pub mod compaction;
pub mod estimate;
mod reckoning;
#[cfg(test)]
mod tests;

pub use compaction::Level;
pub use reckoning::{Anchor, Reckoning};
