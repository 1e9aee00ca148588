//! The places in a cycle where plugins run.

use schemars::JsonSchema;
use serde::Serialize;

/// An extension point, in the order of a cycle.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, strum::Display,
)]
#[non_exhaustive]
pub enum Point {
    /// Decides whether the pod may enter the queue.
    PreEnqueue,
    /// Orders the queue.
    QueueSort,
    /// Works once per pod, and may skip, reject or narrow.
    PreFilter,
    /// Judges each node.
    Filter,
    /// Runs when no node is left.
    PostFilter,
    /// Works once per pod on the feasible nodes, and may skip.
    PreScore,
    /// Gives each feasible node a raw score.
    Score,
    /// Brings raw scores to 0..=100. It comes with [`Point::Score`].
    NormalizeScore,
    /// Picks the highest total. No plugin runs here.
    Select,
    /// Claims what the pod needs on the chosen node.
    Reserve,
    /// Allows, rejects or holds the pod.
    Permit,
    /// Prepares the binding.
    PreBind,
    /// Binds the pod.
    Bind,
    /// Is told of a binding.
    PostBind,
    /// Undoes [`Point::Reserve`], which it comes with, after a failure.
    Unreserve,
}

impl Point {
    pub(crate) const IN_ORDER: [Self; 15] = [
        Self::PreEnqueue,
        Self::QueueSort,
        Self::PreFilter,
        Self::Filter,
        Self::PostFilter,
        Self::PreScore,
        Self::Score,
        Self::NormalizeScore,
        Self::Select,
        Self::Reserve,
        Self::Permit,
        Self::PreBind,
        Self::Bind,
        Self::PostBind,
        Self::Unreserve,
    ];

    /// The points that a profile lists plugins for.
    pub(crate) const CONFIGURABLE: [Self; 12] = [
        Self::PreEnqueue,
        Self::QueueSort,
        Self::PreFilter,
        Self::Filter,
        Self::PostFilter,
        Self::PreScore,
        Self::Score,
        Self::Reserve,
        Self::Permit,
        Self::PreBind,
        Self::Bind,
        Self::PostBind,
    ];

    /// One sentence, for a step at which no plugin can speak for itself.
    pub(crate) fn purpose(self) -> &'static str {
        match self {
            Self::PreEnqueue => "PreEnqueue can keep a pod out of the queue.",
            Self::QueueSort => "QueueSort decides which pod is tried next.",
            Self::PreFilter => "PreFilter works once per pod, and can skip, reject or narrow.",
            Self::Filter => "A node is dropped by the first filter that it fails.",
            Self::PostFilter => "PostFilter can make room when no node is left.",
            Self::PreScore => "PreScore works once per pod, and can skip a score.",
            Self::Score => "Score gives each feasible node a raw number.",
            Self::NormalizeScore => "Scores are brought to 0 to 100, weighted and added up.",
            Self::Select => "The highest total wins.",
            Self::Reserve => "Reserve claims what the pod needs on the chosen node.",
            Self::Permit => "Permit can allow, reject or hold the pod.",
            Self::PreBind => "PreBind does what must precede the binding.",
            Self::Bind => "Bind writes the node's name into the pod.",
            Self::PostBind => "PostBind only hears of the binding.",
            Self::Unreserve => "After a failure, every Reserve is undone in reverse order.",
        }
    }
}
