//! What a cycle means: verdicts, funnels, margins and agreement.

pub mod agreement;
mod caveats;
mod diagnosis;
mod diff;
mod events;
mod funnel;
mod margin;
mod sensitivity;
mod triage;

pub use self::{
    caveats::of as caveats,
    diagnosis::Diagnosis,
    diff::{CycleDiff, Fate, QueueDiff},
    events::{scheduler_silence, timeline},
    funnel::FunnelStep,
    margin::{Margin, why_not},
    sensitivity::sensitivity,
    triage::{Group, PodState, Triage},
};
