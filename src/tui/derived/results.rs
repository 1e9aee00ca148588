//! Everything that is derived from the state. Only `sync` makes requests; views read the values.

use std::sync::Arc;

use super::{
    audit::Auditing,
    fixes::FixRows,
    listing::Listing,
    matrix::Matrix,
    plugin_rows::PluginRows,
    pod_rows::PodRows,
    preemption::Preemption,
    ranking::Ranking,
    usage::{ScaleDownTopics, Usage},
    usage_rows::UsageRows,
};
use crate::{
    explain::{Explanation, PodHistory, Scenarios},
    insight::{QueueDiff, agreement::Meter},
    scenario::Traced,
    simulation::Packing,
    source::{ClusterData, timeline::Placement},
    tui::{stepping::Moved, widgets::Page, worker::Memo},
};

/// The scenarios of some data.
pub struct Built {
    pub data: Arc<ClusterData>,
    /// Whether the data holds the first list of every kind.
    pub is_loaded: bool,
    pub scenarios: Result<Arc<Scenarios>, String>,
}

#[derive(Default)]
pub struct Results {
    pub scenarios: Memo<Built>,
    /// The moment of the timeline that was asked for.
    pub moment: Memo<Result<Arc<ClusterData>, String>>,
    pub history: Memo<Result<PodHistory, String>>,
    /// The selected pod's, in a recording.
    pub bind: Memo<Option<Arc<Placement>>>,
    pub moved: Memo<Moved>,
    pub listing: Memo<Listing>,
    pub pod_rows: Memo<PodRows>,
    pub answer: Memo<Explanation>,
    pub matrix: Memo<Matrix>,
    pub ranking: Memo<Ranking>,
    /// The selected pod's whole cycle, for when nobody steps.
    pub steps: Memo<Traced>,
    pub preemption: Memo<Preemption>,
    pub fixes: Memo<FixRows>,
    pub findings: Memo<FixRows>,
    pub plugin_rows: Memo<PluginRows>,
    pub queue_diff: Memo<QueueDiff>,
    /// The baseline's, and that with the edits.
    pub packings: Memo<(Packing, Packing)>,
    pub usage: Memo<Usage>,
    pub usage_rows: Memo<UsageRows>,
    pub scale_down: Memo<ScaleDownTopics>,
    /// The Nodes view's evidence, with what takes a while.
    pub tried_page: Memo<Page>,
    pub audit: Auditing,
    /// The evidence for the open view's cursor.
    pub page: Memo<Page>,
    /// Indexes of the open menu's items that match what was typed, best first.
    pub matches: Memo<Vec<usize>>,
    pub meter: Memo<Meter>,
    /// What to say of the last snapshot.
    pub saved: Memo<Result<String, String>>,
}
