mod bad_input;
mod code;
mod documents;
mod imports;
mod office;

use crate::parse::fixture::Fixture;

/// Checks a file's nodes, given as `a, b, c`, and that it parses without a diagnostic.
#[track_caller]
fn check(path: &str, source: &str, expected: &str) {
    let fixture = Fixture::new(&[(path, source)]);
    assert_eq!(fixture.outline(path).diagnostics, []);
    assert_eq!(fixture.nodes(path).join(", "), expected);
}
