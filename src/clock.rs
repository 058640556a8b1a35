//! The one place that reads the wall clock.

use jiff::Timestamp;

#[expect(clippy::disallowed_methods, reason = "this is the edge")]
pub fn now() -> Timestamp {
    Timestamp::now()
}
