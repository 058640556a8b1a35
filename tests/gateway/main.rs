//! The real binary, over real sockets, against upstreams on loopback.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking, in its helpers too")]

mod access;
mod analyze;
mod diagnosis;
mod forwarding;
mod governor;
mod ledger;
mod lifecycle;
mod normalizing;
mod settings;
mod support;
mod transport;
