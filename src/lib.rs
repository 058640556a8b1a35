//! An LLM gateway that shows where an agent's prompt cache breaks, what that costs, and repairs it.
//!
//! The interface is the `warmgate` command and its HTTP API. The library offers only [`main`].

mod access;
mod brands;
mod cli;
mod clock;
mod config;
mod coord;
mod digest;
mod figures;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod governor;
mod parse;
mod proxy;
mod routes;
mod store;
mod tree;

pub use cli::main;
