//! From a scenario and a question to an [`Explanation`], which text, JSON and the UI all render.

mod brief;
mod explanation;
mod overview;
mod pod_history;
mod run;
#[cfg(test)]
mod run_tests;
mod scenarios;
mod subjects;
mod target;

pub use self::{
    brief::{Brief, Title},
    explanation::{Explanation, Question},
    overview::Overview,
    pod_history::{
        Entry, Happening, PodHistory, View, gone_pods, last_moments, unschedulable_pods,
    },
    scenarios::Scenarios,
    subjects::Subjects,
    target::{Target, TargetError},
};
