//! How a change to a workload's pod template reaches its pods.

/// What a controller does when its template is patched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TemplateUpdate {
    pub running: RunningPods,
    pub waiting: WaitingPod,
}

/// What becomes of the pods that run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunningPods {
    /// They stay as they are until they are deleted.
    Kept,
    /// They are replaced in a rolling update.
    Rolled,
    /// They all stop before new ones start.
    Recreated,
    /// A StatefulSet restarts them one at a time, down to its partition. Without a `rollingUpdate`
    /// block it has none, and may make a deleted pod from the old template.
    Restarted { partition: Option<i32> },
    /// The workload is not loaded.
    Unknown,
}

/// What becomes of a pod that has no node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitingPod {
    Replaced,
    /// It is replaced once someone deletes it.
    ReplacedIfDeleted,
    /// It would come back from the old template.
    HeldBack,
    /// It belongs to a Job, whose template cannot change.
    InImmutableJob,
}
