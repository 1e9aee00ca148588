//! What the first lines of a section tell about it.

use super::Problem;

/// YAML can open with a bracket too, but seldom goes on with a quoted key.
pub fn is_json(head: &str) -> bool {
    let rest = head.trim_start_matches(['[', '{', ']', '}', ' ', '\t', '\r', '\n']);
    head.trim_start().starts_with(['[', '{']) && (rest.is_empty() || rest.starts_with('"'))
}

/// Recognizes what kubectl prints without `-o yaml`.
pub fn output_for_people(head: &str) -> Option<Problem> {
    let first = head.lines().next()?;
    let is_heading =
        |word: &str| word.chars().all(|c| c.is_ascii_uppercase() || "-()%".contains(c));
    if first.starts_with("Name:  ") || first.starts_with("Name:\t") {
        Some(Problem::Description)
    } else if first.contains("NAME ") && first.split_whitespace().take(2).all(is_heading) {
        Some(Problem::Table)
    } else {
        None
    }
}
