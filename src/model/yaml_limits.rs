//! The limits of the YAML parser in plain words. Its own messages show them in Rust's debug form.

use serde_saphyr::{Error, budget::BudgetBreach};

use crate::words::thousands;

/// `None` for an error that is not about a limit.
pub fn limit_passed(error: &Error) -> Option<String> {
    // The parser stops at the first one too many.
    let (count, what) = match error {
        Error::AliasError { error, .. } | Error::WithSnippet { error, .. } => {
            return limit_passed(error);
        }
        Error::AliasReplayLimitExceeded { total_replayed_events: count, .. } => {
            (count, "values that aliases repeat")
        }
        Error::AliasReplayStackDepthExceeded { depth, .. } => (depth, "levels of aliases"),
        Error::Budget { breach, .. } => match breach {
            BudgetBreach::Aliases { aliases } => (aliases, "aliases"),
            BudgetBreach::Anchors { anchors } => (anchors, "anchors"),
            BudgetBreach::Depth { depth } => (depth, "levels of nesting"),
            BudgetBreach::Documents { documents } => (documents, "documents"),
            BudgetBreach::Events { events: count } | BudgetBreach::Nodes { nodes: count } => {
                (count, "keys and values")
            }
            BudgetBreach::MergeKeys { merge_keys } => (merge_keys, "merge keys"),
            BudgetBreach::RecordedAnchorEvents { recorded_anchor_events: count } => {
                (count, "values under anchors")
            }
            BudgetBreach::AliasAnchorRatio { .. } => {
                return Some("the YAML has too many aliases for each anchor".to_owned());
            }
            _ => return Some("the YAML holds too much text, with its aliases expanded".to_owned()),
        },
        _ => return None,
    };
    let limit = thousands(count.saturating_sub(1) as i64);
    Some(format!("the YAML has more than {limit} {what}, which is the limit"))
}

/// The parser's own message, unless it is about a limit.
pub fn describe(error: Error) -> String {
    limit_passed(&error).unwrap_or_else(|| error.to_string())
}
