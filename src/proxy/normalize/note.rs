//! The wording of a note. docs/normalize.md has the trial that chose it.

use std::collections::HashSet;

use crate::proxy::lines::{LineDiff, changed_span, clip};

const OPENING: &str = "[System prompt update]";
const QUOTED_BYTES: usize = 120;
/// Each label costs a search of the whole prompt.
const MAX_LABELLED: usize = 64;

/// What the model is told of `diff`. `None` if only blank lines changed.
pub fn word(diff: &LineDiff<'_>) -> Option<String> {
    let all_added: HashSet<&str> =
        diff.hunks.iter().flat_map(|hunk| diff.lines_of(hunk).1).copied().collect();
    let is_short = diff.changed_lines() <= MAX_LABELLED;
    let mut lines = vec![OPENING.to_owned()];
    for hunk in &diff.hunks {
        let (old, new) = diff.lines_of(hunk);
        // A line that only moved is still in force.
        let gone: Vec<&str> =
            old.iter().copied().filter(|line| !line.is_empty() && !all_added.contains(line)).collect();
        let came: Vec<&str> = new.iter().copied().filter(|line| !line.is_empty()).collect();
        let labels = gone.iter().zip(&came).map(|(old, new)| label(old, new, &diff.old));
        let is_line_for_line = is_short && !gone.is_empty() && gone.len() == came.len();
        match is_line_for_line.then(|| labels.collect::<Option<Vec<_>>>()).flatten() {
            Some(labels) => {
                for (label, line) in labels.into_iter().zip(came) {
                    lines
                        .extend([format!("The earlier \"{label}\" line is superseded by:"), line.to_owned()]);
                }
            }
            None => {
                if !gone.is_empty() {
                    lines.push("Removed, and no longer valid:".into());
                    lines.extend(gone.iter().map(|line| clip(line, QUOTED_BYTES)));
                }
                if !came.is_empty() {
                    let above = diff.new[..hunk.new.start].iter().rfind(|line| !line.trim().is_empty());
                    lines.push(
                        above.map_or("New:".into(), |line| {
                            format!("New, after \"{}\":", clip(line.trim(), 40))
                        }),
                    );
                    lines.extend(came.iter().map(|&line| line.to_owned()));
                }
            }
        }
    }
    (lines.len() > 1).then(|| lines.join("\n"))
}

/// Stands in for a copy of the system prompt that says nothing new.
pub fn unchanged() -> String {
    format!("{OPENING}\nNo change.")
}

/// The words before the changed value, if they name this line alone. Quoting them, and not the whole
/// line, keeps the stale value from being said again.
fn label<'a>(old: &'a str, new: &str, all: &[&str]) -> Option<&'a str> {
    let common = &old[..changed_span(new, old).start];
    let before_value =
        ["：", ": ", " = "].into_iter().filter_map(|mark| Some(common.find(mark)? + mark.len())).min();
    let label = &common[..before_value.or(common.rfind(' '))?];
    let label = label[..label.floor_char_boundary(QUOTED_BYTES)].trim_end();
    let is_unique = || all.iter().filter(|line| line.starts_with(label)).count() == 1;
    (label.trim().len() >= 3 && is_unique()).then(|| label.trim_start())
}
