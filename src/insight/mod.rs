//! What a cycle means: verdicts, causes, funnels, margins and agreement.

pub mod agreement;
mod assessment;
mod caveats;
mod diagnosis;
mod diff;
mod events;
mod funnel;
mod keepers;
mod margin;
mod pool_size;
mod preference;
mod scale_down;
mod scheduler_cause;
mod sensitivity;
mod triage;
mod verdict;

pub use self::{
    assessment::{Assessment, PodState},
    caveats::of as caveats,
    diagnosis::{Diagnosis, Gist},
    diff::{CycleDiff, Fate, QueueDiff},
    events::timeline,
    margin::{Margin, why_not},
    pool_size::PoolSize,
    scale_down::ScaleDownReport,
    sensitivity::sensitivity,
    triage::{Group, Triage},
    verdict::Verdict,
};
