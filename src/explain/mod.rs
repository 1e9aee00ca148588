//! From a scenario and a question to an [`Explanation`], which text, JSON and the UI all render.

mod explanation;
mod overview;
mod scenarios;
mod subjects;
mod target;

pub use self::{
    explanation::{Explanation, Question},
    overview::Overview,
    scenarios::Scenarios,
    subjects::Subjects,
    target::{Target, TargetError},
};
