//! Sessions, their selections and Turns, and the takeover gate.

pub mod selection;
